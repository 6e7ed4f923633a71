"""An async node that kept the event loop to itself."""

from functools import cached_property
from pathlib import PureWindowsPath  # reads either separator, and a trace may come from any system

from stepscope.analysis import cues
from stepscope.analysis.concurrency import body_span
from stepscope.analysis.evidence import enclosing_tasks, tasks_within, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.timing import covered
from stepscope.analysis.wording import duration, step_name
from stepscope.model import Hold, Step, Task

WAITING = 45_000  # one blocking call at a line of the user's
COMPUTING = 100_000  # all of a task's holds together; the collector alone can take half of this
ELSEWHERE = 500_000  # at no line of the user's: libraries import and build schemas on first use
BUSY_THREAD = 20_000  # CPU time from which a task on a thread competes for the GIL
BUSY_SHARE = 0.05  # of its own time; many such threads share one GIL
GIL_EXCUSE = 150_000  # of a hold, for each thread that competed


class LoopBlocked(Rule):
    code = "loop-blocked"
    severity = "warning"
    cues = cues.HELD_LOOP | cues.PARALLEL

    @cached_property
    def _pending(self) -> list[Task]:
        return []

    def on_step(self, step: Step) -> None:
        if step.call.mode == "sync" and not self._pending:
            return
        if not step.beside_pause:
            self._pending.extend([task for task in step.tasks if task.holds and task.info.kind != "subgraph"])
        # What the other threads were doing is known only when the outermost parallel step has closed.
        if not self._pending or any(len(task.step.tasks) > 1 for task in enclosing_tasks(step)):
            return
        everyone = list(tasks_within(step))
        busy = [task for task in everyone if task.hopped and task.cpu >= max(BUSY_THREAD, task.duration * BUSY_SHARE)]
        by_step: dict[Step, dict[Task, list[Hold]]] = {}
        for task in self._pending:
            if holds := _holds_to_blame(task, busy):
                by_step.setdefault(task.step, {})[task] = holds
        self._pending.clear()
        for inner, blamed in by_step.items():
            self._report(inner, blamed, everyone)

    def _report(self, step: Step, blamed: dict[Task, list[Hold]], everyone: list[Task]) -> None:
        totals = {task: sum(map(_length, holds)) for task, holds in blamed.items()}
        culprits = sorted(totals, key=lambda task: -totals[task])
        subject = frozenset(task.node for task in culprits)
        if self.repeats(step, subject, culprits):
            return
        worst = max(blamed[culprits[0]], key=_length)
        stalled = [
            task
            for task in everyone
            if task.node not in subject
            and not task.calls
            and task.scheduled < worst.end <= task.until
            and (task.placement == "loop" or (task.start or 0) >= worst.end)
        ]
        message = (
            f"{who(culprits)} held the event loop for {'at least ' if worst.cpu is None else ''}"
            f"{duration(sum(totals.values()))}{' in all' if len(culprits) > 1 else ''} in {step_name(step)}"
            f"{f', at {PureWindowsPath(worst.where).name}' if worst.where else ''}."
        )
        message += f" {who(stalled)} had to wait." if stalled else " Nothing else on the loop could run meanwhile."
        if (worst.cpu or 0) > _length(worst) / 2:
            fix = "It was computing: move that to `await asyncio.to_thread(...)` or a process pool, or make it a `def`."
        else:
            fix = "Await an async version of that call, wrap it in `asyncio.to_thread`, or make the node a plain `def`."
        self.report(step, subject, culprits, message, fix, nodes=[task.node for task in [*culprits, *stalled]])


def _length(hold: Hold) -> int:
    return hold.end - hold.start


def _holds_to_blame(task: Task, busy: list[Task]) -> list[Hold]:
    # An awaited subgraph runs inside its node's coroutine, and its own tasks answer for that time.
    awaited = [(call.start, call.until) for call in task.calls if call.mode == "async"]
    own: list[Hold] = []
    total, enough = 0, False
    for hold in task.holds:
        length = _length(hold) - covered(awaited, hold.start, hold.end)
        rivals = [span for span in map(body_span, busy) if span[0] < hold.end and span[1] > hold.start]
        excused = min(covered(rivals, hold.start, hold.end), GIL_EXCUSE * len(rivals))
        length = max(length - excused, min(hold.cpu or 0, length))
        if length >= ELSEWHERE or (length > 0 and _is_at_users_line(hold, task)):
            own.append(hold)
            total += length
            enough |= length >= WAITING and (hold.cpu or 0) < length / 4
    return own if enough or total >= COMPUTING else []


def _is_at_users_line(hold: Hold, task: Task) -> bool:
    file = (hold.where or "").rpartition(":")[0]
    return bool(file) and ("-packages" not in file or file == task.info.file)
