"""Play one run of a trace at the pace that it happened, holding its events where a live run would pause."""

import time
from collections import deque

from stepscope.control.feed import Feed
from stepscope.events.commands import Stride
from stepscope.events.schema import Batch, CallStarted, Event, Paused, Resumed, StepStarted
from stepscope.model import Call, Run, Step, Trace


class Player:
    def __init__(self, process: str, call: int) -> None:
        self.backlog: deque[Event] = deque()
        self.run: Run | None = None
        self.paused: StepStarted | None = None
        self.stride: Stride = "pause"
        self.finished = False
        self._process, self._call = process, call
        self._in_process = False
        self._strides: deque[Stride] = deque()
        self._from: Call | None = None
        self._position = 0  # on the process's clock
        self._since: float | None = None  # when playing began from that position

    def again(self) -> "Player":
        return Player(self._process, self._call)

    def clock(self) -> int:
        return self._position + (0 if self._since is None else int((time.perf_counter() - self._since) * 1e6))

    def advance(self, stride: Stride, trace: Trace) -> None:
        if self.paused and self.run and stride != "pause":
            self._from = self.run.paused[-1].call
            trace.apply([Resumed(self.paused.id, self.paused.t)])
            self.paused, self.stride, self._since = None, stride, time.perf_counter()
        elif self._from and (stride in ("run", "pause") or self.stride == "run"):
            self.stride = stride
        elif stride != "pause":
            self._strides.append(stride)

    def play(self, replay: Feed, deadline: float) -> bool:
        """False if it has to wait, for time to pass or for the user."""
        trace = replay.trace
        while self.backlog and not self.paused and time.perf_counter() < deadline:
            event = self.backlog[0]
            if type(event) is Batch:
                self._in_process = event.process == self._process
            elif self.run and self._in_process and (t := getattr(event, "t", 0)) > self.clock():
                # A key that was pressed ahead, and a pause in the recorded run, are not waited out.
                if self._since is not None and not self._strides and type(event) is not Resumed:
                    return False
                self._position, self._since = t, self._since and time.perf_counter()
            trace.apply([self.backlog.popleft()])
            if self._in_process:
                self._after(event, replay)
        return not self.paused

    def _after(self, event: Event, replay: Feed) -> None:
        if type(event) is CallStarted and event.id == self._call:
            self.run, self._position = replay.trace.runs[-1], event.t
            self.run.process.clock, self.run.process.gone = self.clock, False
        elif self.run and self.run.root.outcome:
            self.finish(replay.trace)
        elif self.run and type(event) is StepStarted:
            step = self.run.process.parts.get(event.id)
            if step and step.call.run is self.run and not step.is_input and (reason := self._reason(step, replay)):
                replay.pause_reasons[step] = reason
                replay.trace.apply([Paused(event.id, event.t, reason)])
                self.paused, self._position, self._since = event, event.t, None
                if self._strides:
                    self.advance(self._strides.popleft(), replay.trace)

    def _reason(self, step: Step, replay: Feed) -> str | None:
        breakpoints = replay.breakpoints
        if hit := breakpoints.hit(step, replay.findings(step.call.run)):
            return hit
        if node := next((task.node for task in step.tasks if task.node in breakpoints.nodes), None):
            return f"breakpoint on `{node}`"
        if self.stride in ("pause", "into") or (self.stride != "run" and step.call.parent is None):
            return "step"
        call = self._from if self.stride == "over" else self._enclosing(self._from) if self.stride == "out" else None
        while call and call is not step.call:
            call = self._enclosing(call)
        return "step" if call else None

    @staticmethod
    def _enclosing(call: Call | None) -> Call | None:
        return call.parent.step.call if call and call.parent else None

    def finish(self, trace: Trace) -> None:
        self.finished = True
        if self.run:
            self.run.process.clock = None
        trace.apply(self.backlog)
        self.backlog.clear()
