"""Where a run's time went."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from stepscope.model import Call, Run, Step, Task

PARTS = ("node work", "routers", "retry back-off", "queueing", "blocked loop", "merges", "checkpoints", "engine")
Interval = tuple[int, int]


def is_critical(task: Task) -> bool:
    """Whether the run waited for this task: it was the last of its step, as was every task around it."""
    current: Task | None = task
    while current:
        if current.step.last is not current or current.step.end is None:
            return False
        current = current.step.call.parent
    return True


def body_end(task: Task) -> int:
    """A task ends later than its body: after its routers, and under astream() after a wait for the loop."""
    return task.outlived_until or (task.until if task.body_end is None else task.body_end)


def body_time(task: Task) -> int:
    return 0 if task.start is None else max(body_end(task) - task.start, 0) + task.unseen


class Breakdown:
    """The wall time along the critical path, in parts that add up to it. `update` reads only the new steps."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._settled = dict.fromkeys(PARTS, 0)
        self._steps_read = 0
        self._reached = run.root.start

    def update(self, limit: int) -> bool:
        """Read up to `limit` more. True if some are left."""
        root = self._run.root
        settled = max(len(root.steps) - 2, 0)  # the last steps' checkpoints may still be on their way
        fresh = root.steps[self._steps_read : min(self._steps_read + limit, settled)]
        self._reached = _add_steps(root, fresh, self._reached, self._run.now, self._settled)
        self._steps_read += len(fresh)
        return self._steps_read < settled

    def parts(self) -> dict[str, int]:
        root, parts = self._run.root, dict(self._settled)
        if len(root.steps) - self._steps_read <= 2:
            _add_call(root, self._reached, self._run.now, parts, self._steps_read)
        return parts


def breakdown(run: Run) -> dict[str, int]:
    whole = Breakdown(run)
    whole.update(len(run.steps))
    return whole.parts()


def covered(intervals: Iterable[Interval], start: int, end: int) -> int:
    """How much of start..end lies within at least one of the intervals."""
    total = 0
    for low, high in sorted(intervals):
        low, high = max(low, start), min(high, end)
        if high > low:
            total, start = total + high - low, high
    return total


def _add_call(call: Call, start: int, end: int, parts: dict[str, int], first_step: int = 0) -> None:
    _add_gap(call, _add_steps(call, call.steps[first_step:], start, end, parts), end, parts)


def _add_steps(call: Call, steps: list[Step], start: int, end: int, parts: dict[str, int]) -> int:
    for step in steps:
        low, high = _within(step.start, start, end), _within(step.until, start, end)
        _add_gap(call, start, low, parts)
        add_step(step, low, high, parts)
        start = high
    return start


def _add_gap(call: Call, start: int, end: int, parts: dict[str, int]) -> None:
    """Between steps the engine plans the next, or waits for a checkpoint."""
    saving = 0
    if call.saves:
        first = bisect_left(call.saves, start, key=attrgetter("end"))
        saving = covered(((save.start, save.end) for save in call.saves[first : first + 64]), start, end)
    parts["checkpoints"] += saving
    parts["engine"] += end - start - saving


def _within(t: int, start: int, end: int) -> int:
    return start if t < start else end if t > end else t


def add_step(step: Step, start: int, end: int, parts: dict[str, int]) -> None:
    merge_start = end if step.merge_start is None else _within(step.merge_start, start, end)
    parts["merges"] += end - merge_start
    task = step.last if step.finished >= len(step.tasks) else next((t for t in step.tasks if t.end is None), None)
    if task is None or task.start is None:
        parts["engine"] += merge_start - start
        return
    if task.origin == "handler" and task.sources and task.sources[0].start is not None:
        handed_over = _within(task.scheduled, start, merge_start)
        _add_task(task.sources[0], start, handed_over, parts)
        start = handed_over
    _add_task(task, start, merge_start, parts)


def _add_task(task: Task, start: int, end: int, parts: dict[str, int]) -> None:
    began = _within(task.start or 0, start, end)
    ended = _within(task.until, began, end)
    returned = _within(body_end(task), began, ended)
    step = task.step
    holds = [(hold.start, hold.end) for each in step.tasks for hold in each.holds if not each.calls]
    blocked = covered(holds, start, began) if holds else 0
    parts["blocked loop"] += blocked
    # On the fast path nothing queues: the time before the body is the engine's own.
    parts["engine" if step.fast_path and not task.hopped else "queueing"] += began - start - blocked
    blocked = covered(holds, returned, ended) if holds else 0
    parts["blocked loop"] += blocked
    parts["routers" if task.info.routers else "engine"] += ended - returned - blocked
    parts["engine"] += end - ended

    def own_work(low: int, high: int) -> None:
        waits = covered(back_offs(task), low, high) if task.failures else 0
        held = covered(holds, low, high) if holds and task.placement == "loop" else 0
        held = min(held, high - low - waits)
        parts["retry back-off"] += waits
        parts["blocked loop"] += held
        parts["engine" if step.is_input else "node work"] += high - low - waits - held

    for call in task.calls:
        low, high = _within(call.start, began, returned), _within(call.until, began, returned)
        own_work(began, low)
        _add_call(call, low, high, parts)
        began = high
    own_work(began, returned)


def back_offs(task: Task) -> list[Interval]:
    next_starts = [failure.start for failure in task.failures[1:]]
    if task.tries > len(task.failures) and task.attempt_start is not None:
        next_starts.append(task.attempt_start)
    elif task.end is None:
        next_starts.append(task.until)
    return [(failure.end, start) for failure, start in zip(task.failures, next_starts, strict=False)]


@dataclass
class NodeStats:
    path: tuple[str, ...]
    node: str
    slowest_task: Task
    durations: list[int] = field(default_factory=list)
    total: int = 0
    slowest: int = 0
    cpu: int = 0
    cost_to_others: int = 0  # how long siblings waited at the barrier for it alone
    tokens: int = 0
    _sorted: int = 0

    @property
    def label(self) -> str:
        return " › ".join((*self.path, self.node))

    @property
    def calls(self) -> int:
        return len(self.durations)

    @property
    def median(self) -> int:
        if self.calls != self._sorted:
            self.durations.sort()
            self._sorted = self.calls
        return (self.durations[self.calls // 2] + self.durations[(self.calls - 1) // 2]) // 2

    @property
    def waiting(self) -> int:
        return max(self.total - self.cpu, 0)


class NodeTable:
    """Totals by node, over the steps that have closed. `update` reads only the new ones."""

    def __init__(self, run: Run) -> None:
        self.rows: dict[tuple[tuple[str, ...], str], NodeStats] = {}
        self._run = run
        self._read = 0

    def update(self, limit: int | None = None) -> bool:
        """Read up to `limit` more. True if some are left."""
        closed = self._run.closed
        fresh = closed[self._read : None if limit is None else self._read + limit]
        self._read += len(fresh)
        for step in fresh:
            if isinstance(step, Step) and not step.is_input:
                self._add(step)
        return self._read < len(closed)

    def _add(self, step: Step) -> None:
        path = step.call.path
        for task in step.tasks:
            if task.start is None:
                continue
            stats = self.rows.get((path, task.node))
            if stats is None:
                stats = self.rows[path, task.node] = NodeStats(path, task.node, task)
            spent = body_time(task)
            if spent >= stats.slowest:
                stats.slowest, stats.slowest_task = spent, task
            stats.durations.append(spent)
            stats.total += spent
            stats.cpu += task.cpu
            for span in task.spans:
                stats.tokens += (span.input_tokens or 0) + (span.output_tokens or 0)
        last = step.last
        if last and len(step.tasks) > 1 and (path, last.node) in self.rows and not step.beside_pause:
            others = [task.until for task in step.tasks if task is not last and task.origin != "call"]
            self.rows[path, last.node].cost_to_others += max(last.until - max(others, default=last.until), 0)


def node_table(run: Run) -> list[NodeStats]:
    table = NodeTable(run)
    table.update()
    return sorted(table.rows.values(), key=lambda stats: -stats.total)
