"""Two writers, one key, no reducer

`legal` and `sales` both write `verdict`, which can hold only one value.

Look for: in one step, the merge fails with InvalidUpdateError. LangGraph names neither writer; the merge shows
both. In `sequence` the same nodes run one after the other: there is no error, and legal's verdict is silently
overwritten.

Try: space to run it, then o to open `sequence` and see in the state what was overwritten.
"""

import time
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    contract: str
    verdict: str


def legal(state: State) -> dict:
    time.sleep(0.3)
    return {"verdict": "reject: no liability cap"}


def sales(state: State) -> dict:
    time.sleep(0.15)
    return {"verdict": "accept: large customer"}


def wire(*edges: tuple[str, str]) -> StateGraph:
    builder = StateGraph(State)
    builder.add_node(legal)
    builder.add_node(sales)
    for source, target in edges:
        builder.add_edge(source, target)
    return builder


graph = wire((START, "legal"), (START, "sales"), ("legal", END), ("sales", END)).compile(name="conflict")
sequence = wire((START, "legal"), ("legal", "sales"), ("sales", END)).compile(name="sequence")

SAMPLE_INPUT = {"contract": "Three years of support"}
