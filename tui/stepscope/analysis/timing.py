"""Where a run's time went."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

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


def breakdown(run: Run) -> dict[str, int]:
    """The wall time along the critical path, in parts that add up to it."""
    parts = dict.fromkeys(PARTS, 0)
    _add_call(run.root, run.root.start, run.now, parts)
    return parts


def covered(intervals: Iterable[Interval], start: int, end: int) -> int:
    """How much of start..end lies within at least one of the intervals."""
    total = 0
    for low, high in sorted(intervals):
        low, high = max(low, start), min(high, end)
        if high > low:
            total, start = total + high - low, high
    return total


def _add_call(call: Call, start: int, end: int, parts: dict[str, int]) -> None:
    saves = sorted((save.start, save.end) for save in call.saves)
    save_ends = [high for _, high in saves]

    def between_steps(low: int, high: int) -> None:
        saving = covered(saves[(first := bisect_left(save_ends, low)) : first + 64], low, high) if saves else 0
        parts["checkpoints"] += saving
        parts["engine"] += high - low - saving

    for step in call.steps:
        low, high = min(max(step.start, start), end), min(max(step.until, start), end)
        between_steps(start, low)
        add_step(step, low, high, parts)
        start = high
    between_steps(start, end)


def add_step(step: Step, start: int, end: int, parts: dict[str, int]) -> None:
    merge_start = end if step.merge_start is None else min(max(step.merge_start, start), end)
    parts["merges"] += end - merge_start
    task = step.last if step.finished >= len(step.tasks) else next((t for t in step.tasks if t.end is None), None)
    if task is None or task.start is None:
        parts["engine"] += merge_start - start
        return
    if task.origin == "handler" and task.sources and task.sources[0].start is not None:
        handed_over = min(max(task.scheduled, start), merge_start)
        _add_task(task.sources[0], start, handed_over, parts)
        start = handed_over
    _add_task(task, start, merge_start, parts)


def _add_task(task: Task, start: int, end: int, parts: dict[str, int]) -> None:
    began = min(max(task.start or 0, start), end)
    ended = min(max(task.until, began), end)
    body_end = ended if task.body_end is None else min(max(task.body_end, began), ended)
    step = task.step
    holds = [(hold.start, hold.end) for each in step.tasks for hold in each.holds if not each.calls]
    blocked = covered(holds, start, began) if holds else 0
    parts["blocked loop"] += blocked
    # On the fast path nothing queues: the time before the body is the engine's own.
    parts["engine" if step.fast_path and not task.hopped else "queueing"] += began - start - blocked
    parts["routers" if ended > body_end and task.info.routers else "engine"] += ended - body_end
    parts["engine"] += end - ended

    def own_work(low: int, high: int) -> None:
        waits = covered(back_offs(task), low, high) if task.failures else 0
        held = covered(holds, low, high) if holds and task.placement == "loop" else 0
        held = min(held, high - low - waits)
        parts["retry back-off"] += waits
        parts["blocked loop"] += held
        parts["engine" if step.is_input else "node work"] += high - low - waits - held

    for call in task.calls:
        low, high = min(max(call.start, began), body_end), min(max(call.until, began), body_end)
        own_work(began, low)
        _add_call(call, low, high, parts)
        began = high
    own_work(began, body_end)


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
    cpu: int = 0
    cost_to_others: int = 0  # how long siblings waited at the barrier for it alone
    tokens: int = 0

    @property
    def label(self) -> str:
        return " › ".join((*self.path, self.node))

    @property
    def calls(self) -> int:
        return len(self.durations)

    @property
    def median(self) -> int:
        return int(median(self.durations))

    @property
    def slowest(self) -> int:
        return self.slowest_task.duration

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
            spent = task.duration
            if spent > stats.slowest_task.duration:
                stats.slowest_task = task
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
