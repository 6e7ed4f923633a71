"""A straight line: the fast path, and the hop

Three `def` nodes in a row, so every step has exactly one task.

Look for: under stream() every step takes the fast path and the work never leaves the calling thread. Under
astream() the steps still take the fast path, but each `def` hops to an executor thread.

Try: n to step through it, then m to switch mode and step again. c puts the two modes side by side.
"""

import time
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    text: str
    words: list[str]
    summary: str


def clean(state: State) -> dict:
    time.sleep(0.1)
    return {"text": state["text"].strip().lower()}


def split(state: State) -> dict:
    time.sleep(0.15)
    return {"words": state["text"].split()}


def count(state: State) -> dict:
    time.sleep(0.1)
    return {"summary": f"{len(state['words'])} words"}


builder = StateGraph(State)
builder.add_sequence([clean, split, count])
builder.add_edge(START, "clean")
builder.add_edge("count", END)
graph = builder.compile(name="line")

SAMPLE_INPUT = {"text": "  Where is my REFUND  "}
