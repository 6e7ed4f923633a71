"""Nodes that misbehave. The input names the one to run."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    node: str
    value: Any


def exits(state):
    sys.exit(3)


def exits_at_once(state):
    os._exit(3)


def segfaults(state):
    ctypes.string_at(0)


def forks(state):
    if (child := os.fork()) == 0:
        print("from the fork")
        sys.exit(5)
    return {"value": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}


def reads(state):
    return {"value": [sys.stdin.read(), os.read(0, 10).decode()]}


def floods(state):
    for number in range(60_000):
        print(number)
        os.write(1, b"\xff raw\n")
    print("x" * 5_000_000)
    return {"value": "flooded"}


def closes(state):
    sys.stdout.close()
    os.close(1)
    os.close(2)
    return {"value": "closed"}


def hangs(state):
    print("\x1b[2Jhanging")
    Path("ready").touch()
    time.sleep(600)


def holds_the_gil(state):
    sleeper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
    Path("pids").write_text(f"{os.getpid()} {sleeper.pid}")
    Path("ready").touch()
    sum(range(10**15))


def endless(state):
    if state.get("value") == 100:
        Path("ready").touch()
    return {"value": state.get("value", 0) + 1}


builder = StateGraph(State)
for node in (exits, exits_at_once, segfaults, forks, reads, floods, closes, hangs, holds_the_gil, endless):
    builder.add_node(node)
builder.add_conditional_edges(START, lambda state: state["node"]).add_edge("endless", "endless")
graph = builder.compile().with_config(recursion_limit=10**9)

if __name__ == "__main__":
    print(graph.invoke({"node": sys.argv[1]}))
