"""One failing branch loses its siblings' results

Three sources are searched in one step, and `tickets` raises.

Look for: `docs` had already finished, but nothing of the step is merged. stream() waits for the slow `forum` before
it raises; astream() raises at once and leaves `forum` running. In `tolerant` a failure is returned as a value, so
the results survive and the answer names the source that failed.

Try: space to run it, m to see it fail in the other mode, then o to open `tolerant`.
"""

import operator
import time
from collections.abc import Callable
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    results: Annotated[list[str], operator.add]
    failed: Annotated[list[str], operator.add]
    answer: str


def docs(state: State) -> dict:
    time.sleep(0.08)
    return {"results": ["docs: reset it in settings"]}


def forum(state: State) -> dict:
    time.sleep(0.6)
    return {"results": ["forum: clear your cookies"]}


def tickets(state: State) -> dict:
    time.sleep(0.3)
    raise ConnectionError("the ticket service is down")


def tickets_or_failure(state: State) -> dict:
    try:
        return tickets(state)
    except ConnectionError:
        return {"failed": ["tickets"]}


def reply(state: State) -> dict:
    caveats = [f"{source} could not be searched" for source in state["failed"]]
    return {"answer": "; ".join(state["results"] + caveats)}


def wire(tickets_node: Callable) -> StateGraph:
    builder = StateGraph(State)
    builder.add_node(reply)
    for name, node in {"docs": docs, "forum": forum, "tickets": tickets_node}.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
        builder.add_edge(name, "reply")
    builder.add_edge("reply", END)
    return builder


graph = wire(tickets).compile(name="failure")
tolerant = wire(tickets_or_failure).compile(name="tolerant")

SAMPLE_INPUT = {"question": "I cannot log in"}
