"""Names, values, logs and errors that look like markup, Mermaid or terminal commands."""

import os
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph

NASTY = "[bold red]x[/] \x1b[2J\x1b]0;title\x07 \x9b31m [@click=app.quit]y[/]"
State = TypedDict("State", {"값": Any, "[/]": Any})


def speak(state):
    print(NASTY)
    loop = []
    loop.append(loop)
    return {"값": ["안녕하세요", NASTY, float("nan"), b"\xff", {(1, 2): "\ud800"}, loop, 10**5000], "[/]": {"$": NASTY}}


def fail(state):
    raise ValueError(NASTY)


names = ["검색", '"] --> end [red]\x1b[31m']
graph = StateGraph(State).add_sequence([(names[0], speak), (names[1], fail)]).add_edge(START, names[0]).compile()
dying = StateGraph(State).add_node("leave", lambda state: os._exit(7)).add_edge(START, "leave").compile()
SAMPLE_INPUT = {"값": 0}
