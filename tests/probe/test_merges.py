"""Each write's merge, as the real reducer call produced it."""

import operator
import threading
import uuid
from itertools import count
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import START, MessagesState
from langgraph.types import Overwrite, Send
from pydantic import BaseModel

from stepscope.events.snapshot import snapshot
from tests.probe.graphs import PATIENCE, State, agreed, folds_of, line, observed, says, side_by_side, with_nodes
from tests.support import call


def state_with(reducer, kind=list):
    return TypedDict("Reduced", {"log": Annotated[kind, reducer]})


def writes(value):
    return lambda state: {"log": value}


def story(step, key="log"):
    return [(fold.task.node, fold.via, fold.after) for fold in folds_of(step, key)]


def test_writes_merge_by_name_and_not_as_declared_or_finished(mode):
    names = ["n9", "b", "n10", "B"]
    finished = {name: threading.Event() for name in names}

    def after(other, name):
        return lambda state: (other is None or finished[other].wait(PATIENCE)) and {"log": [name]}

    nodes = {name: after(other, name) for name, other in zip(names, [None, *names], strict=False)}
    config = {"configurable": {"__pregel_node_finished": lambda name: name in finished and finished[name].set()}}
    run = observed(side_by_side(**nodes).compile(), {}, mode, config)
    folds = folds_of(run.steps[1], "log")
    assert [(fold.task.node, fold.task.rank) for fold in folds] == [("B", 4), ("b", 2), ("n10", 3), ("n9", 1)]
    assert [fold.after for fold in folds] == [run.root.output["log"][:size] for size in (1, 2, 3, 4)]


def test_sends_merge_after_edges_by_sender_then_as_sent(mode):
    builder = side_by_side(y=says("y"), x=says("x"))
    builder.add_node("a", lambda payload: {"log": [payload]}).add_node("z", says("z")).add_edge("x", "z")
    for sender in "yx":
        builder.add_conditional_edges(
            sender, lambda _, name=sender: [Send("a", f"{name}{n}") for n in range(12, 0, -1)]
        )
    run = agreed(builder.compile(), {}, mode)
    first, *sent = folds_of(run.steps[2], "log")
    assert first.task.node == "z"
    assert [fold.task.input for fold in sent] == [f"{name}{n}" for name in "xy" for n in range(12, 0, -1)]
    assert [fold.written[0] for fold in sent] == run.root.output["log"][3:]
    assert all(fold.task.sources[0].node == fold.task.input[0] for fold in sent)


def test_a_counting_reducer_is_called_once_for_each_write(mode):
    calls = count(1)
    schema = state_with(lambda before, write: [*before, f"{write}{next(calls)}"])
    run = observed(side_by_side(schema, a=writes("a"), b=writes("b"), c=writes("c")).compile(), {}, mode)
    assert [fold.after for fold in folds_of(run.steps[1], "log")] == [["a1"], ["a1", "b2"], ["a1", "b2", "c3"]]
    assert next(calls) == 4


def test_each_router_previews_the_reducer_and_that_is_no_merge(mode):
    calls = count(1)
    builder = line(state_with(lambda before, write: [*before, next(calls)]), a=writes("a"))
    seen = []
    builder.add_conditional_edges("a", lambda state: seen.append(state["log"]) or [])
    run = observed(builder.compile(), {}, mode)
    assert seen == [[1]]
    assert story(run.steps[1]) == [("a", "reducer", [2])]


def extend_in_place(before, write):
    before.extend(write)
    return before


def test_a_routers_preview_makes_an_in_place_reducer_apply_a_write_twice(mode):
    builder = line(state_with(extend_in_place), a=says("a")).add_conditional_edges("a", lambda state: [])
    run = agreed(builder.compile(), {}, mode)
    assert [(fold.before, fold.after) for fold in folds_of(run.steps[1], "log")] == [(["a"], ["a", "a"])]
    assert [change.step for change in run.root.changes if change.cause == "mutated"] == [run.steps[1]]


def stamp(before, write):
    return before + [{"id": uuid.uuid4().hex, "text": text} for text in write]


def newest_first(before, write):
    return (write + before)[:3]


def tally_in_place(before, write):
    before[:] = before or [{"seen": []}]
    before[0]["seen"] += write
    return before


class Tally(BaseModel):
    seen: list = []


def tally_in_an_object(before, write):
    tallies = list(before) or [Tally()]
    tallies[0].seen += write
    return tallies


def deep_merge(before, write):
    before.setdefault("all", []).extend(write)
    return {**before, write[0]: len(before)}


@pytest.mark.parametrize(
    ("reducer", "kind"),
    [
        *((each, list) for each in (extend_in_place, stamp, newest_first, tally_in_place, tally_in_an_object)),
        (deep_merge, dict),
        (lambda before, write: before | set(write), set),
        (lambda before, write: before + write[0], str),
        (lambda before, write: before + len(write), int),
    ],
)
def test_every_fold_shows_what_the_reducer_returned(reducer, kind, mode):
    calls = []

    def logged(before, write):
        arguments = snapshot(before), snapshot(write)
        after = reducer(before, write)
        calls.append((*arguments, snapshot(after)))
        return after

    builder = side_by_side(state_with(logged, kind), a=says("a"), b=says("b"), c=says("c"))
    builder.add_node("d", says("d")).add_edge("a", "d")
    run = observed(builder.compile(), {"log": ["input"]}, mode)
    folds = [fold for step in run.steps for fold in folds_of(step, "log")]
    assert len(calls) == 5
    assert [(fold.before, fold.written, fold.after) for fold in folds] == calls
    assert [change.cause for change in run.root.changes] == ["loaded"]


def test_add_messages_appends_replaces_and_removes(mode):
    def messages(*written):
        return lambda state: {"messages": list(written)}

    nodes = {
        "a": messages(AIMessage("new")),
        "b": messages(AIMessage("edited", id="1")),
        "c": messages(RemoveMessage("2"), ("user", "last")),
    }
    start = {"messages": [AIMessage("one", id="1"), AIMessage("two", id="2")]}
    run = observed(side_by_side(MessagesState, **nodes).compile(), start, mode)
    folds = folds_of(run.steps[1], "messages")
    assert [[message["content"] for message in fold.after] for fold in folds] == [
        ["one", "two", "new"],
        ["edited", "two", "new"],
        ["edited", "new", "last"],
    ]
    assert folds[2].written[1] == ["user", "last"]
    assert folds[2].after == run.root.output["messages"]  # with the ids that the reducer made up
    assert run.steps[1].merges[0].info.reducer == "add_messages"


@pytest.mark.parametrize("names", ["a", "ab"])
def test_the_first_write_to_a_key_with_no_value_skips_the_reducer(names, mode):
    schema = state_with(lambda before, write: f"{before}+{write}", str | None)
    run = agreed(side_by_side(schema, **{name: writes(name) for name in names}).compile(), {}, mode)
    assert story(run.steps[1]) == [("a", "first", "a"), ("b", "reducer", "a+b")][: len(names)]


@pytest.mark.parametrize("overwrite", [Overwrite(["fresh"]), {"__overwrite__": ["fresh"]}])
def test_an_overwrite_replaces_earlier_writes_and_drops_later_ones(overwrite, mode):
    run = agreed(side_by_side(a=says("a"), b=writes(overwrite), c=says("c")).compile(), {"log": ["old"]}, mode)
    expected = [("a", "reducer", ["old", "a"]), ("b", "overwrite", ["fresh"]), ("c", "dropped", ["fresh"])]
    assert story(run.steps[1]) == expected


def test_two_overwrites_are_refused(mode):
    run = agreed(side_by_side(a=writes(Overwrite([1])), b=writes(Overwrite([2]))).compile(), {}, mode)
    assert [fold.via for fold in folds_of(run.steps[1], "log")] == ["refused", "refused"]


def test_a_conflict_shows_both_writers_where_langgraph_names_neither(mode):
    graph = side_by_side(left=lambda state: {"n": 1, "log": ["left"]}, right=lambda state: {"n": 2}).compile()
    run = agreed(graph, {"n": 0}, mode)
    step = run.steps[1]
    assert step.error.type == "InvalidUpdateError"
    assert "left" not in step.error.message and "right" not in step.error.message
    assert [(fold.task.node, fold.written) for fold in folds_of(step, "n")] == [("left", 1), ("right", 2)]
    assert not step.merged and step.merges[0].failed
    assert run.root.state == {"n": 0, "log": []}


def test_a_reducer_that_raises_shows_the_write_that_it_refused(mode):
    run = agreed(side_by_side(a=says("a"), b=writes("not a list"), c=says("c")).compile(), {}, mode)
    assert story(run.steps[1]) == [("a", "reducer", ["a"]), ("b", "refused", ["a"]), ("c", "refused", ["a"])]
    assert run.steps[1].error.type == "TypeError"


def test_a_merge_wider_than_one_event_is_whole():
    builder = with_nodes(State, {"work": lambda n: {"log": [n]}})
    builder.add_conditional_edges(START, lambda state: [Send("work", n) for n in range(520)])
    run = observed(builder.compile(), {})
    folds = folds_of(run.steps[1], "log")
    assert [(fold.task.input, fold.size) for fold in folds] == [(n, n + 1) for n in range(520)]
    assert folds[510].after == list(range(511))


def test_the_graph_keeps_its_own_reducer(mode):
    graph = side_by_side(a=says("a"), b=says("b")).compile()
    observed(graph, {}, mode)
    assert graph.channels["log"].operator is operator.add
    assert call(graph, {}, mode) == {"log": ["a", "b"]}
