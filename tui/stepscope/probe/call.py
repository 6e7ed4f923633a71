"""Watch one call of a graph, at the top or inside a task, from its loop's birth to its last callback."""

import asyncio
import sys
import threading
import weakref
from concurrent.futures import Future
from functools import partial
from types import FrameType
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand

from stepscope.events.schema import (
    CallEnded,
    CallOutcome,
    CallStarted,
    Mode,
    Paused,
    Question,
    Resumed,
    Waiting,
)
from stepscope.events.topology import START
from stepscope.events.values import Value
from stepscope.probe import logs
from stepscope.probe.context import CURRENT_TASK, RECORDERS, current_recorder, guarded, now
from stepscope.probe.describe import know
from stepscope.probe.frames import describe_error, is_engine
from stepscope.probe.recorder import Recorder
from stepscope.probe.state import StateWatch
from stepscope.probe.step import StepWatch
from stepscope.probe.task import TaskWatch, questions_in

CALLS: dict[int, "CallWatch"] = {}  # by the id of the loop's channels, which is all that a merge is given

_SETTINGS = ("recursion_limit", "max_concurrency")
_APIS = ("invoke", "ainvoke", "stream", "astream", "astream_events", "stream_events", "astream_log", "batch", "abatch")


class CallWatch:
    def __init__(self, recorder: Recorder, graph: Any, mode: Mode, parent: TaskWatch | None) -> None:
        self.recorder = recorder
        self.process = recorder.process
        self.mode = mode
        self.parent = parent
        self.graph = know(graph, recorder)
        self.id = recorder.new_ids()
        self.lineage: tuple[int, ...] = (*parent.call.lineage, self.id) if parent else (self.id,)
        self.state: StateWatch = StateWatch(self.id, recorder, parent.call.state if parent else None)
        self.entry = _entry_functions(sys._getframe())
        self.api = self.entry[0].rpartition(".")[2] if self.entry else "astream" if mode == "async" else "stream"
        self.step: StepWatch | None = None
        self.senders: list[int] = []
        self.described: set[str] = set()
        self.questions: list[Question] | None = None
        self.streamed: list[str] = []  # the ids of the interrupts that the caller was told of, in that order
        self.awaited_keys: set[str] | None = None  # the output keys, until a merge has updated one
        self.managed_keys: set[str] = set()
        self.channels: Any = None
        self.checkpointed: bool = False
        self.ended = False
        self.loop = (
            recorder.sampler.watch(asyncio.get_running_loop(), threading.get_ident()) if mode == "async" else None
        )
        self.last_prompt: Any = None

    @staticmethod
    def around(graph: Any, mode: Mode) -> "CallWatch | None":
        parent = CURRENT_TASK.get()
        # Work that a node left running in the background, or in a forked process, is a run of its own.
        if parent and (parent.ended or parent.call.process != parent.recorder.process):
            parent = None
        recorder = parent.recorder if parent else current_recorder()
        if recorder not in RECORDERS or recorder is None:
            return None
        recorder.wake()
        return CallWatch(recorder, graph, mode, parent)

    def announce(self, config: Any, input: Any, stream_modes: Any, checkpointer: Any, output: Any = None) -> None:
        recorder = self.recorder
        self.checkpointed = bool(checkpointer)
        if not self.parent:
            recorder.open_runs.add(self.id)
            recorder.runs_started += 1
        shown_by_input_step = START in self.graph.info.nodes and type(input).__name__ != "Command"
        recorder.emit(
            CallStarted(
                self.id,
                now(),
                self.graph.id,
                self.mode,
                self.api,
                self.parent.id if self.parent else None,
                sorted(stream_modes),
                None if self.parent else _visible_config(config, recorder),
                None if shown_by_input_step else recorder.value(input),
                type(checkpointer).__name__ if checkpointer else None,
                output,
            )
        )

    def attach(self, loop: Any) -> None:
        """Hook the loop's own run manager, which hears how the call ends.

        A wrapper around `stream()` would hear it too, but would add a frame that warnings then point at, and a
        second generator for asyncio to finalise.
        """
        output = self._output_keys(loop)
        self.announce(loop.config, loop.input, loop.stream.modes if loop.stream else (), loop.checkpointer, output)
        keys = output or self.graph.info.output
        self.awaited_keys = {keys} if isinstance(keys, str) else set(keys)
        manager, loop_ref = loop.manager, weakref.ref(loop)
        manager_ref = weakref.ref(manager)
        manager.on_chain_end = partial(_on_end, self, loop_ref, manager_ref, False)
        manager.on_chain_error = partial(_on_end, self, loop_ref, manager_ref, True)
        if self.recorder.values:
            logs.tap_stream_writer(loop.config["configurable"]["__pregel_runtime"])

    def _output_keys(self, loop: Any) -> str | list[str] | None:
        """Those that the caller asked for, if they are not the graph's own."""
        keys = loop.output_keys if isinstance(loop.output_keys, str) else list(loop.output_keys)
        streams_by_default = not self.api.endswith("invoke") and loop.output_keys == loop.stream_keys
        return None if streams_by_default or keys == self.graph.info.output else keys

    @guarded
    def load(self, loop: Any) -> None:
        self.channels = loop.channels
        self.managed_keys = set(loop.managed)
        CALLS[id(loop.channels)] = self
        for key in self.graph.info.keys:
            if loop.channels[key].is_available():
                self.state.notice(key, loop.channels[key], "loaded")

    @guarded
    def take_input(self, tasks: Any) -> None:
        """Writes that no task made: a `Command(update=...)`, or the input of a graph with no input step."""
        for task in tasks:
            for key, _ in task.writes:
                if key in self.graph.info.keys:
                    self.state.notice(key, self.channels[key], "input")

    @guarded
    def pause(self, step: StepWatch) -> Future[None] | None:
        gate = self.recorder.gate
        nodes = [watch.task.name for watch in step.watches]
        hold = gate.arrive(nodes, self.lineage, self._pause_hazard()) if gate and nodes != [START] else None
        if not hold:
            return None
        self.recorder.emit(Paused(step.id, now(), hold[0]))
        self.state.audit()
        self.recorder.flush()
        return hold[1]

    def resume(self, step: StepWatch) -> None:
        self.recorder.emit(Resumed(step.id, now()))

    def _pause_hazard(self) -> str | None:
        if not self.loop and asyncio._get_running_loop():
            return "a sync subgraph is running on the event loop's thread, and a pause would stall every other task"
        task = self.parent
        while task:
            if task.task.timeout is not None or task.step.timed:
                return f"`{task.task.name}` runs under a timeout, which a pause would use up"
            task = task.call.parent
        return None

    @guarded
    def note_streamed(self, task: Any, interrupts: Any) -> None:
        # That of a `@task` reaches the caller only by way of whoever waits for its result.
        if task is not None and task.path[-1] is not True:
            self.streamed += [each.id for each in interrupts]

    @guarded
    def note_exit(self, error: BaseException | None) -> None:
        if isinstance(error, GraphInterrupt):
            # The engine gathers them from a set, and once for each task that one passed through.
            by_id = {question.id: question for question in questions_in(error, self.recorder)}
            self.questions = [by_id[each] for each in dict.fromkeys([*self.streamed, *by_id]) if each in by_id]

    @guarded
    def end(self, loop: Any, error: BaseException | None) -> None:
        if self.ended:
            return
        self.ended = True
        recorder = self.recorder
        CALLS.pop(id(self.channels), None)
        if self.loop:
            recorder.sampler.release(self.loop)
        t = now()
        if self.state.mutable:
            self.state.audit()
        if self.step:
            self.step.abandon()
        outcome: CallOutcome = "cancelled"
        if error is None:
            outcome = "done" if self.questions is None else "interrupted"
        elif isinstance(error, ParentCommand):
            outcome = "done" if self.parent else "error"
        elif isinstance(error, GraphBubbleUp):
            outcome = "interrupted"
        elif isinstance(error, Exception | SystemExit):
            outcome = "error"
        recorder.emit(
            CallEnded(
                self.id,
                t,
                outcome,
                describe_error(error, recorder.values) if error and outcome == "error" else None,
                self.questions or [],
                self._waiting_joins() if self.channels and self.graph.joins else [],
                loop.checkpoint["id"] if self.checkpointed and hasattr(loop, "checkpoint") else None,
                error is not None,
                self.streamed,
                self.awaited_keys is None,
            )
        )
        self.channels = self.last_prompt = None
        self.state.mirrors.clear()
        self.state.mutable.clear()
        if not self.parent:
            recorder.open_runs.discard(self.id)
            # A worker process may leave through `os._exit` the moment its run returns.
            recorder.flush()

    def _waiting_joins(self) -> list[Waiting]:
        barriers = [(node, self.channels[channel]) for channel, node in self.graph.joins.items()]
        return [
            Waiting(node, sorted(barrier.seen), sorted(barrier.names - barrier.seen))
            for node, barrier in barriers
            if barrier.seen and barrier.seen != barrier.names
        ]


@guarded
def record_refusal(graph: Any, mode: Mode, config: Any, error: BaseException) -> None:
    """The engine rejected the call before it made a loop for it."""
    if call := CallWatch.around(graph, mode):
        call.announce(config, None, (), None)
        call.end(None, error)


def _on_end(call: CallWatch, loop_ref: Any, manager_ref: Any, failed: bool, result: Any, **kwargs: Any) -> Any:
    manager = manager_ref()
    call.end(loop_ref(), result if failed else None)
    return (type(manager).on_chain_error if failed else type(manager).on_chain_end)(manager, result, **kwargs)


def _entry_functions(frame: FrameType | None) -> list[str]:
    """The engine's functions through which this call came in, outermost first."""
    names: list[str] = []
    while frame:
        code = frame.f_code
        if is_engine(code.co_filename):
            if code.co_name in _APIS:
                names.insert(0, code.co_qualname)
            elif code.co_name == "consume_astream":  # in a task of its own, so its caller is not on the stack
                names.insert(0, "Runnable.astream_events")
        elif names:
            break
        frame = frame.f_back
    return names


def _visible_config(config: Any, recorder: Recorder) -> Value:
    own = {key: item for key, item in config.get("configurable", {}).items() if not str(key).startswith("__")}
    if not recorder.values:
        own = {key: item if key in _SETTINGS and type(item) is int else None for key, item in own.items()}
    settings = {key: config[key] for key in _SETTINGS if type(config.get(key)) is int}
    return {**settings, "configurable": recorder.value(own) if recorder.values else {str(k): v for k, v in own.items()}}
