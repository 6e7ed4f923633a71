import runpy
import subprocess
import sys
from pathlib import Path

import stepscope
from tests.ui.driver import GRAPHS, opened


async def test_a_saved_run_is_offered_by_the_picker_and_replays_with_the_same_keys():
    async with opened("subgraph") as user:
        await user.press("space", then="✓ done")
        Path("taken.jsonl").write_text("mine")
        await user.press("w")
        await user.types("taken.jsonl", then="exists already")
        await user.types("run 1.jsonl", then="Saved")
        assert Path("taken.jsonl").read_text() == "mine"
        live = [user.screen.steps.line(at, 100).text for at in range(user.screen.steps.count)]

        await user.press("o", then="run 1.jsonl")
        await user.press("end", "enter", then=["✓ done", "r rewind"])
        assert [user.screen.steps.line(at, 100).text for at in range(user.screen.steps.count)] == live

        await user.press("r", then="paused before step 1 ")
        await user.press("i", then="paused before step 1 of write")
        await user.press("n", then="paused before step 2 of write")
        await user.press("u", then=["paused before step 2 ", "next: layout"])
        await user.press("space", then="✓ done")


async def test_a_trace_is_followed_while_it_is_written_and_shows_what_was_in_flight_after_a_kill():
    script = f"import runpy, stepscope; g = runpy.run_path({str(GRAPHS / 'gated.py')!r})['graph']\n"
    script += "with stepscope.record('traces'): g.invoke({'done': []})"
    Path("traces").mkdir()
    program = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        async with opened("traces", ready="running step 2") as user:
            program.kill()
            await user.sees("… cut", "In flight: `slow`")
    finally:
        program.kill()
        program.wait()


async def test_the_runs_of_a_trace_are_listed_and_a_damaged_line_is_named():
    graph = runpy.run_path(str(GRAPHS / "counter.py"))["graph"]
    with stepscope.record("two.jsonl"):
        graph.invoke({"n": 5})
        graph.invoke({"n": 4})
    with Path("two.jsonl").open("a") as file:
        file.write("not json\n")
    lines = Path("two.jsonl").read_text().count("\n")
    async with opened("two.jsonl", ready="run 1 of 2") as user:
        await user.sees(f"line {lines}")
        await user.press("R", "down", "enter", then=["run 2 of 2", "seen: [4, 5]"])
        await user.press("c", then="`n` is 5 in the first and 4 in the second")


async def test_a_foreign_file_is_explained():
    Path("other.jsonl").write_text('{"name": "not a trace"}\n')
    async with opened("other.jsonl", ready="cannot be read as a trace") as user:
        await user.press("n", "space", "r", "t", "c", then="line 1")
