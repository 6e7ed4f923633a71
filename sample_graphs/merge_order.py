"""Writes merge in name order

Three nodes write the sections of an essay. They are declared as intro, body, summary, and finish as summary, intro,
body.

Look for: the reducer gets them in neither order but by node name, so the essay starts with its body. In `ordered`
the merge is the same, and the join sorts the sections by a position that each one carries.

Try: n until the merge appears and select it to see each write. Then o to open `ordered`.
"""

import operator
import time
from collections.abc import Callable
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    subject: str
    sections: Annotated[list[dict], operator.add]
    essay: str


def intro(state: State) -> dict:
    time.sleep(0.25)
    return {"sections": [{"position": 1, "text": f"Meet {state['subject']}."}]}


def body(state: State) -> dict:
    time.sleep(0.45)
    return {"sections": [{"position": 2, "text": "They dance."}]}


def summary(state: State) -> dict:
    time.sleep(0.05)
    return {"sections": [{"position": 3, "text": "That is all."}]}


def join_as_merged(state: State) -> dict:
    return {"essay": " ".join(section["text"] for section in state["sections"])}


def join_by_position(state: State) -> dict:
    sections = sorted(state["sections"], key=operator.itemgetter("position"))
    return {"essay": " ".join(section["text"] for section in sections)}


def wire(join: Callable) -> StateGraph:
    builder = StateGraph(State)
    for section in (intro, body, summary):
        builder.add_node(section)
        builder.add_edge(START, section.__name__)
    builder.add_node("join", join)
    builder.add_edge(["intro", "body", "summary"], "join")
    builder.add_edge("join", END)
    return builder


graph = wire(join_as_merged).compile(name="merge_order")
ordered = wire(join_by_position).compile(name="ordered")

SAMPLE_INPUT = {"subject": "the bees"}
