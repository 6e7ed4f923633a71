"""An ordinary FastAPI server that knows nothing of Stepscope. Each node reports where it ran."""

import asyncio
import json
import operator
import os
import threading
import time
from pathlib import Path
from typing import Annotated, TypedDict

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langgraph.graph import START, StateGraph


class State(TypedDict):
    request: str
    seen: Annotated[list, operator.add]


def report(node, state):
    try:
        placement = asyncio.get_running_loop() and "loop"
    except RuntimeError:
        placement = "executor"
    return {"seen": [[node, state["request"], placement, threading.current_thread().name]]}


async def plan(state):
    return report("plan", state)


def lookup(state):
    time.sleep(0.005)
    return report("lookup", state)


async def hang(request):
    """Until a file of that name appears."""
    outcome = "cancelled"
    try:
        while not Path(request).exists():
            await asyncio.sleep(0.01)
        outcome = "ok"
    finally:
        print(f"{request} ended {outcome}.", flush=True)


async def fetch(state):
    await (hang(state["request"]) if state["request"].startswith("hang") else asyncio.sleep(0.005))
    return report("fetch", state)


def answer(state):
    return report("answer", state)


builder = StateGraph(State)
for node in (plan, lookup, fetch, answer):
    builder.add_node(node)
builder.add_edge(START, "plan").add_edge("plan", "lookup").add_edge("plan", "fetch")
graph = builder.add_edge(["lookup", "fetch"], "answer").compile()

app = FastAPI()


async def updates(api, request):
    if api == "astream":
        async for chunk in graph.astream({"request": request}):
            yield chunk
    else:
        async for event in graph.astream_events({"request": request}):
            if event["event"] == "on_chain_stream" and not event["parent_ids"]:
                yield event["data"]["chunk"]


@app.get("/worker")
async def worker():
    return {"pid": os.getpid(), "loop": type(asyncio.get_running_loop()).__module__.partition(".")[0]}


@app.get("/run/{api}/{request}")
async def run(api: str, request: str):
    async def lines():
        async for chunk in updates(api, request):
            for update in chunk.values():
                yield json.dumps(update["seen"][0]) + "\n"

    return StreamingResponse(lines(), headers={"worker": str(os.getpid())})
