"""Stop for a person's approval, then resume

`review` calls interrupt() before a refund is paid. The run ends there, and the checkpointer keeps its place.

Look for: the answer starts a second run, in which `review` runs again from its first line. That is why the payment
has a node of its own, after the question.

Try: space to run it and answer "yes". Then restart it and answer "no".
"""

import time
from typing import Literal, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    order: str
    amount: int
    outcome: str


def quote(state: State) -> dict:
    time.sleep(0.2)
    return {"amount": 120}


def review(state: State) -> Command[Literal["pay", "decline"]]:
    time.sleep(0.12)
    answer = interrupt(f"Refund {state['amount']} for order {state['order']}? (yes or no)")
    return Command(goto="pay" if str(answer).lower() in ("yes", "y", "true") else "decline")


def pay(state: State) -> dict:
    time.sleep(0.2)
    return {"outcome": f"refunded {state['amount']}"}


def decline(state: State) -> dict:
    time.sleep(0.2)
    return {"outcome": "declined"}


builder = StateGraph(State)
builder.add_sequence([quote, review])
builder.add_node(pay)
builder.add_node(decline)
builder.add_edge(START, "quote")
builder.add_edge("pay", END)
builder.add_edge("decline", END)
graph = builder.compile(name="approval", checkpointer=InMemorySaver())

SAMPLE_INPUT = {"order": "A-1042"}
SAMPLE_CONFIG = {"configurable": {"thread_id": "refund"}}
