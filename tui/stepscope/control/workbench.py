"""A live graph, across restarts: its options, its breakpoints and the runs made so far."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import UNSET, structs

from stepscope.control.breakpoints import Breakpoints
from stepscope.control.feed import FRAME_SECONDS, Feed, Phase
from stepscope.control.launch import RunOptions
from stepscope.control.nursery import Nursery
from stepscope.control.session import Session
from stepscope.control.targets import GraphTarget
from stepscope.control.watcher import SourceWatcher
from stepscope.events.commands import (
    INSPECTION,
    Advance,
    Continue,
    Edit,
    Fork,
    Invocation,
    Resume,
    SetBreakpoints,
    Start,
    Stride,
)
from stepscope.events.schema import Mode
from stepscope.events.topology import GraphInfo
from stepscope.model import Run, Step, Trace

TASKS_BEFORE_A_HALT = 500_000  # an endless graph would otherwise fill the memory


class Workbench(Feed):
    def __init__(self, target: GraphTarget, options: RunOptions, breakpoints: Breakpoints, nursery: Nursery) -> None:
        super().__init__(breakpoints)
        self.target = target
        self.options = options
        self.label = target.target.label
        self.watcher: SourceWatcher | None = None
        self._nursery = nursery
        self._earlier: list[Session] = []
        self._open()

    def _open(self) -> None:
        child = self._nursery.take(self.options.environment_for(self.target))
        child.on_output = lambda: self.on_news()
        self.session = Session(child, self.options.load(self.target))
        self.chosen = self.failure = None
        self.free_running = False
        self._invocations: list[Invocation] = []
        self._settled = False
        self._when_loaded: list[Callable[[], None]] = []
        self._resumes = list(self.options.resumes)
        self._released: set[Step] = set()
        self._halt_at = TASKS_BEFORE_A_HALT
        self.breakpoints_changed()

    @property
    def trace(self) -> Trace:
        return self.session.trace

    def trace_of(self, run: Run) -> Trace:
        return self._session_of(run).trace

    def _session_of(self, run: Run | None) -> Session:
        return next((each for each in self._earlier if run in each.trace.runs), self.session)

    @property
    def runs(self) -> list[Run]:
        return [run for session in (*self._earlier, self.session) if session.loaded for run in session.trace.runs]

    @property
    def latest(self) -> Run | None:
        return self.session.run if self.session.loaded else None

    @property
    def graph(self) -> GraphInfo | None:
        return super().graph or self.session.graph

    @property
    def graphs(self) -> dict[int, GraphInfo]:
        return super().graphs or self.session.graphs

    @property
    def mode(self) -> Mode | None:
        return self.session.loaded.mode if self.session.loaded else self.options.mode

    @property
    def invocation(self) -> Invocation | None:
        """The latest call that the executor took."""
        taken = self._invocations[:-1] if self.session.refusal else self._invocations
        return taken[-1] if taken else None

    @property
    def has_checkpointer(self) -> bool:
        return bool(self.session.loaded and self.session.loaded.checkpointer)

    @property
    def needs_input(self) -> bool:
        loaded = self.session.loaded
        unknown = loaded and not loaded.input_given and self.options.input is UNSET and loaded.input != {}
        return bool(unknown and not self.options.resumes)

    @property
    def phase(self) -> Phase:
        session = self.session
        if not self._settled or self.failure:
            return "unloadable" if self.failure else "loading"
        if not session.calls_open:
            return "ended" if session.calls_made or session.ended else "ready"
        held = self.latest and any(
            step in self.pause_reasons and step not in self._released for step in self.latest.paused
        )
        return "paused" if held else "running"

    def pump(self, seconds: float) -> float | None:
        ending = [session for session in self._earlier if not session.ended]
        for session in (self.session, *ending):
            session.pump(seconds)
        if not self._settled and (self.session.loaded or self.session.failure):
            self._settle()
        self._answer_pauses()
        if self._resumes and self.phase == "ended" and (not self.latest or self.latest.status == "interrupted"):
            self.resume(self._resumes.pop(0))
        if any(session.behind for session in (self.session, *ending)):
            return 0
        return FRAME_SECONDS if self.session.calls_open and self._anything_moves() else None

    def _anything_moves(self) -> bool:
        run = self.latest
        return self.phase == "running" or bool(run and any(step.call.parent for step in run.paused))

    def _settle(self) -> None:
        self._settled = True
        session = self.session
        self.failure = session.failure.message if session.failure else None
        news = session.loaded or session.failure
        files = [*(news.files if news else ()), *filter(None, [self.target.target.file])]
        self.watcher = SourceWatcher(files, lambda: self.on_news())
        self._nursery.prepare(self.options.environment_for(self.target))
        for action in self._when_loaded if session.loaded else ():
            action()

    def _answer_pauses(self) -> None:
        run = self.latest
        if run is None:
            return
        if run.task_count >= self._halt_at and self.phase == "running":
            self._halt_at += TASKS_BEFORE_A_HALT
            self.trace.complain(f"Paused after {run.task_count:,} tasks, in case the graph never ends. Space goes on.")
            self.advance("pause")
        self._released.intersection_update(run.paused)
        fresh = [step for step in run.paused if step not in self.pause_reasons and step not in self._released]
        for step in fresh:
            hit = self.breakpoints.hit(step, self.findings(run))
            if reason := hit or (None if step.pause == INSPECTION else step.pause):
                self.pause_reasons[step] = reason
                self.free_running = False
        inspected = [step for step in fresh if step not in self.pause_reasons]
        if inspected and not any(step.pause == INSPECTION and step in self.pause_reasons for step in run.paused):
            self._released.update(inspected)
            self.session.child.send(Advance("as-before"))

    def advance(self, stride: Stride) -> None:
        phase, session = self.phase, self.session
        self.chosen = None
        if phase == "loading":
            self._when_loaded.append(lambda: self.advance(stride))
        elif phase == "ready" and not self.needs_input and stride != "pause":
            given = self.options.input
            start = Start(unless_waiting=bool(self._resumes) and given is UNSET, stride=stride)
            self._call(start if given is session.load.input else Continue(given, stride=stride))
        elif phase in ("running", "paused"):
            if stride != "pause" and self.latest:
                self._released.update(self.latest.paused)
            session.child.send(Advance(stride))
        self.free_running = stride == "run" and self.phase in ("loading", "running")

    @property
    def playing(self) -> bool:
        return self.free_running and self.phase in ("loading", "running")

    def _call(self, invocation: Invocation) -> None:
        self.chosen = None
        if self.session.refusal and self._invocations:
            self._invocations.pop()
        self.session.call(invocation)
        self._invocations.append(invocation)

    def resume(self, answer: Any = UNSET) -> None:
        self._call(Resume(answer, stride="run" if self.free_running else "over"))

    def send_further(self, input: Any) -> None:
        self._call(Continue(input, stride="run" if self.free_running else "over"))

    def fork(self, checkpoint: str, edits: list[Edit]) -> None:
        self.free_running = False
        self._call(Fork(checkpoint, edits, stride="pause"))

    def set_input(self, input: Any) -> None:
        self.options = replace(self.options, input=input)
        if self.phase != "ready":
            self.restart()

    @property
    def choices(self) -> list[str]:
        """The graphs to choose from, when the target did not name one that exists."""
        return self.session.failure.choices if self.session.failure else []

    def choose_graph(self, name: str) -> None:
        target = self.target.target
        self.label = f"{target.label.removesuffix(f':{target.name}')}:{name}"
        self.target = replace(self.target, target=structs.replace(target, name=name, label=self.label))
        self.restart()

    def toggle_mode(self) -> None:
        if self.mode is None and self.phase == "loading":
            self._when_loaded[:] = [self.toggle_mode]
        else:
            self.restart_with(mode="sync" if self.mode == "async" else "async")

    def restart_with(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        self.restart()

    def restart(self) -> None:
        self.close()
        if self.session.calls_made:
            self._earlier.append(self.session)
        self._open()

    def breakpoints_changed(self) -> None:
        self.session.child.send(SetBreakpoints(self.breakpoints.nodes, self.breakpoints.need_the_state))

    def save(self, trace: Path) -> None:
        self._session_of(self.run).save(trace)

    def close(self) -> None:
        self.session.child.stop()
        if self.watcher:
            self.watcher.stop()
            self.watcher = None
