"""Decide before which steps the engine pauses."""

import threading
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from stepscope.events.commands import INSPECTION, SetBreakpoints, Stride

Lineage = tuple[int, ...]


class Cancelled(BaseException):
    """Unwinds a paused run. Not an Exception, so that no retry policy or error handler takes it."""


@dataclass
class _Pause:
    reason: str
    lineage: Lineage
    future: Future[None] = field(default_factory=Future)


class Stepper:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._breakpoints = SetBreakpoints([], False)
        self._pauses: list[_Pause] = []
        self._stride: Stride = "pause"
        self._stepped: list[Lineage] = []  # the calls that the stride began in
        self._presses_ahead: deque[Stride] = deque()
        self._put_off: str | None = None
        self._cancelling = False

    def begin(self, stride: Stride) -> None:
        """A new call of the graph. Presses that came too late for the last one are forgotten."""
        with self._lock:
            if stride == "as-before":
                stride = "run" if self._stride == "run" else "pause"
            self._stride, self._stepped, self._put_off, self._cancelling = "pause", [], None, False
            self._presses_ahead.clear()
            self._pauses.clear()
            self.advance(stride)

    def set_breakpoints(self, breakpoints: SetBreakpoints) -> None:
        self._breakpoints = breakpoints

    def arrive(self, nodes: list[str], lineage: Lineage, hazard: str | None) -> tuple[str, Future[None]] | None:
        with self._lock:
            if self._cancelling:
                pause = _Pause("cancelled", lineage)
                pause.future.set_exception(Cancelled())
                return pause.reason, pause.future
            reason = self._reason(nodes, lineage)
            if hazard:
                if reason and reason != INSPECTION and not self._put_off:
                    self._put_off = f"{reason}, put off until here because {hazard}"
                return None
            if self._put_off:
                reason, self._put_off = self._put_off, None
                self._presses_ahead.clear()
            if not reason:
                return None
            self._pauses.append(pause := _Pause(reason, lineage))
            return reason, pause.future

    def advance(self, stride: Stride) -> None:
        with self._lock:
            # A failing sibling cancels a task that waits, and its pause must not swallow a press.
            self._pauses = [pause for pause in self._pauses if not pause.future.done()]
            if stride == "as-before":
                self._release([pause for pause in self._pauses if pause.reason == INSPECTION])
            elif stride == "pause":
                self._stride = stride
                self._presses_ahead.clear()
            elif stride == "run" or self._pauses:
                self._stride, self._stepped = stride, [pause.lineage for pause in self._pauses]
                # Presses are left over if the viewer stopped at an inspection, and must not run steps unasked.
                self._presses_ahead.clear()
                self._release(self._pauses[:])
            elif self._stride == "run":
                self._stride, self._stepped = stride, []
            else:
                self._presses_ahead.append(stride)

    def cancel(self) -> None:
        with self._lock:
            self._cancelling = True
            self._release(self._pauses[:], Cancelled())

    def _release(self, pauses: list[_Pause], error: BaseException | None = None) -> None:
        for pause in pauses:
            self._pauses.remove(pause)
            with suppress(InvalidStateError):
                pause.future.set_exception(error) if error else pause.future.set_result(None)

    def _reason(self, nodes: list[str], lineage: Lineage) -> str | None:
        hit = next((node for node in self._breakpoints.nodes if node in nodes), None)
        if self._stride_ends_at(lineage):
            if not self._presses_ahead:
                return f"breakpoint on `{hit}`" if hit else "step"
            self._stride = self._presses_ahead.popleft()
            beside = [each for each in self._stepped if each[-1] not in lineage and lineage[-1] not in each]
            self._stepped = [*beside, lineage]
        elif hit:
            self._presses_ahead.clear()
            return f"breakpoint on `{hit}`"
        return INSPECTION if self._breakpoints.inspect_every_step else None

    def _stride_ends_at(self, lineage: Lineage) -> bool:
        if self._stride == "run":
            return False
        if self._stride == "pause" or len(lineage) == 1:
            return True
        call = lineage[-1]
        if self._stride == "into":
            return not self._stepped or any(call in each or each[-1] in lineage for each in self._stepped)
        return any(call in (each[:-1] if self._stride == "out" else each) for each in self._stepped)
