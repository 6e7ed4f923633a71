"""Small projects, written as a user would have them."""

from textwrap import dedent

GRAPH = """
from typing import Any, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    value: Any

def build(node):
    return StateGraph(State).add_node("node", node).add_edge(START, "node")
"""


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return folder


def graph_file(source):
    return GRAPH + dedent(source)
