import operator
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    n: int
    seen: Annotated[list[int], operator.add]
    half: bool
    password: str


def prepare(state):
    with Path("prepared").open("a") as file:
        file.write("x")
    return {"password": "correct horse"}


def count(state):
    return {"n": state["n"] + 1, "seen": [state["n"]], "half": state["n"] >= 2}


def finish(state):
    return {"half": state["password"] == "correct horse"}


builder = StateGraph(State).add_sequence([prepare, count]).add_node(finish).add_edge(START, "prepare")
builder.add_conditional_edges("count", lambda state: "count" if state["n"] < 6 else "finish", ["count", "finish"])
graph = builder.add_edge("finish", END).compile()
SAMPLE_INPUT = {"n": 0, "half": False}
