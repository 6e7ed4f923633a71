"""Watch one task, from the moment the engine runs it until it hands in its writes."""

import asyncio
from contextvars import Token
from typing import TYPE_CHECKING, Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from langgraph.types import Command

from stepscope.events.schema import (
    AttemptFailed,
    ErrorInfo,
    Placement,
    Question,
    TaskEnded,
    TaskNotes,
    TaskOutcome,
    TaskStarted,
    Written,
)
from stepscope.events.topology import START
from stepscope.probe.chains import chain_id
from stepscope.probe.context import CURRENT_TASK, guarded, now
from stepscope.probe.describe import BRANCH, SENDS
from stepscope.probe.frames import describe_error
from stepscope.probe.logs import finish_lines
from stepscope.probe.mirror import ABSENT
from stepscope.probe.recorder import Recorder

if TYPE_CHECKING:
    from stepscope.probe.merge import Write
    from stepscope.probe.step import StepWatch

RETURN = "__return__"
AUDITED_WIDTH = 8  # up to this many siblings, each one's end is checked for edits in place, to name the culprit

PLANNED: dict[int, "TaskWatch"] = {}  # by the id of the engine's task, until it runs


def questions_in(error: GraphInterrupt, recorder: Recorder) -> list[Question]:
    return [Question(each.id, recorder.value(each.value)) for each in (error.args[0] if error.args else ())]


class TaskWatch:
    __slots__ = (
        *("_seen", "_writes", "awaited", "body_end", "body_running", "call", "cpu", "ended", "entered", "id"),
        *("inline", "lines_logged", "recorder", "returned", "sent", "started", "state_writes", "step", "task"),
        *("spans", "trying", "unfinished_lines"),
    )

    def __init__(self, task_id: int, task: Any, step: "StepWatch") -> None:
        self.id = task_id
        self.task = task
        self.step = step
        self.call = step.call
        self.recorder = step.call.recorder
        self.entered = self.ended = self.started = self.inline = self.body_running = self.trying = False
        self.body_end: int | None = None
        self.cpu = self.sent = self.lines_logged = self._seen = 0
        self.returned: Any = None
        self.awaited: Any = None
        self.spans: dict[Any, Any] | None = None
        self.unfinished_lines: dict[Any, str] | None = None
        self.state_writes: list[tuple[str, Write]] = []
        self._writes: list[Written] = []

    @guarded
    def begin(self, placement: Placement | None, body: Any) -> None:
        """The body is about to run, here. Without a placement, it runs where the task does."""
        if self.started or self.ended:
            return
        self.started = True
        recorder, call = self.recorder, self.call
        placement = placement or ("loop" if call.loop else "caller" if self.inline else "pool")
        key = (call.api, type(body), placement, self.inline)
        chain = recorder.chains.get(key) or chain_id(key, self, placement, body)
        recorder.emit(TaskStarted(self.id, now(), recorder.thread(), placement, self.inline, chain))

    @guarded
    def attempt_failed(self, error: BaseException) -> None:
        if self.ended or isinstance(error, GraphBubbleUp):
            return
        self.trying = False
        timed_out = isinstance(error, asyncio.CancelledError) and self.task.timeout is not None
        info = ErrorInfo("NodeTimeoutError") if timed_out else describe_error(error, self.recorder.values)
        self.recorder.emit(AttemptFailed(self.id, now(), info))

    def attempt_begins(self) -> None:
        self.started, self.trying, self.body_end, self.returned = False, True, None, None
        self._seen, self._writes, self.state_writes = 0, [], []

    @guarded
    def take_writes(self) -> None:
        """Snapshot what has been written so far, before a router can change it."""
        call, writes = self.call, self.task.writes
        keys = call.graph.info.keys
        if len(writes) < self._seen:  # a timeout has taken them back
            self._seen, self._writes, self.state_writes = 0, [], []
        for key, value in list(writes)[self._seen :] if self._seen else writes:
            if key in keys:
                if self.recorder.values:
                    written, snap = call.state.written(key, value, self.task.name == START)
                    # A change that cited a write that cites the state would make reading a value recursive.
                    cited = ABSENT if written.base and written.base.call == call.id else snap
                else:
                    written, cited = Written(key, None), ABSENT
                self.state_writes.append((key, (self.id, len(self._writes), value, cited)))
                self._writes.append(written)
            elif key == RETURN:
                self._writes.append(Written(key, self.recorder.value(value)))
        self._seen = len(writes)

    @guarded
    def leave(self, token: Token["TaskWatch | None"], error: BaseException | None) -> None:
        t = now()
        # A coroutine that is closed by the collector is closed in some other context.
        if type(error) is not GeneratorExit:
            CURRENT_TASK.reset(token)
        if self.unfinished_lines is not None:
            finish_lines(self)
        if self.call.loop and self.call.loop.stall and self.call.loop.stall.owner is self:
            self.call.loop.end_stall()
        if self.call.state.mutable and 1 < len(self.step.watches) <= AUDITED_WIDTH:
            self.call.state.audit_if_due(t)
        if error is None:
            self._end(t, "ok", None)
        elif isinstance(error, GraphInterrupt):
            self._end(t, "interrupted", TaskNotes(questions=questions_in(error, self.recorder)))
        elif isinstance(error, GraphBubbleUp):
            self._end(t, "ok" if isinstance(error, ParentCommand) else "interrupted", None)
        elif isinstance(error, Exception | SystemExit):
            if self.trying:  # a timeout ended the task before its last attempt heard of it
                self.attempt_failed(error)
            self._end(
                t,
                "error",
                TaskNotes(describe_error(error, self.recorder.values), inline=self.inline and not self.started),
            )
        else:
            self._end(t, "cancelled", TaskNotes(body_running=self.body_running))

    def end_without_running(self) -> None:
        PLANNED.pop(id(self.task), None)
        if any(key != "__error__" for key, _ in self.task.writes):
            self._end(now(), "cached", TaskNotes(restored=self.task.cache_key is None))
        else:
            self._end(now(), "cancelled", None)

    def _end(self, t: int, outcome: TaskOutcome, notes: TaskNotes | None) -> None:
        self.ended = True
        graph = self.call.graph
        targets, values_written = [], 0
        for channel, value in self.task.writes:
            if channel in graph.info.keys or channel == RETURN:
                values_written += 1
            elif channel.startswith(BRANCH):
                targets.append(graph.targets.get(channel) or channel[len(BRANCH) :])
            elif channel == SENDS:
                notes = notes or TaskNotes()
                node = str(getattr(value, "node", value))
                notes.sends[node] = notes.sends.get(node, 0) + 1
                self.sent += 1
            elif channel in graph.joins:
                notes = notes or TaskNotes()
                notes.joins.append(graph.joins[channel])
        if values_written != len(self._writes):
            self.take_writes()
        returned = self.task.input if self.task.name == START else self.returned
        if (
            outcome == "ok"
            and returned is not None
            and (type(returned) is not dict or len(returned) != len(self._writes))
        ):
            notes = self._note_return(returned, notes)
        self.recorder.emit(
            TaskEnded(self.id, t, self.body_end, self.cpu // 1000, self._writes, targets, outcome, notes)
        )
        self.returned = self.awaited = None

    def _note_return(self, returned: Any, notes: TaskNotes | None) -> TaskNotes | None:
        """What the engine has forgotten by now: which targets came from a `goto`, and which keys it ignored."""
        info = self.call.graph.info
        if START not in info.nodes or "__root__" in info.keys or self.task.name not in info.nodes:
            return notes
        gotos: list[str] = []
        updates = []
        for part in returned if isinstance(returned, list | tuple) else [returned]:
            if not isinstance(part, Command):
                updates.append(part)
            elif part.graph != Command.PARENT:
                updates.append(part.update)
                gotos += [
                    go for go in (part.goto if isinstance(part.goto, list | tuple) else [part.goto]) if type(go) is str
                ]
        taken = {key for key, _ in self.task.writes} | self.call.managed_keys
        unknown = [str(key) for update in updates if isinstance(update, dict) for key in update if key not in taken]
        if not gotos and not unknown:
            return notes
        notes = notes or TaskNotes()
        notes.gotos, notes.unknown_keys = gotos, unknown
        return notes
