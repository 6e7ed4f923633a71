"""Send: a fan-out sized at run time

A router sends the best-scoring documents to `read`, one task each, up to a cap. Ties are broken by name, so the
same input always picks the same documents.

Look for: each task receives its own payload, not the state. The last one sent finishes first, yet the writes merge
in the order sent. `faq` and `terms` tie for the last place, and `faq` gets it.

Try: n to step, and select each `read` task to see its payload. Change `width` in the input for more or fewer tasks.
"""

import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    scores: dict[str, int]
    width: int
    chosen: list[str]
    summaries: Annotated[list[str], operator.add]
    answer: str


class Document(TypedDict):
    name: str
    score: int


def choose(state: State) -> dict:
    time.sleep(0.05)
    scores = state["scores"]
    return {"chosen": sorted(scores, key=lambda name: (-scores[name], name))[: state["width"]]}


def send_chosen(state: State) -> list[Send]:
    return [Send("read", {"name": name, "score": state["scores"][name]}) for name in state["chosen"]]


def read(document: Document) -> dict:
    time.sleep(min(0.05 * document["score"], 1))
    return {"summaries": [f"summary of {document['name']}"]}


def combine(state: State) -> dict:
    time.sleep(0.05)
    return {"answer": "; ".join(state["summaries"])}


builder = StateGraph(State)
builder.add_node(choose)
builder.add_node(read)
builder.add_node(combine)
builder.add_edge(START, "choose")
builder.add_conditional_edges("choose", send_chosen, ["read"])
builder.add_edge("read", "combine")
builder.add_edge("combine", END)
graph = builder.compile(name="fan_out")

SAMPLE_INPUT = {"scores": {"terms": 3, "guide": 6, "blog": 1, "pricing": 9, "faq": 3}, "width": 3}
