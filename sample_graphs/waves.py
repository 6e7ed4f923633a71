"""A fan-out wider than the thread pool

Forty `def` tasks share one step, but a pool has only CPUs + 4 threads, and never more than 32.

Look for: the tasks queue for a thread and run in waves, in both modes. However wide it is, the step uses one unit
of the recursion limit, which is only 3 here. `widened` sets max_concurrency to 40: one wave under stream(), but no
change under astream(), which uses the event loop's own executor.

Try: space to run it. Then o to open `widened`, and c to compare its two modes.
"""

import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    pages: int
    fetched: Annotated[list[int], operator.add]
    total: int


class Page(TypedDict):
    number: int


def send_pages(state: State) -> list[Send]:
    return [Send("fetch", {"number": number}) for number in range(state["pages"])]


def fetch(page: Page) -> dict:
    time.sleep(0.14)
    return {"fetched": [page["number"]]}


def tally(state: State) -> dict:
    return {"total": len(state["fetched"])}


builder = StateGraph(State)
builder.add_node(fetch)
builder.add_node(tally)
builder.add_conditional_edges(START, send_pages, ["fetch"])
builder.add_edge("fetch", "tally")
builder.add_edge("tally", END)
graph = builder.compile(name="waves")
widened = builder.compile(name="widened").with_config(max_concurrency=40)

SAMPLE_INPUT = {"pages": 40}
SAMPLE_CONFIG = {"recursion_limit": 3}
