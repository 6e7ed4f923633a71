"""The graphs that are measured. Their nodes do next to nothing, which is the worst case for a tracer."""

import asyncio
import operator
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send
from pydantic import BaseModel

SENTENCE = "The quick brown fox jumps over the lazy dog, and then it says so at some length. "


@dataclass
class Workload:
    graph: Any
    input: Any
    tasks: int

    def run(self, mode="sync", callbacks=None):
        config = {"recursion_limit": 10**7, "callbacks": callbacks}
        if mode == "sync":
            return self.graph.invoke(self.input, config)
        return asyncio.run(self.graph.ainvoke(self.input, config))


def _in_mode(function, mode):
    async def awaited(state):
        return function(state)

    return awaited if mode == "async" else function


def _cycle(schema, node, goes_on, mode):
    builder = StateGraph(schema).add_node("work", node).add_edge(START, "work")
    router = _in_mode(lambda state: "work" if goes_on(state) else END, mode)
    return builder.add_conditional_edges("work", router, ["work", END]).compile()


class Count(TypedDict):
    n: int


def loop(size=1000, mode="sync"):
    node = _in_mode(lambda state: {"n": state["n"] + 1}, mode)
    return Workload(_cycle(Count, node, lambda state: state["n"] < size, mode), {"n": 0}, size)


class Gathered(TypedDict):
    results: Annotated[list, operator.add]


def wide(size=1000, mode="sync"):
    builder = StateGraph(Gathered).add_node("work", _in_mode(lambda job: {"results": [job["n"]]}, mode))
    builder.add_conditional_edges(START, lambda state: [Send("work", {"n": n}) for n in range(size)], ["work"])
    return Workload(builder.compile(), {"results": []}, size)


def chat(size=200, mode="sync"):
    def reply(state):
        turn = len(state["messages"])
        return {"messages": [(AIMessage if turn % 2 else HumanMessage)(f"{turn}: {SENTENCE * 5}")]}

    graph = _cycle(MessagesState, _in_mode(reply, mode), lambda state: len(state["messages"]) < size, mode)
    return Workload(graph, {"messages": []}, size)


def nested(size=100, mode="sync"):
    add = _in_mode(lambda state: {"n": state["n"] + 1}, mode)
    inner = StateGraph(Count).add_sequence([("one", add), ("two", add)]).add_edge(START, "one").compile()
    middle = StateGraph(Count).add_sequence([("inner", inner), ("three", add)]).add_edge(START, "inner").compile()
    return Workload(_cycle(Count, middle, lambda state: state["n"] < 3 * size, mode), {"n": 0}, 5 * size)


def many_keys(size=300, mode="sync"):
    keys = [f"field{number}" for number in range(199)]
    schema = TypedDict("Wide", {"n": int, **dict.fromkeys(keys, Any)})
    node = _in_mode(lambda state: {"n": state["n"] + 1, keys[state["n"] % len(keys)]: [state["n"]]}, mode)
    start = {"n": 0, **{key: [key] if number % 2 else key for number, key in enumerate(keys)}}
    return Workload(_cycle(schema, node, lambda state: state["n"] < size, mode), start, size)


class Item(BaseModel):
    name: str
    price: float


class Order(BaseModel):
    n: int = 0
    customer: str = ""
    last: Item | None = None
    tags: list[str] = []


def pydantic(size=500, mode="sync"):
    node = _in_mode(lambda state: {"n": state.n + 1, "last": Item(name=f"item {state.n}", price=1.5)}, mode)
    return Workload(_cycle(Order, node, lambda state: state.n < size, mode), {"customer": "c", "tags": ["a"]}, size)


WORKLOADS = {each.__name__: each for each in (loop, wide, chat, nested, many_keys, pydantic)}
