"""A join that runs twice, too early, or just once

`publish` needs two branches: `photo`, which takes one step, and `draft` then `edit`, which takes two.

Look for: with an edge from each branch, `publish` runs twice, first without the edited text. In `early` the
branches are wired to END and `publish` follows `plan`, so it runs beside them and sees nothing. In `waits` one edge
from both branches makes it run once, with everything.

Try: n to step, reading the input of each `publish`. Then o to open `early` and `waits`.
"""

import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    story: str
    parts: Annotated[list[str], operator.add]
    editions: Annotated[list[str], operator.add]


def plan(state: State) -> dict:
    time.sleep(0.05)
    return {"story": state["story"].title()}


def photo(state: State) -> dict:
    time.sleep(0.12)
    return {"parts": ["photo"]}


def draft(state: State) -> dict:
    time.sleep(0.15)
    return {"parts": ["draft"]}


def edit(state: State) -> dict:
    time.sleep(0.15)
    return {"parts": ["edits"]}


def publish(state: State) -> dict:
    time.sleep(0.1)
    return {"editions": [f"{state['story']} with {', '.join(state['parts']) or 'nothing'}"]}


def wire(*edges: tuple[str | list[str], str]) -> StateGraph:
    builder = StateGraph(State)
    for node in (plan, photo, draft, edit, publish):
        builder.add_node(node)
    branches = [(START, "plan"), ("plan", "photo"), ("plan", "draft"), ("draft", "edit"), ("publish", END)]
    for source, target in [*branches, *edges]:
        builder.add_edge(source, target)
    return builder


graph = wire(("photo", "publish"), ("edit", "publish")).compile(name="joins")
early = wire(("photo", END), ("edit", END), ("plan", "publish")).compile(name="early")
waits = wire((["photo", "edit"], "publish")).compile(name="waits")

SAMPLE_INPUT = {"story": "harbour news"}
