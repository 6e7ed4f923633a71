"""Whatever is pressed, clicked or resized, at whatever moment, the app goes on."""

import random

import pytest
from textual import events

from stepscope.ui.actions import ACTIONS
from tests.support import ROOT
from tests.ui.driver import GRAPHS, opened

LEAVING = {"quit", "open", "source", "restart", "mode", "streams"}
KEYS = [action.keys.partition(",")[0] for action in ACTIONS.values() if action.keys and action.name not in LEAVING]
MOVES = ["up", "down", "left", "right", "enter", "escape", "escape", "tab", "end", "home", "pagedown", "n", "t"]


async def mash(user, chance, presses, keys):
    for _ in range(presses):
        width, height = user.app.size
        if (roll := chance.random()) < 0.02:
            await user.pilot.resize_terminal(*chance.choice([(80, 24), (160, 45), (121, 33), (30, 8)]))
        elif roll < 0.12:
            await user.pilot.click(offset=(chance.randrange(width), chance.randrange(height - 1)))
        else:
            user.app.post_message(events.Key(chance.choice(keys), None))
            await user.pilot.pause(0)
        assert user.app.is_running


@pytest.mark.parametrize(
    "target",
    ["subgraph", "approval", GRAPHS / "awkward.py", ROOT / "tests/fixtures/format-1.jsonl"],
    ids=lambda t: getattr(t, "name", t),
)
async def test_random_use(target):
    async with opened(target, ready="? help") as user:
        await user.until(lambda: user.feed.phase != "loading")
        await mash(user, random.Random(0), 150, KEYS + MOVES * 3)
