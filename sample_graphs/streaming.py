"""Streaming progress costs the fast path

`download` is a `def` node that reports its progress through get_stream_writer().

Look for: by default nobody listens, and every step takes the fast path. With the `custom` stream mode the caller
must stay free to hand out chunks, so under stream() even a lone task hops to the pool. The writer works on any
thread, because context variables follow a hop.

Try: space to run it. Then s to add `custom`, run it again, and watch the progress arrive in the log.
"""

import time
from typing import TypedDict

from langgraph.config import get_stream_writer
from langgraph.graph import END, START, StateGraph

PARTS = 4


class State(TypedDict):
    file: str
    parts: int
    status: str


def download(state: State) -> dict:
    write = get_stream_writer()
    for part in range(1, PARTS + 1):
        time.sleep(0.12)
        write({"file": state["file"], "percent": 100 * part // PARTS})
    return {"parts": PARTS}


def verify(state: State) -> dict:
    time.sleep(0.08)
    return {"status": f"{state['parts']} parts of {state['file']} verified"}


builder = StateGraph(State)
builder.add_sequence([download, verify])
builder.add_edge(START, "download")
builder.add_edge("verify", END)
graph = builder.compile(name="streaming")

SAMPLE_INPUT = {"file": "report.pdf"}
