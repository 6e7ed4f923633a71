"""Random graphs whose nodes and reducer keep their own logs, which the JSON report must agree with."""

import asyncio
import threading
from collections import Counter
from typing import Annotated, TypedDict

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from stepscope.output.json_report import as_json, json_report
from tests.probe.graphs import chunks_of
from tests.support import MODES, call, recorded

NAMES = ["a", "b", "B", "n10", "n9", "z"]  # string order is neither numeric nor blind to case
LOOPS_UNTIL_STEP = 5


@st.composite
def designs(draw):
    names = draw(st.permutations(NAMES))[: draw(st.integers(2, len(NAMES)))]
    has_async = draw(st.booleans())
    nodes = []
    for at, name in enumerate(names):
        earlier = st.sampled_from([START, *names[:at]])
        later = st.sampled_from(names[at + 1 :] or [END])
        exits = [st.just(("none", None)), st.tuples(st.just("loop"), st.sampled_from(names[: at + 1]))]
        exits += [st.tuples(st.just(kind), later) for kind in ("goto", "send") if names[at + 1 :]]
        node = {
            "name": name,
            "async": has_async and draw(st.booleans()),
            "sources": draw(st.lists(earlier, min_size=1, max_size=3, unique=True)),
            "joins": draw(st.booleans()),
            "exit": draw(st.one_of(exits)),
            "width": draw(st.integers(0, 3)),
            "writes": draw(st.sampled_from([("trail",), ("trail",), ("trail", "last"), ()])),
        }
        nodes.append(node)
    return nodes


class Program:
    def __init__(self, design):
        self.bodies = []  # step, node, thread, placement
        self.reduced = []  # before, write, after

        def extend(before, write):
            self.reduced.append((before, write, before + write))
            return before + write

        class State(TypedDict, total=False):
            trail: Annotated[list, extend]
            last: str

        builder = StateGraph(State)
        for node in design:
            builder.add_node(node["name"], self.body(node))
        for node in design:
            self.wire(builder, node)
        self.graph = builder.compile()

    def body(self, node):
        def work(state, config):
            step, thread = config["metadata"]["langgraph_step"], threading.current_thread().name
            places = {"Main": "loop" if node["async"] else "caller", "Thre": "pool", "asyn": "executor"}
            self.bodies.append((step, node["name"], thread, places[thread[:4]]))
            values = {"trail": [f"{node['name']} {step} {state.get('part')}"], "last": node["name"]}
            update = {key: values[key] for key in node["writes"]}
            return Command(update=update, goto=node["exit"][1]) if node["exit"][0] == "goto" else update

        async def awaiting_work(state, config):
            for _ in range(node["width"]):
                await asyncio.sleep(0)
            return work(state, config)

        return awaiting_work if node["async"] else work

    def wire(self, builder, node):
        name, sources, (kind, target) = node["name"], node["sources"], node["exit"]
        for source in [sources] if node["joins"] and START not in sources else sources:
            builder.add_edge(source, name)

        def loop(state, config):
            return target if config["metadata"]["langgraph_step"] < LOOPS_UNTIL_STEP else END

        def send(state):
            return [Send(target, {"part": part}) for part in reversed(range(node["width"]))]

        if kind in ("loop", "send"):
            builder.add_conditional_edges(name, loop if kind == "loop" else send)


def outcome(result):
    return (type(result).__name__, str(result)) if isinstance(result, Exception) else result


def check(design, mode):
    plain, watched = Program(design), Program(design)
    expected = call(plain.graph, {"trail": ["input"]}, mode)
    result, trace = recorded(lambda: call(watched.graph, {"trail": ["input"]}, mode))
    [report] = msgspec.json.decode(as_json(json_report({run: [] for run in trace.runs}, [], values=True)))["runs"]
    assert report["mode"] == mode
    steps = report["steps"]
    ran = [(step["step"], task) for step in steps[1:] for task in step["tasks"] if task["placement"]]
    shown = [(number, task["node"], task["thread"], task["placement"]) for number, task in ran]
    assert Counter(shown) == Counter(watched.bodies)

    if isinstance(expected, Exception):
        # With several async nodes in a sync step, which one is blamed is a race.
        assert type(result) is type(expected)
        assert (report["status"], report["output"]) == ("error", None)
        assert (report["error"]["type"], report["error"]["message"]) == outcome(result)
        assert steps[-1]["state"] is None
        return
    assert (report["status"], report["output"], result) == ("done", expected, expected)
    assert Counter(body[:2] + body[3:] for body in watched.bodies) == Counter(b[:2] + b[3:] for b in plain.bodies)
    assert sorted(watched.reduced) == sorted(plain.reduced)
    assert all(step["fast_path"] == (len(step["tasks"]) == 1) for step in steps)

    writers = [
        name for step in steps for merge in step["merges"] if merge["key"] == "trail" for name in merge["writers"]
    ]
    assert writers == [START] + [entry.split()[0] for entry in expected["trail"][1:]]
    folds = [
        fold for step in trace.runs[0].steps for merge in step.merges if merge.key == "trail" for fold in merge.folds
    ]
    reducer_calls = iter(watched.reduced)  # the routers' previews lie between the merges
    assert all((fold.before, fold.written, fold.after) in reducer_calls for fold in folds)

    values = chunks_of(plain.graph, {"trail": ["input"]}, mode, stream_mode="values")
    assert [step["state"] for step in steps if step["merges"]] == values


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(designs())
def test_the_report_agrees_with_the_nodes_the_reducer_and_plain_langgraph(design):
    for mode in MODES:
        check(design, mode)
