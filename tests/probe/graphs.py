"""Small graphs, and the check that a recording of one tells the same story as plain LangGraph."""

import asyncio
import operator
from importlib.metadata import version
from itertools import pairwise
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph

from stepscope.events.snapshot import snapshot
from tests.support import call, recorded

PATIENCE = 30  # seconds; only a failing test waits this long
LANGGRAPH = tuple(map(int, version("langgraph").split(".")[:2]))
since_1_3 = pytest.mark.skipif(LANGGRAPH < (1, 3), reason="LangGraph 1.2 lacks this")


class State(TypedDict, total=False):
    n: int
    log: Annotated[list, operator.add]


def says(word):
    return lambda state: {"log": [word]}


def raises(error):
    def node(state):
        raise error

    return node


def with_nodes(schema, nodes):
    """A node is its function, or its function and the options of `add_node`."""
    builder = StateGraph(schema)
    for name, node in nodes.items():
        action, options = node if isinstance(node, tuple) else (node, {})
        builder.add_node(name, action, **options)
    return builder


def line(schema=State, **nodes):
    builder = with_nodes(schema, nodes)
    for source, target in pairwise([START, *nodes]):
        builder.add_edge(source, target)
    return builder


def side_by_side(schema=State, **nodes):
    builder = with_nodes(schema, nodes)
    for name in nodes:
        builder.add_edge(START, name)
    return builder


def looping(schema, node, rounds):
    """Runs the node until it has counted `n` up to `rounds`."""
    builder = line(schema, work=node)
    return builder.add_conditional_edges("work", lambda state: "work" if state["n"] < rounds else "__end__")


def chunks_of(graph, input, mode, config=None, take=snapshot, **options):
    """Each chunk as it was when it arrived."""
    if mode == "sync":
        return [take(chunk) for chunk in graph.stream(input, config, **options)]

    async def collect():
        return [take(chunk) async for chunk in graph.astream(input, config, **options)]

    return asyncio.run(collect())


def as_output(result):
    output = snapshot(result)
    if isinstance(result, dict) and "__interrupt__" in result:
        output["__interrupt__"] = [{"value": snapshot(each.value), "id": each.id} for each in result["__interrupt__"]]
    return output


def observed(graph, input, mode="sync", config=None, **options):
    """The recorded run, which must end as the call did."""
    result, trace = recorded(lambda: call(graph, input, mode, config, **options))
    [run] = trace.runs
    if isinstance(result, Exception):
        assert (run.status, run.root.error.type, run.root.output) == ("error", type(result).__name__, None), result
    else:
        assert run.root.output == as_output(result)
    assert all(task.outcome for step in run.steps for task in step.tasks)
    return run


def agreed(graph, input, mode="sync", config=None, **options):
    """The recorded run of a graph that can be run twice, checked against a plain one."""
    plain = call(graph, input, mode, config, **options)
    run = observed(graph, input, mode, config, **options)
    if isinstance(plain, Exception):
        assert (run.root.error.type, run.root.error.message) == (type(plain).__name__, str(plain))
    else:
        assert run.root.output == as_output(plain)
    return run


def states_of(run):
    """The state after each step that wrote to it, which is when `stream_mode="values"` gives one."""
    return [run.root.state_after(step) for step in run.root.steps if step.merged and step.merges]


def task_of(run, node):
    [task] = [task for step in run.steps for task in step.tasks if task.node == node]
    return task


def folds_of(step, key):
    [merge] = [merge for merge in step.merges if merge.key == key]
    return merge.folds


def nodes_by_step(call):
    return [[task.node for task in step.tasks] for step in call.steps if not step.is_input]
