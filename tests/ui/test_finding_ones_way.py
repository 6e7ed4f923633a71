import json
import stat
import sys
from pathlib import Path

import pytest
from textual.command import CommandPalette

from stepscope.ui.actions import ACTIONS
from tests.ui.driver import GRAPHS, opened


async def test_filtering_following_a_key_and_copying():
    async with opened(GRAPHS / "counter.py") as user:
        await user.press("space", then="✓ done")
        steps = user.screen.steps
        await user.press("slash")
        await user.types("node:FIN", then="filter: node:FIN")
        assert [getattr(steps.rows[at], "node", "step") for at in range(steps.count)] == ["step", "finish"]
        await user.press("slash")
        await user.types("no such text", then="nothing matches")
        await user.press("escape", then="time within its step")

        await user.moves_to("⇒ seen")
        await user.press("f", then=["filter: key:seen", "← count  [0, 1, 2]", "← count  [0, 1, 2, 3, 4, 5]"])
        await user.press("end", "y", then="Copied")
        assert json.loads(user.app.clipboard) == [0, 1, 2, 3, 4, 5]


@pytest.mark.skipif(sys.platform == "win32", reason="the editor is a shell script")
async def test_the_source_opens_in_the_editor_at_the_nodes_line(monkeypatch):
    editor = Path("my editor").absolute()
    editor.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > opened\n')
    editor.chmod(editor.stat().st_mode | stat.S_IXUSR)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"'{editor}'")
    async with opened(GRAPHS / "counter.py") as user:
        await user.press("n", then="paused before step 2")
        await user.press("v")
        line, file = (await user.until(lambda: Path("opened").exists() and Path("opened").read_text())).splitlines()
    assert Path(file).read_text().splitlines()[int(line) - 1] == "def prepare(state):"


async def test_the_graph_and_the_lanes_select_each_other_and_subgraphs_open_in_place():
    async with opened("subgraph") as user:
        await user.press("n", then=["✓ write+", "▸ layout"])
        await user.moves_to("illustrate ")
        await user.sees("┃✓ illustrate")
        await user.clicks("✓ write+")
        await user.until(lambda: user.screen.selected.node == "write")
        await user.press("enter", then=["✓ sketch", "✓ expand"])
        await user.press("down")
        await user.until(lambda: user.screen.selected.node == "sketch")
        await user.press("b", then="Breakpoint on sketch")


async def test_a_loop_shows_its_visits_and_sixty_nodes_keep_the_active_one_in_view():
    Path("long.py").write_text(
        (GRAPHS / "counter.py").read_text()
        + "\nchain = StateGraph(State).add_sequence([(f'stage{i}', lambda s: {}) for i in range(60)])"
        + "\nlong = chain.add_edge(START, 'stage0').compile()\n"
    )
    async with opened("long.py") as user:
        await user.press("space", then=["✓ done", "×6"])
    async with opened("long.py:long", breakpoints=["stage50"]) as user:
        await user.press("space", then=["✓ stage49", "▸ stage50"])


async def test_the_threads_view_shows_waves_zooms_and_moves_between_tasks():
    async with opened("waves") as user:
        await user.press("space", then="✓ done")
        await user.press("t", then=["[Threads]", "whole run"])
        threads, fanned = user.screen.threads, max(user.feed.run.steps, key=lambda step: len(step.tasks))
        pool = [track for track in threads.tracks if track.stretches[0].work in fanned.tasks]
        assert {track.thread for track in pool} == {task.thread for task in fanned.tasks}
        assert sum(len(track.stretches) for track in pool) == len(fanned.tasks)

        await user.clicks("→" + fanned.tasks[0].node[:3])
        track = threads.tracks[threads.cursor]
        await user.until(lambda: user.screen.selected is track.stretches[0].work)
        await user.press("right")
        await user.until(lambda: user.screen.selected is track.stretches[1].work)
        await user.press("plus", "plus", then="zoomed")
        start = threads.window[0]
        await user.press("L")
        assert threads.window[0] > start
        await user.press("0", then="whole run")

        await user.press("t", then=["[Time]", "queueing", "▼total"])
        await user.clicks("calls")
        await user.sees("▼calls")
        assert user.screen.time.stats[0].calls == len(fanned.tasks)


async def test_a_blocked_loop_shows_in_the_lanes_and_the_threads():
    async with opened("blocking", mode="async") as user:
        await user.press("space", then=["✓ done", "╳╳╳╳"])
        await user.press("t", then=["loop task 1", "╳╳╳╳"])


async def test_a_wide_send_folds_into_one_lane_that_opens():
    Path("wide.py").write_text(
        (GRAPHS / "counter.py").read_text()
        + "\nfrom langgraph.types import Send"
        + "\nfan = StateGraph(State).add_node('each', lambda s: {'seen': [s['n']]})"
        + "\nfan.add_conditional_edges(START, lambda s: [Send('each', {'n': n}) for n in range(700)])"
        + "\ngraph = fan.compile()\n"
    )
    async with opened("wide.py") as user:
        await user.press("space", then=["✓ done", "×700", "add(700 writes)"])
        folded = user.screen.steps.count
        await user.moves_to("×700")
        await user.press("enter", "down", "down", then=["Send payload", "n  1"])
        assert user.screen.steps.count == folded + 700


async def test_every_action_is_in_the_help_and_the_palette_and_the_footer_follows_the_moment():
    async with opened("line", size=(160, 90)) as user:
        assert "n step" in user.lines[-1] and "w save" not in user.lines[-1]
        await user.press("question_mark", then=[action.help for action in ACTIONS.values() if action.keys])
        await user.press("escape", "ctrl+p")
        await user.until(lambda: isinstance(user.app.screen, CommandPalette))
        await user.press(*"super-step", then="key: n")
        await user.press("enter", then="paused before step 2")
        await user.clicks("space run", last=True)
        await user.sees("✓ done")
        await user.until(lambda: "n step" not in user.lines[-1] and "w save" in user.lines[-1])
        await user.clicks("3 State")
        await user.sees("[3 State]")
        await user.clicks("Threads")
        await user.sees("[Threads]")
