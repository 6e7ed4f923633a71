"""Steps and what they are made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import UNSET, Struct, field

from stepscope.events.changes import Change, apply, owned
from stepscope.events.schema import (
    ErrorInfo,
    LogSource,
    Placement,
    StateCause,
    TaskNotes,
    TaskOutcome,
    Via,
    Written,
)
from stepscope.events.topology import START, EdgeKind, KeyInfo, NodeInfo
from stepscope.events.values import Value

if TYPE_CHECKING:
    from stepscope.model.run import Call

NO_NOTES = TaskNotes()


class Part(Struct, eq=False):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # the parts refer to each other, and a full repr would print the whole run


class Thread(Part):
    name: str  # not unique: each event loop has its own asyncio_0


class Attempt(Part):
    """A try of a task that has a retry policy, and failed."""

    start: int
    end: int
    error: ErrorInfo
    thread: Thread | None


class Hold(Part):
    """A stretch in which one task kept the event loop to itself."""

    start: int
    end: int
    cpu: int | None  # None: seen only by sampling, so it lasted at least this long
    where: str | None


class Save(Part):
    start: int
    end: int
    error: ErrorInfo | None


class LogLine(Part):
    task: Task | None
    t: int
    source: LogSource
    value: Value


class Span(Part):
    task: Task
    kind: Literal["model", "tool"]
    name: str
    thread: Thread
    start: int
    change: Change
    base: Span | None
    end: int | None = None
    first_token: int | None = None
    text: list[str] = []
    result: Value = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: ErrorInfo | None = None

    @property
    def until(self) -> int:
        """When it ended; for a call that was cancelled and never said so, when its task did."""
        return max(self.task.until, self.start) if self.end is None else self.end

    @property
    def arguments(self) -> Value:
        chain = [self]
        while chain[-1].base:
            chain.append(chain[-1].base)
        value: Value = []
        for span in reversed(chain):
            value = apply(span.change, value)
        return value


class Fan(Part):
    """The tasks of one step that were sent to, or called on, the same node."""

    node: str
    step: Step
    tasks: list[Task] = []
    started: int = 0
    ended: int = 0
    failed: int = 0
    start: int | None = None
    end: int | None = None


class Task(Part):
    step: Step
    node: str
    scheduled: int
    origin: Literal["edge", "send", "call", "handler"]
    sources: Sequence[Task]  # the tasks that triggered, sent or called it
    payload: Value
    fan: Fan | None = None
    number: int = 0  # in its fan, from 1
    outcome: TaskOutcome | None = None
    start: int | None = None  # of the first attempt's body
    attempt_start: int | None = None
    body_end: int | None = None
    end: int | None = None  # after its routers and writes
    cpu: int = 0
    thread: Thread | None = None
    placement: Placement | None = None
    chain: Sequence[str] = ()
    tries: int = 0
    rank: int = 0  # 1 for the first of its step to finish
    writes: Sequence[Written] = ()
    targets: Sequence[str] = ()
    notes: TaskNotes = field(default_factory=lambda: NO_NOTES)
    failures: Sequence[Attempt] = ()
    holds: Sequence[Hold] = ()
    spans: Sequence[Span] = ()
    calls: Sequence[Call] = ()
    logs: Sequence[LogLine] = ()
    outlived_until: int | None = None
    started_in_pause: int = 0  # on the process's clock
    unseen: int = 0  # time that it ran during a pause elsewhere, which the run's clock leaves out

    @property
    def info(self) -> NodeInfo:
        call = self.step.call
        return call.called_nodes.get(self.node) or call.graph.node(self.node)

    @property
    def status(self) -> TaskOutcome | Literal["running"]:
        return self.outcome or "running"

    @property
    def error(self) -> ErrorInfo | None:
        return self.notes.error

    @property
    def attempts(self) -> int:
        return max(self.tries, int(self.outcome == "error"))

    @property
    def hopped(self) -> bool:
        return self.placement in ("pool", "executor")

    @property
    def queued(self) -> int | None:
        return None if self.start is None else max(self.start - self.scheduled, 0)

    @property
    def until(self) -> int:
        """When it ended, or the present."""
        return self.step.call.run.now if self.end is None else self.end

    @property
    def duration(self) -> int:
        """From its body's first start to its writes, back-off included."""
        return 0 if self.start is None else max(self.until - self.start, 0) + self.unseen

    @property
    def barrier_wait(self) -> int:
        return 0 if self.end is None or self.start is None else max(self.step.barrier - self.end, 0)

    @property
    def input(self) -> Value:
        call = self.step.call
        if self.origin == "handler" and self.sources:
            return self.sources[0].input
        if self.origin != "edge":
            return self.payload
        if self.node == START:
            return call.input if call.input is not None else {each.key: self.value_of(each) for each in self.writes}
        reads = self.info.reads
        if reads == [START]:
            return call.input
        state = call.state_before(self.step)
        if self.info.reads_bare:
            return state.get((reads or list(call.graph.keys))[0])
        return state if reads is None else {key: value for key, value in state.items() if key in reads}

    def value_of(self, write: Written) -> Value:
        if write.base is None:
            return write.value
        call = self.step.call
        if call.id != write.base.call and call.parent:
            call = call.parent.step.call
        before = call.history(write.key).value(write.base.version)
        return None if before is UNSET else apply(write.base.change, owned(before))

    def route_to(self, node: str) -> EdgeKind | Literal["send"]:
        """By what means this task triggered the node."""
        if node in self.notes.gotos:
            return "goto"
        if node not in self.targets:
            return "join" if node in self.notes.joins else "send"
        return "edge" if node in self.step.call.static_targets(self.node) else "router"


class Fold(Part):
    """One write, as it was merged."""

    task: Task
    write: Written
    via: Via
    change: Change
    size: int | None
    moment: int
    version: int

    @property
    def written(self) -> Value:
        return self.task.value_of(self.write)

    @property
    def before(self) -> Value:
        return self.task.step.call.history(self.write.key).value(self.version - 1)

    @property
    def after(self) -> Value:
        return self.task.step.call.history(self.write.key).value(self.version)


class Merge(Part):
    step: Step
    key: str
    folds: list[Fold]

    @property
    def info(self) -> KeyInfo:
        return self.step.call.graph.key(self.key)

    @property
    def failed(self) -> bool:
        return self.folds[-1].via == "refused"


class StateChange(Part):
    """A change to a key that no merge made. It happened between `since` and `t`."""

    call: Call
    step: Step | None  # the step that was under way when it was noticed
    key: str
    cause: StateCause
    change: Change
    since: int
    t: int
    moment: int
    version: int

    @property
    def written(self) -> Value:
        return None


class Step(Part):
    call: Call
    index: int  # among its call's steps
    number: int  # LangGraph's own
    start: int
    obstacles: tuple[str, ...]
    checkpoint: str | None  # the one that it started from
    tasks: list[Task]
    merges: list[Merge]
    fans: dict[str, Fan] | None = None
    fast_path: bool = False
    started: bool = False
    finished: int = 0
    last: Task | None = None  # the latest to finish
    merge_start: int | None = None
    end: int | None = None
    error: ErrorInfo | None = None  # of the merge; a task's is on the task
    failed: bool = False
    pause: str | None = None  # why it is paused, while it is
    beside_pause: bool = False
    nested: bool = False  # some task has subgraphs, spans or retries to show beneath it
    changes: Sequence[StateChange] = ()

    @property
    def is_input(self) -> bool:
        return bool(self.tasks) and self.tasks[0].node == START

    @property
    def merged(self) -> bool:
        return self.merge_start is not None and self.error is None

    @property
    def until(self) -> int:
        return self.call.run.now if self.end is None else self.end

    @property
    def duration(self) -> int:
        return max(self.until - self.start, 0)

    @property
    def barrier(self) -> int:
        """When the last task ended, or the present."""
        # A task may outlive a step that was cancelled.
        return min(self.last.until, self.until) if self.last and self.finished >= len(self.tasks) else self.until
