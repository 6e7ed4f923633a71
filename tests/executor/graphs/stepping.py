"""One graph with many shapes, chosen by its input, so that one process serves many tests."""

import asyncio
import operator
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    begin: list[str]
    folder: str
    seen: Annotated[list[str], operator.add]


class Inner(TypedDict):
    unused: str


def noting(name):
    return lambda state: {"seen": [name]}


def line(*nodes):
    return StateGraph(Inner).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


def nothing(state):
    return {}


inner = line(("x", nothing), ("deep", line(("p", nothing), ("q", nothing))), ("y", nothing))
pair = line(("first", nothing), ("second", nothing))


def wait_for_file(state):
    while not Path(state["folder"], "go").exists():
        time.sleep(0.005)
    return {"seen": ["sibling"]}


def fail_on_file(state):
    wait_for_file(state)
    raise ValueError("the sibling failed")


async def await_file(state):
    while not Path(state["folder"], "go").exists():
        await asyncio.sleep(0.005)
    return {"seen": ["sibling"]}


async def timed(state):
    await pair.ainvoke({"unused": ""})


async def on_loop(state):
    pair.invoke({"unused": ""})


def tidy(state):
    try:
        print("working")
        time.sleep(600)
    finally:
        Path(state["folder"], "tidied").touch()


async def atidy(state):
    try:
        print("working")
        await asyncio.sleep(600)
    finally:
        Path(state["folder"], "tidied").touch()


def wrapper(state):
    try:
        pair.invoke({"unused": ""})
    finally:
        Path(state["folder"], "tidied").touch()


def hang(state):
    print(subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"]).pid)
    time.sleep(0.2)  # lets the line out
    sum(range(10**15))  # holds the GIL, and heeds no signal


builder = StateGraph(State)
builder.add_sequence([("a", noting("a")), ("sub", inner), ("b", noting("b")), ("c", noting("c"))])
for node in (wait_for_file, fail_on_file, await_file, on_loop, tidy, atidy, wrapper, hang):
    builder.add_node(node)
builder.add_node("left", pair).add_node("right", pair)
builder.add_node(timed, timeout=30)
builder.add_edge("timed", "c").add_edge("on_loop", "c")
builder.add_conditional_edges(START, lambda state: state["begin"])
graph = builder.compile()

SAMPLE_INPUT = {"begin": ["a"], "folder": ""}
