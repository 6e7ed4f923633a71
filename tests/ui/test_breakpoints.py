from pathlib import Path

from tests.ui.driver import GRAPHS, opened


async def test_breaking_on_a_node_a_key_and_a_condition():
    async with opened(GRAPHS / "counter.py", breakpoints=["count"]) as user:
        await user.press("space", then=["paused before step 2", "breakpoint on `count`"])
        await user.moves_to(" count ")
        await user.press("b", then="No breakpoint on count")

        await user.press("B")
        await user.chooses("when half changes")
        await user.press("space", then=["paused before step 5", "`half` changed"])

        await user.press("B")
        await user.chooses("on a condition")
        await user.types("len(seen) >", then="Not a Python expression")
        await user.types("len(sen) > 0", then="no key `sen`")
        await user.types("len([each for each in seen]) >= 5 and state['n'] > 0")
        await user.sees_no("Break when")
        await user.press("space", then=["paused before step 7", "became true"])
        await user.press("space", then="✓ done")
        assert user.feed.run.root.output["seen"] == [0, 1, 2, 3, 4, 5]


async def test_breaking_on_a_finding():
    Path("typo.py").write_text(
        (GRAPHS / "counter.py").read_text().replace('{"password": "c', '{"pasword": 1, "password": "c')
    )
    async with opened("typo.py") as user:
        await user.press("B")
        await user.chooses("on a new finding")
        await user.press("space", then=["paused before step 2", "finding unknown-key"])


async def test_stepping_into_over_and_out_of_a_subgraph():
    async with opened("subgraph") as user:
        await user.press("i", then="paused before step 1 of write")
        await user.until(
            lambda: any(task.node == "illustrate" and task.end for task in user.feed.run.root.steps[1].tasks)
        )
        await user.press("n", then="paused before step 2 of write")
        await user.press("u", then=["paused before step 2 ", "beside a pause"])
        await user.moves_to("write ")
        await user.sees("⇒ outline")
        await user.press("left")
        await user.sees_no("⇒ outline")
        await user.press("right", then="⇒ outline")


async def test_time_paused_in_parallel_subgraphs_is_in_no_tasks_time():
    async with opened(GRAPHS / "siblings.py", breakpoints=["second"]) as user:
        await user.press("space")
        await user.until(lambda: user.feed.run and len(user.feed.run.paused) == 3)
        run, since = user.feed.run, user.feed.run.process.now
        await user.until(lambda: run.process.now - since > 1_000_000)
        await user.press("space", then="✓ done")
        paused = sum(end - start for start, end, _ in run.pauses)
        assert all(task.duration < paused / 2 for task in run.root.steps[1].tasks)


async def test_forking_edits_the_real_state_and_reruns_nothing_earlier():
    async with opened(GRAPHS / "counter.py") as user:
        await user.press("space", then="✓ done")
        await user.press("F", then="needs a checkpointer")
        await user.press("enter", then=["checkpointer: in memory", "paused at the start"])
        await user.press("space", then="✓ done")
        original = user.feed.run

        await user.moves_to("step 4")
        await user.press("F", then=["state before step 4", '"password": "[masked]"'])
        await user.types(lambda text: text.replace('"n": 2', '"n": "many"'), then=["valid integer", '"n": "many"'])
        await user.types(
            lambda text: text.replace('"many"', "5").replace("[masked]", "[masked]!"), then="masked or cut"
        )
        await user.types(
            lambda text: text.replace("[masked]!", "[masked]").replace("    1\n", "    100\n"), then="paused before"
        )
        await user.press("space", then="✓ done")

        assert user.feed.run.root.output == {"n": 6, "seen": [0, 100, 5], "half": True, "password": "[masked]"}
        assert Path("prepared").read_text() == "xx"
        assert original in user.feed.runs and original.root.output["seen"] == [0, 1, 2, 3, 4, 5]
        await user.press("c", then=["The runs part at step 4", "`n` is 3 in the first and 6 in the second"])
