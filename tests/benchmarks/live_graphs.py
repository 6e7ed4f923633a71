"""Targets for the app's live figures. They leave their own clock readings in the working directory."""

import time
from pathlib import Path
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    n: int
    text: str


def _cycle(node, steps):
    builder = StateGraph(State).add_node("work", node).add_edge(START, "work")
    return builder.add_conditional_edges("work", lambda state: "work" if state["n"] < steps else END).compile()


STARTS = []


def _work(state):
    STARTS.append(time.perf_counter())
    time.sleep(0.02)
    if state["n"] == 99:
        Path("wall").write_text(str(time.perf_counter() - STARTS[0]))
    return {"n": state["n"] + 1}


def _stamp(state):
    time.sleep(0.137)
    return {"n": state["n"] + 1, "text": f"stamp{state['n']}={time.perf_counter():.4f}s"}


paced = _cycle(_work, 100)
stamping = _cycle(_stamp, 40)
flood = _cycle(lambda state: {"n": state["n"] + 1}, 50_000)
large_value = _cycle(lambda state: {"n": 1, "text": "ten letter" * 1_000_000}, 1)

_tree = StateGraph(State)
for _number in range(200):
    _tree.add_node(f"node{_number}", lambda state: {})
    _tree.add_edge(f"node{max(_number - 1 - _number % 3, 0)}" if _number else START, f"node{_number}")
many_nodes = _tree.compile()

SAMPLE_INPUT = {"n": 0}
SAMPLE_CONFIG = {"recursion_limit": 10**6}

if __name__ == "__main__":
    for _ in paced.stream(SAMPLE_INPUT, SAMPLE_CONFIG):
        pass
