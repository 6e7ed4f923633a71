"""def and async nodes in one graph

`parse` and `stock` are `def` nodes. `price` and `reviews` are `async def`, which only astream() can run.

Look for: under astream() the async nodes share the event loop and their waits overlap, while `stock` hops to a
thread. Under stream() `parse` runs as usual, and the TypeError comes only when the run reaches an async node.

Try: space to run it, then m for stream() and n until it fails.
"""

import asyncio
import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    query: str
    product: str
    facts: Annotated[list[str], operator.add]


def parse(state: State) -> dict:
    time.sleep(0.08)
    return {"product": state["query"].strip().lower()}


async def price(state: State) -> dict:
    await asyncio.sleep(0.3)
    return {"facts": [f"{state['product']} costs 40"]}


async def reviews(state: State) -> dict:
    await asyncio.sleep(0.35)
    return {"facts": [f"{state['product']} has 4 stars"]}


def stock(state: State) -> dict:
    time.sleep(0.2)
    return {"facts": [f"{state['product']} is in stock"]}


builder = StateGraph(State)
builder.add_node(parse)
builder.add_node(price)
builder.add_node(reviews)
builder.add_node(stock)
builder.add_edge(START, "parse")
for lookup in ("price", "reviews", "stock"):
    builder.add_edge("parse", lookup)
    builder.add_edge(lookup, END)
graph = builder.compile(name="mixed")

SAMPLE_INPUT = {"query": "Kettle"}
