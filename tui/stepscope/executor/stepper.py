"""Decide before which steps the engine pauses."""

import threading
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
        self._lock = threading.Lock()
        self._breakpoints = SetBreakpoints([], False)
        self._pauses: list[_Pause] = []
        self.reset()

    def reset(self) -> None:
        """Ready for a new call of the graph."""
        self._stride: Stride = "over"
        self._stepped: list[Lineage] = []  # the calls that the last stride began in
        self._presses_ahead = 0
        self._put_off: str | None = None
        self._cancelling = False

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
            reason, self._put_off = self._put_off or reason, None
            if not reason:
                return None
            self._pauses.append(pause := _Pause(reason, lineage))
            return reason, pause.future

    def advance(self, stride: Stride) -> None:
        with self._lock:
            released = [pause for pause in self._pauses if stride != "as-before" or pause.reason == INSPECTION]
            if stride == "pause":
                released, self._presses_ahead = [], 0
            elif stride == "run":
                self._presses_ahead = 0
            elif stride != "as-before" and released:
                self._stepped = [pause.lineage for pause in released]
            elif stride != "as-before" and self._stride != "run":
                self._presses_ahead += 1
            if stride != "as-before":
                self._stride = stride
            self._release(released, None)

    def cancel(self) -> None:
        with self._lock:
            self._cancelling = True
            self._release(self._pauses[:], Cancelled())

    def _release(self, pauses: list[_Pause], error: BaseException | None) -> None:
        for pause in pauses:
            self._pauses.remove(pause)
            with suppress(InvalidStateError):  # a failing sibling may have cancelled the task that waited
                pause.future.set_exception(error) if error else pause.future.set_result(None)

    def _reason(self, nodes: list[str], lineage: Lineage) -> str | None:
        hit = next((node for node in self._breakpoints.nodes if node in nodes), None)
        if self._stride_ends_at(lineage):
            if not self._presses_ahead:
                return f"breakpoint on `{hit}`" if hit else "step"
            self._presses_ahead -= 1
        elif hit:
            self._presses_ahead = 0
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
