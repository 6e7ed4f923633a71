"""The screens as pictures. They are drawn from kept traces, so that every time in them is fixed."""

from pathlib import Path

import pytest

from stepscope.ui.app import Stepscope
from tests.ui.driver import LARGE, SMALL, User

TRACES = Path(__file__).parent / "traces"
# The trace, what shows that it is loaded, and then each key with what shows that it has been obeyed.
SCENES = {
    "picker": (None, "Look for", []),
    "paused": ("research", "✓ done", [("r", "before step 1"), ("n", "before step 2"), ("n", "before step 3")]),
    "merge": ("research", "✓ done", [("up", ""), ("up", "operator.add"), ("enter", "→ 3 items")]),
    "threads": ("research", "✓ done", [("t", "→ticket")]),
    "time": ("research", "✓ done", [("t", "→ticket"), ("t", "▼total")]),
    "compare": ("research", "✓ done", [("c", "second · astream()")]),
    "conflict-light": ("conflict", "1 error", [("d", ""), ("4", "write-conflict")]),
    "agent": ("agent", "✓ done", [("3", "state after step 3")]),
}


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x45"])
@pytest.mark.parametrize("scene", SCENES)
def test_look(snap_compare, scene, size):
    trace, loaded, keys = SCENES[scene]

    async def play(pilot):
        user = User(pilot)
        await user.sees(loaded)
        if trace and size == LARGE:
            await user.sees("✓ start")
        for key, shown in keys:
            await user.press(key, then=shown)
        await user.at_rest()

    assert snap_compare(Stepscope(trace and TRACES / f"{trace}.jsonl"), terminal_size=size, run_before=play)


async def test_without_colour_the_cursor_the_mode_and_the_placements_still_show(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with Stepscope(TRACES / "research.jsonl").run_test(size=SMALL) as pilot:
        user = User(pilot)
        await user.sees("✓ done", "▌", "= caller", "→ pool", "» fast path", "[Steps]")
        colours = {segment.style.color for strip in user.app.screen._compositor.render_strips() for segment in strip}
        assert all(len(set(colour.get_truecolor())) == 1 for colour in colours if colour)
