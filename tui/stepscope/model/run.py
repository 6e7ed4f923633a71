"""A run, the calls of graphs inside it, and the process that it ran in."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import UNSET

from stepscope.events.schema import CallOutcome, ErrorInfo, Mode, ProcessStarted, Question, Waiting
from stepscope.events.topology import START, GraphInfo, NodeInfo
from stepscope.events.values import Value, tag_of
from stepscope.model.history import History
from stepscope.model.parts import LogLine, Part, Save, StateChange, Step, Task, Thread

FOREVER = 1 << 62
Status = CallOutcome | Literal["running", "cut"]


class Process(Part):
    info: ProcessStarted
    graphs: dict[int, GraphInfo] = {}
    threads: dict[int, Thread] = {}
    chains: dict[int, list[str]] = {}
    parts: dict[int, Any] = {}
    last_heard: int = 0
    gone: bool = False
    clock: Callable[[], int] | None = None  # set while a trace is replayed

    @property
    def now(self) -> int:
        if self.clock:
            return self.clock()
        return self.last_heard if self.gone else max(int((time.time() - self.info.epoch) * 1e6), self.last_heard)


class Call(Part):
    """One call of a graph: a run's own, or a subgraph's inside a task."""

    id: int
    run: Run
    parent: Task | None
    path: tuple[str, ...]  # the names of the enclosing nodes
    graph: GraphInfo
    mode: Mode
    api: str
    stream_modes: list[str]
    input: Value
    checkpointer: str | None
    start: int
    steps: list[Step] = []
    histories: dict[str, History] = {}
    changes: list[StateChange] = []
    saves: list[Save] = []
    called_nodes: dict[str, NodeInfo] = {}  # `@task` functions, which no graph lists
    signalled: dict[str, list[Task]] = {}  # node: the tasks that have triggered it since it last ran
    visits: dict[str, int] = {}
    latest: dict[str, Task] = {}
    crossings: dict[tuple[str, str], int] = {}  # how often each edge was taken
    end: int | None = None
    outcome: CallOutcome | None = None
    error: ErrorInfo | None = None
    questions: Sequence[Question] = ()
    waiting: Sequence[Waiting] = ()
    checkpoint: str | None = None  # its last
    output_keys: str | list[str] | None = None  # the caller's own, in place of the graph's
    raised: bool = False
    updated: bool = True  # a merge updated one of its output keys
    streamed: list[str] | None = None  # the ids of the questions that its caller was told of

    @property
    def status(self) -> Status:
        return self.outcome or ("cut" if self.run.process.gone else "running")

    @property
    def until(self) -> int:
        return self.run.now if self.end is None else self.end

    def history(self, key: str) -> History:
        history = self.histories.get(key)
        if history is None:
            history = self.histories[key] = History()
        return history

    def static_targets(self, node: str) -> list[str]:
        return [edge.target for edge in self.graph.edges if edge.source == node and edge.kind == "edge"]

    # A moment orders a key's changes against the steps: 2i is while step i runs, and 2i + 1 is its merge.
    def value_at(self, key: str, moment: int) -> Value:
        history = self.histories.get(key)
        return history.value(history.version_at(moment)) if history else UNSET

    def state_at(self, moment: int) -> dict[str, Value]:
        values = ((key, self.value_at(key, moment)) for key in dict.fromkeys([*self.graph.keys, *self.histories]))
        return {key: value for key, value in values if value is not UNSET}

    def state_before(self, step: Step) -> dict[str, Value]:
        return self.state_at(2 * step.index - 1)

    def state_after(self, step: Step) -> dict[str, Value]:
        return self.state_at(2 * step.index + 1)

    @property
    def state(self) -> dict[str, Value]:
        return self.state_at(FOREVER)

    @property
    def output(self) -> Value:
        """What `invoke()` returns: the output keys as they were when one was last written, and any interrupts."""
        if self.outcome not in ("done", "interrupted") or self.raised or not self.run.has_values:
            return None
        names = self.graph.output if self.output_keys is None else self.output_keys
        keys = {names} if isinstance(names, str) else set(names)
        last = next((s for s in reversed(self.steps) if any(merge.key in keys for merge in s.merges)), None)
        if START in self.graph.nodes:
            resumed = not (self.steps and self.steps[0].is_input)
        else:
            resumed = self.checkpointer is not None and (self.input is None or tag_of(self.input) == "Command")
        output = None
        if (last and self.updated) or resumed or self.questions:
            final = self.state
            then = self.state_after(last) if last else final
            # Edits in place reach the caller too; values that expired later were handed over before they did.
            state = {key: final.get(key, value) for key, value in then.items() if key in keys}
            output = state.get(names) if isinstance(names, str) else state
        if self.questions:
            values = {question.id: question.value for question in self.questions}
            pending = [{"value": values.get(each), "id": each} for each in self.streamed or values]
            return {**(output if isinstance(output, dict) else {}), "__interrupt__": pending}
        return output


class Run(Part):
    number: int
    process: Process
    origin: int  # its start on the process's clock
    config: Value
    calls: list[Call] = []
    steps: list[Step] = []  # of every call, in the order that they began
    closed: list[Step | Call] = []  # in the order that they ended
    logs: list[LogLine] = []
    paused: list[Step] = []
    pauses: list[tuple[int, int, int]] = []  # start and end on the process's clock, and time paused before
    pauses_changed: int = 0  # when a step last paused or resumed, on the process's clock
    task_count: int = 0

    @property
    def root(self) -> Call:
        return self.calls[0]

    @property
    def status(self) -> Status:
        return self.root.status

    @property
    def has_values(self) -> bool:
        return self.process.info.values

    @property
    def started_at(self) -> float:
        """On the wall clock, in seconds."""
        return self.process.info.epoch + self.origin / 1e6

    @property
    def now(self) -> int:
        end = self.root.end
        return self.clock(self.process.now) if end is None else end

    def clock(self, t: int) -> int:
        """A time on the process's clock, as a time of this run."""
        for start, end, earlier in reversed(self.pauses):
            if t >= start:
                return t - self.origin - earlier - (min(t, end) - start)
        return t - self.origin
