import operator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import pytest
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from stepscope.events.commands import Edit
from stepscope.executor.edits import EditError, edited_values


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Box:
    corner: Point
    tags: set[str]


class Row(TypedDict):
    name: str


class State(TypedDict):
    messages: Annotated[list[str], operator.add]
    numbers: list[int]
    rows: list[Row]
    box: Any


GRAPH = StateGraph(State).add_node("node", lambda state: {}).add_edge(START, "node").compile()


def edited(state, path, value):
    return edited_values(GRAPH, state, [Edit(path, value)])[path[0]]


def test_strings_under_the_key_messages_stay_strings():
    assert edited({"messages": ["a"]}, ["messages", 1], "b") == ["a", "b"]


def test_objects_keep_their_types_and_the_original_is_untouched():
    state = {"box": Box(Point(1, 2), {"a"})}
    assert edited(state, ["box", "corner", "y"], 3) == Box(Point(1, 3), {"a"})
    assert edited(state, ["box", "tags"], ["b"]) == Box(Point(1, 2), {"b"})
    assert state == {"box": Box(Point(1, 2), {"a"})}


def test_undeclared_keys_survive():
    assert edited({"rows": [{"name": "a", "more": 1}]}, ["rows", 0, "name"], "b") == [{"name": "b", "more": 1}]


def test_only_the_edit_must_fit_the_annotation():
    state = {"numbers": [1, "never checked"]}
    assert edited(state, ["numbers", 0], 2) == [2, "never checked"]
    with pytest.raises(EditError, match=r"numbers\[0\]"):
        edited(state, ["numbers", 0], "two")
