"""`slow` runs until a file named `go` appears, so a test decides when a step ends."""

import logging
import operator
import time
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph


class State(TypedDict):
    done: Annotated[list, operator.add]


def first(state):
    Path("called").touch()
    print("printed by first")
    logging.getLogger("shop").warning("logged by first")
    get_stream_writer()({"progress": 1})
    return {"done": ["first"]}


def slow(state):
    while not Path("go").exists():
        try:
            time.sleep(0.01)
        except KeyboardInterrupt:
            continue
    return {"done": ["slow"]}


builder = StateGraph(State).add_sequence([first, slow, ("last", lambda state: {"done": ["last"]})])
graph = builder.add_edge(START, "first").compile()
SAMPLE_INPUT = {"done": []}
