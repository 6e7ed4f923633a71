"""Search three sources at once, merge and rank

`plan` fans out to three searches, a reducer gathers their notes, and `rank` picks the best.

Look for: the three searches share one step, each on a thread of its own. The quick ones wait at the barrier for
`ticket`. Only then are the notes merged, in name order, although `wiki` finished first.

Try: n to run one step, or space to run them all. m switches to astream(), where the lone nodes hop too. c compares
the two modes.
"""

import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    topic: str
    notes: Annotated[list[str], operator.add]
    answer: str


def plan(state: State) -> dict:
    time.sleep(0.04)
    return {"topic": max(state["question"].rstrip("?").split(), key=len, default="")}


def wiki(state: State) -> dict:
    time.sleep(0.06)
    return {"notes": [f"wiki: policy on {state['topic']}"]}


def ticket(state: State) -> dict:
    time.sleep(0.38)
    return {"notes": ["ticket: 2 similar"]}


def manual(state: State) -> dict:
    time.sleep(0.14)
    return {"notes": ["manual: section 4"]}


def rank(state: State) -> dict:
    time.sleep(0.04)
    return {"answer": max(state["notes"], key=lambda note: state["topic"] in note)}


builder = StateGraph(State)
builder.add_node(plan)
builder.add_node(wiki)
builder.add_node(ticket)
builder.add_node(manual)
builder.add_node(rank)
builder.add_edge(START, "plan")
for source in ("wiki", "ticket", "manual"):
    builder.add_edge("plan", source)
    builder.add_edge(source, "rank")
builder.add_edge("rank", END)
graph = builder.compile(name="research")

SAMPLE_INPUT = {"question": "How do refunds work?"}
