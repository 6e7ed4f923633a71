import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


def echo(state):
    return {"messages": [("ai", f"heard {len(state['messages'])}: {state['messages'][-1].content}")]}


chat = StateGraph(MessagesState).add_node(echo).add_edge(START, "echo").compile()


class Form(TypedDict):
    city: str
    api_key: str
    days: int


form = StateGraph(Form).add_node("plan", lambda s: {"days": s["days"] + 1}).add_edge(START, "plan").compile()


class Desks(TypedDict):
    answers: Annotated[list, operator.add]


desks = StateGraph(Desks)
for desk in ("finance", "legal"):
    desks.add_node(desk, lambda state, desk=desk: {"answers": [f"{desk}={interrupt(f'ok for {desk}?')}"]})
    desks.add_edge(START, desk)
approvals = desks.compile()
