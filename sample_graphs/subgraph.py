"""A graph as a node of another graph

The node `write` is a whole graph of two steps. It runs beside the ordinary node `illustrate`.

Look for: the subgraph's steps nest inside one task of the outer step, with barriers and a state of their own. They
take the fast path although the outer step cannot. Only `text` comes back out; `outline` stays inside.

Try: n runs the whole subgraph as part of one step, and i steps into it. b sets a breakpoint on a node.
"""

import time
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class Article(TypedDict):
    topic: str
    text: str
    picture: str
    page: str


class Text(TypedDict):
    text: str


class Writing(Text):
    topic: str
    outline: list[str]


def sketch(state: Writing) -> dict:
    time.sleep(0.15)
    return {"outline": [f"What {state['topic']} are", "Why they matter"]}


def expand(state: Writing) -> dict:
    time.sleep(0.2)
    return {"text": ". ".join(state["outline"]) + "."}


def illustrate(state: Article) -> dict:
    time.sleep(0.25)
    return {"picture": f"{state['topic']}.png"}


def layout(state: Article) -> dict:
    time.sleep(0.08)
    return {"page": f"[{state['picture']}] {state['text']}"}


writer = StateGraph(Writing, output_schema=Text)
writer.add_sequence([sketch, expand])
writer.add_edge(START, "sketch")
writer.add_edge("expand", END)

builder = StateGraph(Article)
builder.add_node("write", writer.compile(name="writer"))
builder.add_node(illustrate)
builder.add_node(layout)
builder.add_edge(START, "write")
builder.add_edge(START, "illustrate")
builder.add_edge(["write", "illustrate"], "layout")
builder.add_edge("layout", END)
graph = builder.compile(name="subgraph")

SAMPLE_INPUT = {"topic": "tides"}
