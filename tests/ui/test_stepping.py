from pathlib import Path

import psutil

from tests.ui.driver import GRAPHS, SMALL, opened


async def test_a_newcomer_picks_a_sample_steps_through_it_and_compares_the_modes():
    async with opened(ready="sample") as user:
        await user.sees("Look for:")
        await user.press("enter", then="paused at the start")
        await user.press("n", then=["paused before step 2", "» fast path", "= caller", "Stayed on the calling thread"])
        await user.press(
            "n", then=["paused before step 3", "→ pool", "all waited for ticket", "add(manual, ticket, wiki)"]
        )
        await user.moves_to("⇒ notes")
        await user.sees("reducer operator.add", "not in finishing order", "→ 2 items", '+ ["manual: section 4"]')
        await user.press("3", then=["state after step 2", "← manual, ticket and wiki"])
        await user.press("space", then="✓ done")

        await user.press("m", then=["[astream()]", "paused at the start"])
        await user.press(
            "1", "n", then=["fast path, but its task hopped", "→ executor", "run_in_executor(plan) ← used"]
        )
        await user.sees("because `plan` is a `def` and the graph was called with astream()")
        await user.press("space", then="✓ done")
        await user.press(
            "c", then=["same path through the same states", "Convert the caller first", "= caller", "→ executor"]
        )
        await user.press("escape", "R", then=["stream()", "astream()", "enter choose"])
        await user.press("home", "enter", then=["run 1 of 2", "= caller"])


async def test_the_graph_runs_only_when_told_and_lanes_grow_while_the_cursor_stays_back():
    async with opened(GRAPHS / "gated.py") as user:
        await user.press("m", then=["[astream()]", "paused at the start"])
        await user.press("r")
        await user.until(lambda: user.feed.phase == "ready")
        assert not Path("called").exists()

        await user.press("space", then="running step 2")
        slow = await user.until(lambda: next((t for t in user.feed.run.steps[-1].tasks if t.start is not None), None))
        await user.moves_to("first")
        lane = lambda: next(line for line in user.lines if "slow" in line and "executor" in line)  # noqa: E731
        before = lane()
        await user.until(lambda: lane() != before)
        assert slow.end is None
        await user.press("5", then=["printed by first", "WARNING shop: logged by first", "{progress: 1}"])

        await user.press("space")
        Path("go").touch()
        await user.sees("paused before step 3")
        assert user.screen.selected.node == "slow"  # a run key takes the cursor back to the run


async def test_the_cursor_keeps_its_place_while_the_run_goes_on():
    async with opened(GRAPHS / "gated.py") as user:
        await user.press("space", then="running step 2")
        await user.moves_to("first")
        Path("go").touch()
        await user.sees("✓ done")
        assert user.screen.selected.node == "first"


async def test_keys_pressed_while_loading_count_and_a_hung_node_leaves_no_process():
    others = set(psutil.Process().children(recursive=True))
    async with opened(GRAPHS / "gated.py", ready="n step") as user:
        await user.press("n", "n", then="running step 2")
        hung = user.feed.session.child
        await user.press("r", then="paused at the start")
        await user.until(lambda: not hung.alive)
        await user.press("space", then="running step 2")
        await user.press("q")
    assert set(psutil.Process().children(recursive=True)) <= others


async def test_a_small_screen_explains_the_lane_and_opens_its_panels_on_keys():
    async with opened("mixed", SMALL, mode="sync") as user:
        await user.sees("stream() will fail on reaching `price` and `reviews`")
        assert "Graph" not in user.text and "1 Task" not in user.text
        await user.press("space", then=["✗ error", "TypeError"])
        await user.press("enter", then=["1 Task", "Could not run"])
        await user.press("escape", "g", then=["Graph", "✓ parse"])
        await user.press("escape", then="[Steps]")
        await user.pilot.resize_terminal(160, 45)
        await user.sees("Graph", "1 Task", "[Steps]")


async def test_a_conflict_shows_every_writer_and_its_finding_leads_to_the_evidence():
    async with opened("conflict") as user:
        await user.press("space", then=["1 error", "conflict:", "no reducer", "not merged"])
        merge = user.screen.selected
        assert len(merge.folds) == 2
        for fold in merge.folds:
            assert any(fold.task.node in line and str(fold.written) in line for line in user.lines)
        await user.press("4", then="write-conflict")
        await user.press("enter", then="[1 Task]")
        assert user.screen.selected in [fold.task for fold in merge.folds]
        assert any("‼" in line and "→ pool" in line for line in user.lines)


async def test_choosing_a_stream_mode_makes_that_call_and_costs_the_fast_path():
    async with opened("streaming") as user:
        await user.press("s", then="Stream modes")
        await user.press("down", "down", "down", "space", "enter", then='stream_mode=["updates", "custom"]')
        await user.press("n", then=["no fast path: stream mode custom adds a waiter", "→ pool"])
