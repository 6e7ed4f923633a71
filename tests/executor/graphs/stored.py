"""A graph that asks a question, on each kind of SQLite saver. THREADS names the database."""

import operator
import os
import sqlite3
from contextlib import asynccontextmanager
from typing import Annotated, TypedDict

import aiosqlite
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(TypedDict):
    seen: Annotated[list[str], operator.add]


def ask(state):
    return {"seen": [interrupt("Go on?")]}


builder = StateGraph(State).add_node(ask).add_edge(START, "ask")
builder.add_node("beside", lambda state: {"seen": [f"beside in {os.getpid()}"]}).add_edge(START, "beside")


def on_sync_saver():
    return builder.compile(checkpointer=SqliteSaver(sqlite3.connect(os.environ["THREADS"], check_same_thread=False)))


@asynccontextmanager
async def on_async_saver():
    async with AsyncSqliteSaver.from_conn_string(os.environ["THREADS"]) as saver:
        yield builder.compile(checkpointer=saver)


@asynccontextmanager
async def on_unopened_saver():
    connection = aiosqlite.connect(os.environ["THREADS"])
    yield builder.compile(checkpointer=AsyncSqliteSaver(connection))
    await connection.close()


def called_inside_a_node():
    def node(state):
        on_sync_saver().update_state({"configurable": {"thread_id": "7"}}, {"seen": ["inside"]}, as_node="ask")
        return {"seen": ["updated"]}

    return StateGraph(State).add_node(node).add_edge(START, "node")
