"""A persistent checkpointer is read, never written."""

import asyncio
import json
import os
import sqlite3
from contextlib import closing
from typing import Annotated, TypedDict

import aiosqlite
import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from stepscope.events.commands import Edit, Fork, Resume
from stepscope.executor.checkpointers import StandIn, open_sqlite
from stepscope.executor.finder import LoadError
from tests.executor.driver import GRAPHS, driving
from tests.executor.graphs import stored
from tests.support import MODES, call, report

THREAD = {"configurable": {"thread_id": 7}}
RESUMED = {"seen": ["stored", "yes", f"beside in {os.getpid()}"]}


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "threads.db"
    with SqliteSaver.from_conn_string(str(path)) as saver:
        stored.builder.compile(checkpointer=saver).invoke({"seen": ["stored"]}, THREAD)
    return path


def run(name, database, *options):
    target = f"{GRAPHS / 'stored.py'}:{name}"
    return report(target, "--config", json.dumps(THREAD), *options, env={**os.environ, "THREADS": str(database)})


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["on_sync_saver", "on_async_saver"])
def test_a_stored_thread_is_continued_and_the_database_is_unchanged(database, name, mode):
    before = database.read_bytes()
    (resumed,) = run(name, database, "--mode", mode, "--resume", '"yes"')
    assert resumed["output"] == RESUMED
    assert database.read_bytes() == before
    with SqliteSaver.from_conn_string(str(database)) as saver:
        assert stored.builder.compile(checkpointer=saver).invoke(Command(resume="yes"), THREAD) == RESUMED


def test_an_async_saver_that_is_not_yet_open(database):
    assert run("on_unopened_saver", database, "--resume", '"yes"')[0]["output"] == RESUMED


@pytest.mark.parametrize("mode", MODES)
def test_an_async_saver_whose_loop_has_closed(database, mode):
    async def opened():
        return AsyncSqliteSaver(await aiosqlite.connect(database))

    saver = asyncio.run(opened())
    try:
        assert call(stored.builder.compile(checkpointer=StandIn(saver)), Command(resume="yes"), mode, THREAD) == RESUMED
    finally:
        asyncio.run(saver.conn.close())


def test_a_database_can_be_named(database):
    before = database.read_bytes()
    runs = run("builder", database, "--checkpointer", f"sqlite:{database}", "--input", "null", "--resume", '"yes"')
    assert [each["status"] for each in runs] == ["interrupted", "done"]
    assert (runs[1]["output"], database.read_bytes()) == (RESUMED, before)


def test_a_saver_made_inside_a_node_is_protected_too(database):
    before = database.read_bytes()
    assert run("called_inside_a_node", database)[0]["output"] == {"seen": ["updated"]}
    assert database.read_bytes() == before


@pytest.mark.parametrize("mode", MODES)
def test_own_writes_and_forks(database, mode):
    options = {"mode": mode, "config": THREAD, "checkpointer": "own", "environment": {"THREADS": str(database)}}
    with driving(f"{GRAPHS / 'stored.py'}:on_async_saver", **options) as driver:
        assert driver.loaded.checkpointer == "own AsyncSqliteSaver, written to"
        resumed = driver.finish(Resume("yes"))
        driver.finish(Fork(resumed.steps[0].checkpoint, [Edit(["seen"], ["forked"])]))
        driver.finish(Resume("no"))
    with SqliteSaver.from_conn_string(str(database)) as saver:
        assert stored.builder.compile(checkpointer=saver).get_state(THREAD).values["seen"][:2] == ["forked", "no"]


@pytest.mark.parametrize("mode", MODES)
def test_an_older_or_empty_database_is_not_migrated(database, tmp_path, mode):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("ALTER TABLE writes DROP COLUMN task_path")
    for path, input, key in ((database, Command(resume="yes"), "seen"), (tmp_path / "new.db", {}, "__interrupt__")):
        with SqliteSaver.from_conn_string(str(path)) as saver:
            before = path.read_bytes()
            assert key in call(stored.builder.compile(checkpointer=StandIn(saver)), input, mode, THREAD)
        assert path.read_bytes() == before


def test_a_file_with_no_checkpoints_is_refused(tmp_path):
    (tmp_path / "text").write_text("not a database, but long enough to be read as one " * 5)
    (tmp_path / "empty").touch()
    for name, why in (("missing", "unable to open"), ("text", "not a database"), ("empty", "no such table")):
        with pytest.raises(LoadError, match=why):
            open_sqlite(str(tmp_path / name), None)
    assert not (tmp_path / "missing").exists()


@pytest.mark.parametrize("mode", MODES)
def test_a_thread_with_a_transcript_is_copied(mode):
    channel = pytest.importorskip("langgraph.channels.transcript").TranscriptChannel
    state = TypedDict("state", {"messages": Annotated[list, channel(list)]})  # noqa: UP013
    builder = StateGraph(state).add_node("say", lambda state: {"messages": [("ai", "hi")]}).add_edge(START, "say")
    source = InMemorySaver()
    builder.compile(checkpointer=source).invoke({"messages": ["one"]}, THREAD)
    output = call(builder.compile(checkpointer=StandIn(source)), {"messages": ["two"]}, mode, THREAD)
    assert [message.content for message in output["messages"]] == ["one", "hi", "two", "hi"]


def test_branches_stay_apart_when_the_source_counts_its_versions():
    class Counting(BaseCheckpointSaver):
        def list(self, config):
            return []

    graph = stored.builder.compile(checkpointer=StandIn(Counting()))
    graph.invoke({"seen": []}, THREAD)
    root = graph.get_state(THREAD).config
    branches = [graph.update_state(root, {"seen": [word]}, as_node="ask") for word in ("left", "right")]
    assert [graph.get_state(each).values["seen"][-1] for each in branches] == ["left", "right"]
