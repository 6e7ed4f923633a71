import asyncio
import io
import json
import operator
import os
import stat
import time
from collections import defaultdict
from typing import Annotated, TypedDict

import pytest
from click.testing import CliRunner
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from stepscope.cli import main
from stepscope.output import perfetto
from tests.support import MODES, ROOT, call, recorded

FIXTURE = ROOT / "tests/fixtures/format-1.jsonl"


class State(TypedDict):
    done: Annotated[list[int], operator.add]


def fanning(node, width):
    builder = StateGraph(State).add_node("work", node)
    return builder.add_conditional_edges(START, lambda state: [Send("work", {"done": []})] * width).compile()


def exported(runs):
    file, progress = io.BytesIO(), []
    perfetto.write(runs, False, file, lambda *numbers: progress.append(numbers))
    events = json.loads(file.getvalue())["traceEvents"]
    assert progress[-1] == (len(of_phase(events, "X")),) * 2
    return events


def of_phase(events, phase):
    return [event for event in events if event["ph"] == phase]


def track_names(events):
    return {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}


def nesting(events):
    """Each slice with the one around it. Fails where two slices of a track overlap without nesting."""
    stacks = defaultdict(list)
    for event in sorted(of_phase(events, "X"), key=lambda event: event["ts"]):
        stack = stacks[event["tid"]]
        while stack and stack[-1]["ts"] + stack[-1]["dur"] <= event["ts"]:
            stack.pop()
        assert not stack or event["ts"] + event["dur"] <= stack[-1]["ts"] + stack[-1]["dur"]
        yield event, stack[-1] if stack else None
        stack.append(event)


def test_concurrent_async_tasks_and_runs_get_their_own_tracks(monkeypatch):
    monkeypatch.setattr(perfetto, "_EVENTS_PER_WRITE", 5)
    everyone = asyncio.Barrier(6)

    async def work(state):
        await asyncio.sleep(await everyone.wait() / 1000)

    async def two_runs():
        await asyncio.gather(*(fanning(work, 3).ainvoke({}) for _ in range(2)))

    events = exported(recorded(lambda: asyncio.run(two_runs()))[1].runs)
    names, slices = track_names(events), list(nesting(events))
    tracks = sorted(names[event["tid"]] for event, around in slices if event["name"] == "work" and not around)
    assert tracks == ["MainThread", *(f"MainThread ({number})" for number in range(2, 7))]
    assert {around["cat"] for event, around in slices if event["cat"] == "step"} == {"run"}


@pytest.mark.parametrize("mode", MODES)
def test_each_hop_is_a_flow_from_its_step_to_its_thread(mode):
    graph = fanning(fanning(lambda state: time.sleep(0.002), 3), 4)
    (run,) = recorded(lambda: call(graph, {}, mode))[1].runs
    events = exported([run])
    names, slices = track_names(events), [event for event, _ in nesting(events)]
    tasks = [task for step in run.steps for task in step.tasks]
    drawn = [(event["ts"], names[event["tid"]].split(" (")[0]) for event in slices if event["cat"] == "task"]
    assert sorted(drawn) == sorted((task.start, task.thread.name) for task in tasks)

    starts = {event["id"]: event for event in of_phase(events, "s")}
    arrivals = [(starts[event["id"]]["ts"], event["ts"]) for event in of_phase(events, "f")]
    assert sorted(arrivals) == sorted((task.scheduled, task.start) for task in tasks if task.hopped)
    steps = {(event["tid"], event["ts"]) for event in slices if event["cat"] == "step"}
    assert len(starts) >= 12
    assert {(event["tid"], event["ts"]) for event in starts.values()} <= steps


def test_the_command_and_its_values(tmp_path):
    command = ["export", str(FIXTURE), "--to", "perfetto"]
    plain = CliRunner().invoke(main, command).stdout
    around = {event["name"]: outer and outer["name"] for event, outer in nesting(json.loads(plain)["traceEvents"])}
    assert around["stock"] == "plan"
    assert CliRunner().invoke(main, [*command, "--values", "-o", str(tmp_path / "run.json")]).stdout == ""
    for value in ("Tea, please", "out of stock"):
        assert (value in plain, value in (tmp_path / "run.json").read_text()) == (False, True)
    assert os.name != "posix" or stat.S_IMODE((tmp_path / "run.json").stat().st_mode) == 0o600
