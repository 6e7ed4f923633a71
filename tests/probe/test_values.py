"""Large values are stored as changes, and edits in place are seen."""

import copy
import operator
from itertools import product
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState

import stepscope
from stepscope.control.batch import read_trace
from stepscope.events.snapshot import snapshot
from stepscope.events.values import MASK
from tests.probe.graphs import chunks_of, folds_of, line, looping, observed, says, states_of, task_of
from tests.support import call, recorded

ROUNDS = 30
ITEMS = [f"item {n:04} " + "x" * 40 for n in range(400)]


class Big(TypedDict):
    n: int
    big: object


def append_in_place(big, n):
    big.append(n)
    return big


def edit_inside(big, n):
    big[ITEMS[n]].append(n)
    return big


REWRITES = {
    "list grown": (lambda: list(ITEMS), lambda big, n: [*big, n]),
    "list trimmed": (lambda: list(ITEMS), lambda big, n: [*big[2:], n]),
    "list prepended": (lambda: list(ITEMS), lambda big, n: [n, *big]),
    "list grown in place": (lambda: list(ITEMS), append_in_place),
    "list copied deeply": (lambda: [{"text": item} for item in ITEMS], lambda big, n: [*copy.deepcopy(big), n]),
    "dict updated": (lambda: dict.fromkeys(ITEMS, 0), lambda big, n: {**big, ITEMS[n]: -n, f"new {n}": n}),
    "dict shrunk": (lambda: dict.fromkeys(ITEMS, 0), lambda big, n: {k: v for k, v in big.items() if k != ITEMS[n]}),
    "dict edited inside": (lambda: {item: [] for item in ITEMS}, edit_inside),
    "dict copied deeply": (lambda: {item: [] for item in ITEMS}, lambda big, n: edit_inside(copy.deepcopy(big), n)),
    "text grown": (lambda: " ".join(ITEMS), lambda big, n: f"{big} round {n}"),
}


@pytest.mark.parametrize("name", REWRITES)
def test_a_large_value_that_is_rewritten_whole_is_stored_about_once(name, tmp_path):
    first, rewrite = REWRITES[name]
    node = lambda state: {"n": state["n"] + 1, "big": rewrite(state["big"], state["n"])}  # noqa: E731
    graph = looping(Big, node, ROUNDS).compile()
    with stepscope.record(tmp_path / "run.jsonl"):
        graph.invoke({"n": 0, "big": first()})
    [run] = read_trace(tmp_path / "run.jsonl").runs
    values = chunks_of(graph, {"n": 0, "big": first()}, "sync", stream_mode="values")
    assert states_of(run) == values
    assert [folds_of(step, "big")[0].written for step in run.steps] == [state["big"] for state in values]
    assert (tmp_path / "run.jsonl").stat().st_size < 3 * len(str(first()))


def test_a_conversation_handed_to_a_subgraph_and_back_is_stored_about_once(tmp_path):
    class Chat(MessagesState):
        n: int

    inner = line(Chat, reply=lambda state: {"n": state["n"] + 1, "messages": [AIMessage("more")]}).compile()
    history = [AIMessage(item * 10) for item in ITEMS[:100]]
    with stepscope.record(tmp_path / "run.jsonl"):
        result = looping(Chat, inner, 10).compile().invoke({"n": 0, "messages": history})
    [run] = read_trace(tmp_path / "run.jsonl").runs
    assert run.root.output == run.calls[-1].output == snapshot(result)
    assert (tmp_path / "run.jsonl").stat().st_size < 3 * len(str(snapshot(history)))


def test_an_edit_in_place_is_seen_in_the_step_that_made_it(mode):
    def meddle(state):
        state["log"][0]["seen"] = True

    run = observed(line(a=says({"seen": False}), meddle=meddle, b=says("b")).compile(), {}, mode)
    [change] = [change for change in run.root.changes if change.cause == "mutated"]
    assert (change.key, change.step) == ("log", task_of(run, "meddle").step)
    assert task_of(run, "meddle").input["log"] == [{"seen": False}]
    assert task_of(run, "b").input["log"] == [{"seen": True}]
    assert folds_of(run.steps[1], "log")[0].written == [{"seen": False}]


def test_a_small_state_is_searched_however_often_it_was_rewritten():
    class Counters(TypedDict):
        n: int
        counts: Annotated[dict, operator.or_]

    def work(state):
        if state["n"] % 50 == 49:
            state["counts"]["edited"] = state["n"]
        return {"n": state["n"] + 1, "counts": {"last": state["n"]}}

    run = observed(looping(Counters, work, 200).compile(), {"n": 0, "counts": {"edited": 0}})
    assert [change.step.number for change in run.root.changes if change.cause == "mutated"] == [50, 100, 150, 200]


def test_an_edit_deep_in_a_large_state_is_found_by_the_end(mode):
    def meddle(state):
        state["log"][700].content = "edited"

    run = observed(line(meddle=meddle, b=says("b")).compile(), {"log": [AIMessage("old") for _ in range(1000)]}, mode)
    [change] = [change for change in run.root.changes if change.cause == "mutated"]
    assert change.since <= task_of(run, "meddle").start <= change.t


def test_a_write_is_kept_as_it_was_before_a_router_changed_it(mode):
    builder = line(Big, a=lambda state: {"big": ["written"]})
    builder.add_conditional_edges("a", lambda state: state["big"].append("routed") or [])
    [fold] = folds_of(observed(builder.compile(), {}, mode).steps[1], "big")
    assert (fold.written, fold.after) == (["written"], ["written", "routed"])


def test_an_iterator_in_the_state_is_not_consumed(mode):
    graph = line(Big, a=lambda state: {"big": iter("abc")}, b=lambda state: {"n": len(list(state["big"]))}).compile()
    assert observed(graph, {}, mode).root.output["n"] == 3


@pytest.mark.parametrize(("empty", "filled"), [([], ["hunter2"]), ({}, {"db": "hunter2"})])
def test_a_secret_key_that_starts_empty_is_masked_once_it_is_filled(empty, filled, tmp_path):
    reducer = operator.add if empty == [] else operator.or_
    schema = TypedDict("Vault", {"credentials": Annotated[type(empty), reducer]})  # noqa: UP013
    with stepscope.record(tmp_path / "run.jsonl"):
        line(schema, a=lambda state: {"credentials": filled}).compile().invoke({})
    assert "hunter2" not in (tmp_path / "run.jsonl").read_text()
    assert read_trace(tmp_path / "run.jsonl").runs[0].root.output == {"credentials": MASK}


def test_without_values_the_structure_is_the_same(mode):
    graph = line(a=says("private"), b=says("words")).compile()
    _, trace = recorded(lambda: call(graph, {"n": 1}, mode), values=False)
    [run] = trace.runs
    assert [[(merge.key, len(merge.folds)) for merge in step.merges] for step in run.steps] == [
        [("n", 1)],
        [("log", 1)],
        [("log", 1)],
    ]
    assert (run.root.output, run.root.state, task_of(run, "a").writes[0].value) == (None, {}, None)


def test_a_key_can_change_from_any_kind_of_value_to_any_other():
    kinds = [None, 0, False, 1.5, "", " ".join(ITEMS), [], ITEMS, {}, dict.fromkeys(ITEMS), {1: 2}, {"$": 1}, (1,), {1}]
    values = [value for pair in product(kinds, repeat=2) for value in pair]
    graph = looping(Big, lambda state: {"n": state["n"] + 1, "big": values[state["n"]]}, len(values)).compile()
    run = observed(graph, {"n": 0}, config={"recursion_limit": 1000})
    shown = [state["big"] for state in states_of(run)[1:]]
    assert [(type(each), each) for each in shown] == [(type(each), each) for each in map(snapshot, values)]
