"""An async node that blocks the event loop

`archive` is an `async def` that calls a blocking function, so nothing else on the loop can move until it returns.

Look for: `news` and `weather` cannot even start while `archive` holds the loop, and the finding names the line. In
`cured` the call goes through asyncio.to_thread and all three overlap.

Try: space to run it, then o to open `cured` and see how much shorter the step is.
"""

import asyncio
import operator
import time
from collections.abc import Callable
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    city: str
    briefing: Annotated[list[str], operator.add]


def read_archive(city: str) -> str:
    time.sleep(0.4)
    return f"{city} was founded long ago"


async def archive(state: State) -> dict:
    return {"briefing": [read_archive(state["city"])]}


async def archive_in_thread(state: State) -> dict:
    return {"briefing": [await asyncio.to_thread(read_archive, state["city"])]}


async def news(state: State) -> dict:
    await asyncio.sleep(0.3)
    return {"briefing": [f"{state['city']} opens a bridge"]}


async def weather(state: State) -> dict:
    await asyncio.sleep(0.25)
    return {"briefing": [f"{state['city']} expects rain"]}


def wire(archive_node: Callable) -> StateGraph:
    builder = StateGraph(State)
    for name, node in {"archive": archive_node, "news": news, "weather": weather}.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
        builder.add_edge(name, END)
    return builder


graph = wire(archive).compile(name="blocking")
cured = wire(archive_in_thread).compile(name="cured")

SAMPLE_INPUT = {"city": "Porto"}
