"""The events. Each is one line of a trace: a JSON array of its tag and then its fields, in this order.

Times are microseconds on the process's own clock. Ids are unique within a process.
A released field never moves or changes its meaning; a new one goes last and has a default.
"""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from stepscope.events.changes import Change
from stepscope.events.topology import GraphInfo, NodeInfo

FORMAT_VERSION = 1

Mode = Literal["sync", "async"]
Placement = Literal["caller", "pool", "loop", "executor"]
TaskOutcome = Literal["ok", "error", "interrupted", "cancelled", "cached"]
CallOutcome = Literal["done", "error", "interrupted", "cancelled"]
# How a write reached its key: through the reducer, in place of it, together with others, or not at all.
Via = Literal["reducer", "replace", "first", "overwrite", "batch", "dropped", "refused"]
# Whether a write hands back what its key held: as the first items of a list, or as the very same object.
Echo = Literal["no", "prefix", "same"]
StateCause = Literal["loaded", "input", "expired", "mutated"]
LogSource = Literal["stdout", "stderr", "logging", "writer"]


class Row(Struct, array_like=True, gc=False):
    pass


class ErrorInfo(Struct, omit_defaults=True):
    type: str
    message: str = ""
    traceback: str = ""
    where: str | None = None  # the innermost line of the user's own code
    notes: list[str] = []
    invalid: list[list[str | int]] = []  # for a validation error, the path of each invalid field


class Question(Row):
    """A pending `interrupt()`."""

    id: str
    value: Any


class Batch(Row, tag="stepscope"):
    """Opens every write to a trace: the lines up to the next one come from this process.

    While a run is open there is one at least every second, so that a reader can tell a slow run from a dead one.
    """

    version: int
    process: str
    t: int = 0


class ProcessStarted(Row, tag="process"):
    pid: int
    host: str
    epoch: float  # the wall clock, in seconds, when this process's clock read zero
    program: str
    python: str
    langgraph: str
    values: bool


class ThreadSeen(Row, tag="thread"):
    id: int
    name: str


class GraphSeen(Row, tag="graph"):
    id: int
    info: GraphInfo


class ChainSeen(Row, tag="chain"):
    """The functions between the call of a graph and a node's body. An empty name stands for a hand-over."""

    id: int
    functions: list[str]


class CallStarted(Row, tag="call"):
    """A graph was called. Without a parent task, that is a run."""

    id: int
    t: int
    graph: int
    mode: Mode
    api: str
    parent: int | None
    stream_modes: list[str]
    config: Any = None
    input: Any = None  # only where the writes of an input step do not show it
    checkpointer: str | None = None
    output: str | list[str] | None = None  # the caller's own `output_keys`


class Planned(Row):
    node: str
    origin: Literal["edge", "send", "call", "handler"] = "edge"
    source: int | None = None  # the task that sent or called it, or whose error it handles
    payload: Any = None


class StepStarted(Row, tag="step"):
    """Its tasks have the ids that follow its own."""

    id: int
    t: int
    call: int
    number: int
    tasks: list[Planned]
    obstacles: tuple[str, ...] = ()  # what the engine was given that rules out the fast path
    checkpoint: str | None = None


class TasksAdded(Row, tag="tasks"):
    """More of a wide step's tasks, or a task that came into being while the step ran."""

    step: int
    t: int
    first_id: int
    tasks: list[Planned]
    node: NodeInfo | None = None


class TaskStarted(Row, tag="start"):
    """A node's body began, once for each attempt."""

    task: int
    t: int
    thread: int
    placement: Placement
    inline: bool  # the step ran the task itself: the fast path
    chain: int


class AttemptFailed(Row, tag="attempt"):
    task: int
    t: int
    error: ErrorInfo


class Base(Row):
    """A write given as a change to a value that the trace already holds."""

    call: int
    version: int
    change: Change


class Written(Row):
    key: str
    value: Any
    echo: Echo = "no"
    base: Base | None = None


class TaskNotes(Struct, omit_defaults=True, gc=False):
    """What few tasks have."""

    error: ErrorInfo | None = None
    questions: list[Question] = []
    joins: list[str] = []
    sends: dict[str, int] = {}
    gotos: list[str] = []
    unknown_keys: list[str] = []
    body_running: bool = False  # the task was cancelled, but a thread cannot be
    inline: bool = False  # it failed on the fast path, before its body began
    restored: bool = False  # its writes came from a checkpoint, not from the cache


class TaskEnded(Row, tag="end"):
    task: int
    t: int
    body_end: int | None
    cpu: int
    writes: list[Written]
    targets: list[str]
    outcome: TaskOutcome = "ok"
    notes: TaskNotes | None = None


class BodyOutlived(Row, tag="outlived"):
    """The body of a cancelled task came to its end."""

    task: int
    t: int


class LoopHeld(Row, tag="held"):
    task: int
    start: int
    end: int
    cpu: int | None  # None: seen only by sampling, so the times are a lower bound
    where: str | None = None


class Folded(Row):
    task: int
    index: int  # among the task's writes
    via: Via
    change: Change
    size: int | None = None  # of a list or dict, afterwards


class Merged(Row, tag="merge"):
    """One key's writes, in merge order. A long merge goes on in further events."""

    step: int
    key: str
    writes: list[Folded]


class StepEnded(Row, tag="barrier"):
    step: int
    t: int
    merge_start: int | None  # None: nothing was merged
    error: ErrorInfo | None = None


class StateChanged(Row, tag="state"):
    """A key changed other than by a merge, at some time between `since` and `t`."""

    call: int
    t: int
    key: str
    cause: StateCause
    change: Change
    since: int


class CheckpointSaved(Row, tag="checkpoint"):
    call: int
    start: int
    end: int
    error: ErrorInfo | None = None


class Waiting(Row):
    node: str
    arrived: list[str]
    missing: list[str]


class CallEnded(Row, tag="return"):
    call: int
    t: int
    outcome: CallOutcome
    error: ErrorInfo | None = None
    questions: list[Question] = []
    waiting: list[Waiting] = []
    checkpoint: str | None = None
    raised: bool = False  # also true of a subgraph that passed an interrupt or a Command up to its parent
    streamed: list[str] | None = None  # the ids of the questions that `invoke()` returns; None: all
    updated: bool = True  # a merge updated an output key; a channel may ignore a write


class SpanStarted(Row, tag="span"):
    """A model or a tool was called. A model's arguments are a change to those of the span `base`."""

    id: int
    t: int
    task: int
    kind: Literal["model", "tool"]
    name: str
    thread: int
    arguments: Change
    base: int | None = None


class SpanText(Row, tag="text"):
    span: int
    t: int
    text: str


class SpanEnded(Row, tag="result"):
    span: int
    t: int
    result: Any
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: ErrorInfo | None = None


class Logged(Row, tag="log"):
    task: int | None
    t: int
    source: LogSource
    value: Any


class Paused(Row, tag="pause"):
    step: int
    t: int
    reason: str


class Resumed(Row, tag="resume"):
    step: int
    t: int


class Fault(Row, tag="fault"):
    """Stepscope failed to record something. The graph went on."""

    message: str


class Loaded(Row, tag="loaded"):
    """The executor has a graph ready, and has not called it."""

    graph: int
    mode: Mode
    input: Any
    input_given: bool  # False: `input` is only a form, drawn from the schema
    stream_modes: list[str]
    checkpointer: str | None
    files: list[str]


class LoadFailed(Row, tag="unloadable"):
    message: str
    choices: list[str] = []
    files: list[str] = []


class Refused(Row, tag="refused"):
    """The executor turned a command down, and nothing has changed."""

    message: str


class Idle(Row, tag="idle"):
    """The executor's call of the graph is over."""


ExecutorEvent: TypeAlias = Loaded | LoadFailed | Refused | Idle
Event: TypeAlias = (
    Batch
    | ProcessStarted
    | ThreadSeen
    | GraphSeen
    | ChainSeen
    | CallStarted
    | StepStarted
    | TasksAdded
    | TaskStarted
    | AttemptFailed
    | TaskEnded
    | BodyOutlived
    | LoopHeld
    | Merged
    | StepEnded
    | StateChanged
    | CheckpointSaved
    | CallEnded
    | SpanStarted
    | SpanText
    | SpanEnded
    | Logged
    | Paused
    | Resumed
    | Fault
    | ExecutorEvent
)
