"""Times are compared with what the nodes themselves measured, so a busy machine changes both sides alike."""

import operator
import time
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import RetryPolicy
from stepscope.samples import agent, blocking, failure, subgraph, waves

from stepscope.analysis.timing import Breakdown, breakdown, is_critical, node_table
from tests.support import MODES, run_of, tasks_of

NAP = 0.05


class State(TypedDict):
    done: Annotated[list, operator.add]


def sleeper(seconds):
    def node(state):
        time.sleep(seconds)
        return {"done": [seconds]}

    return node


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sample", [agent, blocking, failure, subgraph, waves], ids=lambda sample: sample.graph.name)
def test_the_parts_add_up_to_the_wall_time(sample, mode):
    run = run_of(sample.graph, sample.SAMPLE_INPUT, mode)
    parts = breakdown(run)
    assert sum(parts.values()) == run.now and min(parts.values()) >= 0


def test_each_kind_of_wait_is_put_down_to_its_cause():
    class SlowSaver(InMemorySaver):
        def put(self, *args):
            time.sleep(NAP)
            return super().put(*args)

    def slow_add(old, new):
        time.sleep(NAP * bool(new))
        return old + new

    def flaky(state, runtime):
        if runtime.execution_info.node_attempt == 1:
            raise ConnectionError
        return sleeper(NAP)(state)

    builder = StateGraph(TypedDict("Slow", {"done": Annotated[list, slow_add]}))
    builder.add_node(flaky, retry_policy=RetryPolicy(initial_interval=NAP, jitter=False)).add_edge(START, "flaky")
    builder.add_conditional_edges("flaky", lambda state: time.sleep(NAP) or END)
    graph = builder.compile(checkpointer=SlowSaver())
    parts = breakdown(run_of(graph, {"done": []}, config={"configurable": {"thread_id": "1"}}, durability="sync"))
    for part in ("node work", "retry back-off", "routers", "merges", "checkpoints"):
        assert parts[part] >= NAP * 1e6 * 0.9, part


def test_queueing_and_a_blocked_loop_are_told_from_node_work():
    queued = breakdown(run_of(waves.graph, waves.SAMPLE_INPUT, config={"max_concurrency": 4}))
    assert queued["queueing"] > queued["node work"]
    blocked = breakdown(run_of(blocking.graph, blocking.SAMPLE_INPUT, "async"))
    assert blocked["blocked loop"] > blocked["node work"] + blocked["queueing"]


def test_the_critical_path_and_the_stall_go_to_the_last_task_of_a_step():
    builder = StateGraph(State)
    for name, seconds in (("quick", 0), ("slow", 6 * NAP)):
        builder.add_node(name, sleeper(seconds)).add_edge(START, name)
    run = run_of(builder.compile(), {"done": []})
    (quick,), (slow,) = tasks_of(run, "quick"), tasks_of(run, "slow")
    assert is_critical(slow) and not is_critical(quick)
    table = node_table(run)
    assert [(row.node, row.calls, row.cost_to_others) for row in table] == [
        ("slow", 1, slow.end - quick.end),
        ("quick", 1, 0),
    ]
    assert table[0].waiting > table[0].cpu


def test_reading_in_slices_gives_the_same_parts():
    builder = StateGraph(State).add_node("work", sleeper(0)).add_edge(START, "work")
    builder.add_conditional_edges("work", lambda state: "work" if len(state["done"]) < 20 else END)
    run = run_of(builder.compile(), {"done": []})
    sliced = Breakdown(run)
    while sliced.update(3):
        pass
    assert sliced.parts() == breakdown(run)


def test_tokens_are_summed_by_node():
    run = run_of(agent.graph, agent.SAMPLE_INPUT)
    usages = [message["usage_metadata"] for message in run.root.output["messages"] if "usage_metadata" in message]
    assert {row.node: row.tokens for row in node_table(run)} == {
        "model": sum(u["total_tokens"] for u in usages),
        "tools": 0,
    }
