"""A state with a key of every kind, for forks."""

import operator
from typing import Annotated, Any

from langchain_core.messages import AIMessage, AnyMessage
from langgraph.channels import Topic
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import interrupt
from pydantic import BaseModel, Field


class Order(BaseModel):
    item: str = "tea"
    amount: int = Field(1, gt=0)
    password: str = "planted-in-an-order"


def extend(state, writes):
    return [*state, *(item for write in writes for item in write)]


class State(BaseModel):
    seen: Annotated[list[str], operator.add] = []
    chat: Annotated[list[AnyMessage], add_messages] = []
    deltas: Annotated[list[str], DeltaChannel(extend)] = []
    topic: Annotated[list[str], Topic(str, accumulate=True)] = []
    best: Annotated[Any, lambda old, new: new] = None
    order: Order = Order()
    limit: int = Field(5, le=10)
    ask: bool = False
    saw: dict = {}


def first(state):
    chat = [AIMessage("hello", id="greeting", name="bot")]
    return {"seen": ["first"], "chat": chat, "deltas": ["first"], "topic": "first", "order": Order()}


def second(state):
    return {"seen": [interrupt("Go on?") if state.ask else "second"], "deltas": ["second"]}


def third(state):
    saw = {
        "chat": [[type(message).__name__, message.content, message.name] for message in state.chat],
        "order": [type(state.order).__name__, state.order.amount, len(state.order.password)],
        **{key: getattr(state, key) for key in ("deltas", "topic", "best", "limit")},
    }
    return {"seen": ["third"], "saw": saw}


graph = StateGraph(State).add_sequence([first, second, third]).add_edge(START, "first")
SAMPLE_INPUT = {"limit": 5}
