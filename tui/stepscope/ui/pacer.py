"""Decide when to take in news and redraw: at once after a quiet spell, at a steady rate in a flood, never when idle."""

import asyncio
import time
from collections.abc import Callable

from stepscope.control.feed import FRAME_SECONDS

FOLDING_SECONDS = 0.006  # at a stretch, so that a key never waits long


class Pacer:
    def __init__(self, pump: Callable[[float], float | None], redraw: Callable[[], bool]) -> None:
        """`pump` says how soon it wants to be called again; `redraw` says whether it has more to take in."""
        self._pump, self._redraw = pump, redraw
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._signalled = False

    def wake(self) -> None:
        """Safe on any thread."""
        if not self._signalled and not self._loop.is_closed():
            self._signalled = True
            self._loop.call_soon_threadsafe(self._news.set)

    async def run(self) -> None:
        next_frame = 0.0
        while True:
            self._signalled = False
            self._news.clear()
            again = self._pump(FOLDING_SECONDS)
            now = time.perf_counter()
            if now >= next_frame:
                next_frame = now + FRAME_SECONDS
                again = 0 if self._redraw() else again
            elif again != 0:
                again = next_frame - now
            if again == 0:
                await asyncio.sleep(0.001)  # a bare yield would let only one hop of a key's way through
                continue
            try:
                await asyncio.wait_for(self._news.wait(), again)
            except TimeoutError:
                continue
