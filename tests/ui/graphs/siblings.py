from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    n: int


inner = StateGraph(State).add_sequence([("first", lambda s: {}), ("second", lambda s: {})]).add_edge(START, "first")
outer = StateGraph(State).add_node("each", inner.compile())
graph = outer.add_conditional_edges(START, lambda state: [Send("each", {})] * 3).compile()
SAMPLE_INPUT = {"n": 0}
