"""A key's values, replayed from changes in any order."""

import copy
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from stepscope.events.snapshot import snapshot
from tests.probe.graphs import State, folds_of, looping, observed, states_of
from tests.probe.test_values import Big


def test_a_long_history_reads_the_same_in_any_order():
    graph = looping(State, lambda state: {"n": state["n"] + 1, "log": [state["n"]]}, 600).compile()
    run = observed(graph, {"n": 0}, config={"recursion_limit": 1000})
    numbers = list(range(601))
    for order in (numbers[::-1], random.Random(0).sample(numbers, len(numbers)), numbers):
        kept = [(n, run.root.state_after(run.steps[n])) for n in order]
        assert all(state == {"n": n, "log": list(range(n))} for n, state in kept)


def test_a_long_chain_of_rewrites_is_read_from_its_end_without_recursion():
    graph = looping(Big, lambda state: {"n": state["n"] + 1, "big": [*state["big"][1:], -state["n"]]}, 1100).compile()
    run = observed(graph, {"n": 0, "big": list(range(40))}, config={"recursion_limit": 2000})
    assert folds_of(run.steps[-2], "big")[0].written == [-n for n in range(1059, 1099)]


def edit(value, action, at):
    """One of the ways in which nodes rewrite a list of records."""
    index = at % len(value)
    match action:
        case "append":
            return [*value, {"id": at}]
        case "drop":
            return value[:index] + value[index + 1 :]
        case "rotate":
            return value[index:] + value[:index]
        case "repeat":
            return [*value, value[index]]
        case "copy":
            return copy.deepcopy(value)
        case "edit an item":
            value[index]["seen"] = at
        case "replace an item":
            value[index] = {"new": at}
        case "sort":
            value.sort(key=str)
    return value


ACTIONS = ["append", "drop", "rotate", "repeat", "copy", "edit an item", "replace an item", "sort", "nothing"]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([12, 33, 80]),
    st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 99)), min_size=1, max_size=8),
)
def test_any_series_of_rewrites_is_replayed_exactly(size, edits):
    written = []

    def node(state):
        value = edit(state["big"], *edits[state["n"]])
        written.append(snapshot(value))
        return {"n": state["n"] + 1, "big": value}

    run = observed(looping(Big, node, len(edits)).compile(), {"n": 0, "big": [{"id": n} for n in range(size)]})
    assert [state["big"] for state in states_of(run)[1:]] == written
    assert [folds_of(step, "big")[0].written for step in run.steps[1:]] == written
