import json
import threading
from typing import TypedDict

import pytest
from langgraph.graph import END, START, StateGraph
from stepscope.samples import agent, mixed, research

from stepscope.analysis.comparison import compare
from tests.support import MODES, cli, run_of


class State(TypedDict):
    on_main: bool


def both_modes(graph, input):
    return compare(*(run_of(graph, input, mode) for mode in MODES))


def on_main():
    return threading.current_thread() is threading.main_thread()


def test_the_verdict_counts_hops_and_names_the_nodes_that_only_waited():
    comparison = both_modes(research.graph, research.SAMPLE_INPUT)
    assert comparison.difference is None
    assert (comparison.left.hops, comparison.right.hops) == (3, 5)
    assert comparison.would_gain == ["manual", "ticket", "wiki"] and comparison.forcing_async == []


def test_async_only_nodes_force_the_async_api():
    comparison = both_modes(mixed.graph, mixed.SAMPLE_INPUT)
    assert comparison.forcing_async == ["price", "reviews"]
    assert (comparison.difference.index, comparison.difference.kind) == (2, "outcome")


def test_generated_message_ids_are_no_difference():
    assert both_modes(agent.graph, agent.SAMPLE_INPUT).difference is None


@pytest.mark.parametrize("nested", [False, True])
def test_the_first_step_whose_state_differs_is_named(nested):
    builder = StateGraph(State).add_sequence([("same", lambda s: {}), ("look", lambda s: {"on_main": on_main()})])
    graph = builder.add_edge(START, "same").compile()
    if nested:
        graph = StateGraph(State).add_node("inner", graph).add_edge(START, "inner").compile()
    difference = both_modes(graph, {"on_main": False}).difference
    assert difference.kind == "state" and ("Inside `inner`" in difference.message) == nested
    assert "step 2: `on_main` is true in the first and false in the second" in difference.message


def test_the_first_step_whose_path_differs_is_named():
    builder = StateGraph(State).add_node("start", lambda s: {}).add_node("extra", lambda s: {}).add_edge(START, "start")
    builder.add_conditional_edges("start", lambda state: END if on_main() else "extra")
    difference = both_modes(builder.compile(), {"on_main": False}).difference
    assert (difference.kind, difference.message) == ("path", "Only the second run has step 2, with `extra`.")


def test_the_command_runs_each_mode_in_a_process_of_its_own():
    result = json.loads(cli("compare", "line", "--json").stdout)
    assert [run["mode"] for run in result["runs"]] == ["sync", "async"] and result["first_difference"] is None
    placements = {
        tuple(run["placement"] for run in task["runs"]) for step in result["steps"][1:] for task in step["tasks"]
    }
    assert placements == {("caller", "executor")}
