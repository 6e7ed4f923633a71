"""Decide when to take in news and redraw: at once after a quiet spell, at a steady rate in a flood, never when idle."""

import asyncio
import time
from collections.abc import Callable

FOLDING_SECONDS = 0.005  # at a stretch, so that a key never waits long
GAP_SECONDS = 1 / 60  # the least between two redraws
FLOOD_GAP_SECONDS = 1 / 15
FLOOD = 8  # times that news had to wait for a redraw, with no lull between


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
        drawn, held_back, at_last_draw = 0.0, 0, 0
        while True:
            self._signalled = False
            self._news.clear()
            again = self._pump(FOLDING_SECONDS)
            now = time.perf_counter()
            due = drawn + (FLOOD_GAP_SECONDS if held_back >= FLOOD else GAP_SECONDS)
            if now >= due:
                held_back = held_back if held_back > at_last_draw else 0
                drawn, at_last_draw = now, held_back
                if self._redraw():
                    again, drawn = 0, 0.0  # its own backlog, such as a search, is worked off without waiting
            else:
                held_back += 1
                again = 0 if again == 0 else due - now
            if again == 0:
                await asyncio.sleep(0.001)  # a bare yield would let only one hop of a key's way through
                continue
            try:
                await asyncio.wait_for(self._news.wait(), again)
            except TimeoutError:
                continue
