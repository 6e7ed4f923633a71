"""Look at the event loops from outside, to find the line that holds one and the holders that no wrapper sees."""

import asyncio
import gc
import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING, Any

from stepscope.events.schema import LoopHeld
from stepscope.probe.context import CURRENT_TASK, guarded, now
from stepscope.probe.frames import place_in

if TYPE_CHECKING:
    from stepscope.probe.task import TaskWatch

HELD_MICROSECONDS = 10_000  # a shorter hold is not worth an event


@dataclass(slots=True)
class _Stall:
    """A task of asyncio's that was found at the same line, sample after sample, while its loop did not turn."""

    holder: int
    owner: "TaskWatch"
    where: str | None
    first: int
    last: int
    turned: bool = False

    def note_turn(self) -> None:
        self.turned = True


class WatchedLoop:
    __slots__ = ("calls", "holder", "loop", "stall", "thread", "where")

    def __init__(self, loop: asyncio.AbstractEventLoop, thread: int) -> None:
        self.loop = loop
        self.thread = thread
        self.calls = 0
        self.holder: TaskWatch | None = None  # set while a node's own coroutine runs
        self.where: str | None = None
        self.stall: _Stall | None = None

    def end_stall(self) -> None:
        stall, self.stall = self.stall, None
        if stall and stall.last - stall.first >= HELD_MICROSECONDS:
            stall.owner.recorder.emit(LoopHeld(stall.owner.id, stall.first, stall.last, None, stall.where))


class Sampler:
    def __init__(self, on_busy: Callable[[], None]) -> None:
        self._loops: dict[asyncio.AbstractEventLoop, WatchedLoop] = {}
        self._on_busy = on_busy

    @property
    def busy(self) -> bool:
        return bool(self._loops)

    def watch(self, loop: asyncio.AbstractEventLoop, thread: int) -> WatchedLoop:
        watched = self._loops.get(loop)
        if watched is None:
            watched = self._loops[loop] = WatchedLoop(loop, thread)
            self._on_busy()
        watched.calls += 1
        return watched

    def release(self, watched: WatchedLoop) -> None:
        watched.calls -= 1
        if not watched.calls:
            self._loops.pop(watched.loop, None)

    @guarded
    def sample(self) -> None:
        for watched in list(self._loops.values()):
            if watched.holder:
                watched.where = _place(watched) or watched.where
                watched.end_stall()
            else:
                _sample_child(watched)


def _place(watched: WatchedLoop) -> str | None:
    return place_in(_frame_of(watched.thread))


def _frame_of(thread: int) -> FrameType | None:
    if sys.version_info >= (3, 12) or not gc.isenabled():
        return sys._current_frames().get(thread)
    # Python 3.11 may collect garbage while it holds the lock on its threads, and deadlock (CPython's gh-106883).
    # `map` makes the three calls with no bytecode between them, so no other thread finds the collector off.
    calls: tuple[Callable[[], Any], ...] = (gc.disable, sys._current_frames, gc.enable)
    frames: dict[int, FrameType] = list(map(operator.call, calls))[1]
    return frames.get(thread)


def _sample_child(watched: WatchedLoop) -> None:
    """The children of `gather` and of task groups run outside their node's coroutine."""
    running = asyncio.current_task(watched.loop)
    owner = _owner(running)
    where = _place(watched) if owner else None
    stall = watched.stall
    if stall and not stall.turned and stall.holder == id(running) and stall.where == where:
        stall.last = now()
        return
    watched.end_stall()
    if owner and where:
        watched.stall = stall = _Stall(id(running), owner, where, now(), now())
        # A busy task that awaits all the time is also found at one line again and again.
        with suppress(RuntimeError):  # the loop has closed
            watched.loop.call_soon_threadsafe(stall.note_turn)


def _owner(running: Any) -> "TaskWatch | None":
    """Whoever waits for an asyncio task left a callback on it, and with the callback its context."""
    for _, context in getattr(running, "_callbacks", None) or ():
        if owner := context.get(CURRENT_TASK):
            return owner  # type: ignore[no-any-return]
    return None
