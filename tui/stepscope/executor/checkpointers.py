"""Keep a persistent checkpointer from being written: an in-memory one stands in, with a copy of each thread used."""

import asyncio
import random
import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver

from stepscope.executor.finder import LoadError


class StandIn(InMemorySaver):
    def __init__(self, source: Any) -> None:
        super().__init__(serde=source.serde)
        self.source = source
        self._copied: set[str] = set()
        if "Sqlite" in type(source).__name__ or hasattr(source, "_has_task_path"):
            source.is_setup = True  # or its first read would create and migrate tables

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        if thread := self._uncopied_thread(config):
            self._copy(thread, _read(self.source, thread))
        return super().get_tuple(config)

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        if thread := self._uncopied_thread(config):
            try:
                saved = await _aread(self.source, thread)
            except NotImplementedError:
                saved = _read(self.source, thread)
            self._copy(thread, saved)
        return self.get_tuple(config)

    def get_next_version(self, current: Any, channel: None) -> Any:
        version = self.source.get_next_version(current, channel)
        # Values are kept here by version, so two branches of a thread must not count up to the same one.
        return int(version) + random.SystemRandom().random() if isinstance(version, int | float) else version

    def _uncopied_thread(self, config: Any) -> Any:
        thread_id = str(config["configurable"]["thread_id"])
        return None if thread_id in self._copied else {"configurable": {"thread_id": thread_id}}

    def _copy(self, thread: Any, saved: list[CheckpointTuple]) -> None:
        for each in reversed(saved):
            place = {**each.config["configurable"], "checkpoint_id": None}
            parent: Any = each.parent_config or {"configurable": place}
            self.put(parent, each.checkpoint, each.metadata, each.checkpoint["channel_versions"])
            by_task = defaultdict(list)
            for task_id, channel, value in each.pending_writes or ():
                by_task[task_id].append((channel, value))
            # A DeltaChannel is rebuilt from these writes, in the order of their tasks' paths.
            for order, (task_id, writes) in enumerate(by_task.items()):
                self.put_writes(each.config, writes, task_id, f"{order:09}")
        self._copied.add(thread["configurable"]["thread_id"])


def _read(source: Any, thread: Any) -> list[CheckpointTuple]:
    loop = getattr(source, "loop", None)
    if isinstance(loop, asyncio.AbstractEventLoop) and not asyncio._get_running_loop():
        if loop.is_closed():  # the module built its saver inside an `asyncio.run` of its own
            return asyncio.run(_aread(source, thread))
        return asyncio.run_coroutine_threadsafe(_aread(source, thread), loop).result()
    try:
        saved = list(source.list(thread))
    except sqlite3.OperationalError as error:
        return _read(source, thread) if _worth_retrying(source, error) else []
    for config, values, key in _transcripts(saved):
        values[key] = [entry.value for entry in source.get_transcript(config=config, ref=values[key]).entries]
    return saved


async def _aread(source: Any, thread: Any) -> list[CheckpointTuple]:
    connection: Any = getattr(source, "conn", None)
    if type(connection).__module__.startswith("aiosqlite") and connection._connection is None:
        await connection  # the set-up that was skipped would have opened it
    try:
        saved = [each async for each in source.alist(thread)]
    except sqlite3.OperationalError as error:
        return await _aread(source, thread) if _worth_retrying(source, error) else []
    for config, values, key in _transcripts(saved):
        values[key] = [entry.value for entry in (await source.aget_transcript(config=config, ref=values[key])).entries]
    return saved


def _worth_retrying(source: Any, error: sqlite3.OperationalError) -> bool:
    """A database that was never set up has nothing to copy, and an older one is read without its missing column."""
    if "no such table" in str(error):
        return False
    if "task_path" not in str(error) or not getattr(source, "_has_task_path", False):
        raise error
    source._has_task_path = False
    return True


def _transcripts(saved: list[CheckpointTuple]) -> list[tuple[Any, dict[str, Any], str]]:
    """A TranscriptChannel's checkpoint only points into its saver. It accepts a plain list instead."""
    return [
        (each.config, each.checkpoint["channel_values"], key)
        for each in saved
        for key, value in each.checkpoint["channel_values"].items()
        if type(value).__name__ == "_TranscriptRef"
    ]


class Protector:
    """Gives each persistent checkpointer its one stand-in."""

    def __init__(self) -> None:
        self._stand_ins: dict[int, StandIn] = {}

    def __call__(self, saver: Any) -> Any:
        in_memory = isinstance(saver, StandIn) or (type(saver) is InMemorySaver and type(saver.storage) is defaultdict)
        if in_memory or not isinstance(saver, BaseCheckpointSaver):
            return saver
        return self._stand_ins.setdefault(id(saver), StandIn(saver))


def open_sqlite(path: str, serde: Any) -> Any:
    try:
        from langgraph.checkpoint.sqlite import SqliteSaver
    except ImportError:
        raise LoadError("--checkpointer sqlite: needs the package langgraph-checkpoint-sqlite.") from None
    try:
        connection = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
        connection.execute("SELECT 1 FROM checkpoints LIMIT 1")
    except sqlite3.Error as error:
        raise LoadError(f"Cannot read the checkpoints in {path}: {error}.") from None
    return SqliteSaver(connection, serde=serde)


def describe(saver: Any, own: bool) -> str | None:
    if isinstance(saver, StandIn):
        return f"in-memory copy of {type(saver.source).__name__}"
    if not isinstance(saver, BaseCheckpointSaver):
        return None
    return "in memory" if type(saver) is InMemorySaver and not own else f"own {type(saver).__name__}, written to"
