"""Choose, compare and save runs."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepscope.analysis.wording import count, duration
from stepscope.control import memory
from stepscope.control.batch import read_trace
from stepscope.control.edits import TypingError
from stepscope.events.tracefile import TraceError
from stepscope.model import Run
from stepscope.ui.dialogs.chooser import Choice, Chooser
from stepscope.ui.lanes.draw import OUTCOMES

if TYPE_CHECKING:
    from stepscope.ui.screen import RunScreen


def _status(run: Run) -> str:
    return "paused" if run.paused and run.status == "running" else run.status


def _choices(runs: list[Run], leave_out: Run | None = None) -> list[Choice]:
    return [
        Choice(
            f"{number:>3}  {OUTCOMES[run.status][0]} {_status(run):<11} {duration(run.now):>7}  {run.root.api}()",
            run,
            f"{run.root.graph.name} · {count(run.task_count, 'task')} · "
            f"{time.strftime('%H:%M:%S', time.localtime(run.started_at))} · pid {run.process.info.pid}",
        )
        for number, run in enumerate(runs, 1)
        if run is not leave_out
    ]


def choose_run(screen: RunScreen) -> None:
    feed = screen.feed

    def show(run: Any) -> None:
        if run:
            feed.chosen = None if run is feed.latest else run
            screen.follow_the_run()

    runs = feed.runs
    screen.app.push_screen(
        Chooser("Runs", _choices(runs), start=runs.index(feed.run) if feed.run else len(runs) - 1), show
    )


def _show(screen: RunScreen, one: Run, other: Run) -> None:
    from stepscope.ui.dialogs.comparison import ComparisonScreen

    screen.app.push_screen(ComparisonScreen(*sorted((one, other), key=lambda run: run.started_at)))


def compare(screen: RunScreen) -> None:
    run = screen.feed.run
    assert run
    others = [each for each in screen.feed.runs if each is not run]
    if not others:
        screen.tell("There is one run so far. Press m, run again, and then compare. C compares with a trace.")
        return
    # A fork or a resume is best read against the run that it came from; a fresh run, against the other mode's.
    fresh = bool(run.steps) and run.steps[0].is_input
    earlier = [each for each in others if each.started_at < run.started_at] or others[:1]
    other_mode = [each for each in earlier if fresh and each.root.mode != run.root.mode]
    _show(screen, (other_mode or earlier)[-1], run)


def compare_with(screen: RunScreen) -> None:
    from stepscope.ui.dialogs.editor import Editor

    run = screen.feed.run
    assert run

    async def with_trace(text: str) -> None:
        try:
            runs = (await asyncio.to_thread(read_trace, Path(text.strip()).expanduser())).runs
        except TraceError as error:
            raise TypingError(str(error)) from None
        if not runs:
            raise TypingError("That trace holds no run.")
        screen.call_later(choose, runs, [])

    def chosen(other: Any) -> None:
        if isinstance(other, Run):
            _show(screen, other, run)
        elif other:
            screen.app.push_screen(Editor("Compare with a trace", "Its path.", "", with_trace))

    def choose(runs: list[Run], more: list[Choice]) -> None:
        if len(runs) == 1 and not more:
            chosen(runs[0])
        else:
            screen.app.push_screen(Chooser("Compare with", [*_choices(runs, run), *more]), chosen)

    choose(screen.feed.runs, [Choice("     a trace…", "trace")])


def save(screen: RunScreen) -> None:
    from stepscope.ui.dialogs.editor import Editor

    def accept(text: str) -> None:
        if not text.strip():
            raise TypingError("Type a name that ends in .jsonl.")
        path = Path(text.strip()).expanduser()
        try:
            screen.feed.save(path)
        except TraceError as error:
            raise TypingError(str(error)) from None
        memory.remember_trace(path)
        screen.tell(f"Saved {path}.")

    name = Path(screen.feed.label.partition(":")[0]).stem
    screen.app.push_screen(
        Editor("Save the trace", "As a new file.", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl", accept)
    )
