"""Drive the real app, with its real child process, by keys; and read its screen as text."""

import asyncio
import time
from contextlib import asynccontextmanager
from pathlib import Path

from textual.widgets import TextArea

from stepscope.control.launch import RunOptions
from stepscope.control.targets import resolve
from stepscope.ui.app import Stepscope

GRAPHS = Path(__file__).parent / "graphs"
LARGE, SMALL = (160, 45), (80, 24)


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return next(screen for screen in reversed(self.app.screen_stack) if hasattr(screen, "feed"))

    @property
    def feed(self):
        return self.screen.feed

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    async def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert self.app.is_running, "the app has ended"
            assert time.monotonic() < deadline, f"waited in vain; the screen shows:\n{self.text}"
            await asyncio.sleep(0.02)
        return result

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def sees_no(self, text):
        await self.until(lambda: text not in self.text)

    async def at_rest(self):
        """Until the run screen, if there is one, has drawn all that it knows."""
        screens = [screen for screen in self.app.screen_stack if hasattr(screen, "feed")]
        for _ in range(2):  # drawing may move the cursor, which is then drawn
            await self.pilot.pause()
            for screen in screens:
                screen.wake()
            await self.until(lambda: all(screen.up_to_date for screen in screens))

    async def press(self, *keys, then=()):
        await self.pilot.press(*keys)
        await self.sees(*([then] if isinstance(then, str) else then))

    async def types(self, text, then=()):
        """Into the open editor, in place of what it holds."""
        area = await self.until(lambda: next(iter(self.app.screen.query(TextArea)), None))
        area.text = text(area.text) if callable(text) else text
        await self.press("ctrl+s", then=then)

    async def chooses(self, label):
        await self.sees("enter ", "esc cancel")
        index = next(at for at, choice in enumerate(self.app.screen.choices) if label in choice.label)
        await self.press("home", *["down"] * index, "enter")

    async def clicks(self, text, last=False):
        await self.sees(text)
        rows = [y for y, line in enumerate(self.lines) if text in line]
        y = rows[-1 if last else 0]
        await self.pilot.click(offset=(self.lines[y].index(text) + 1, y))

    async def moves_to(self, text):
        """Down the lanes, to the first row that has the text."""
        steps = self.screen.steps
        index = next(at for at in range(steps.count) if text in steps.line(at, 150).text)
        await self.press("home", *["down"] * index)


@asynccontextmanager
async def opened(target=None, size=LARGE, breakpoints=(), ready="paused at the start", **options):
    app = Stepscope(resolve(str(target)) if target else None, RunOptions(**options), breakpoints)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.sees(ready)
        yield user
