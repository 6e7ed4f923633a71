"""Keep a persistent checkpointer from being written: an in-memory one stands in, with a copy of each thread used."""

import sqlite3
from collections import defaultdict
from collections.abc import Generator
from contextlib import contextmanager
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

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        if thread := self._uncopied_thread(config):
            self._copy(thread, self._read(thread))
        return super().get_tuple(config)

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        if thread := self._uncopied_thread(config):
            saved: list[CheckpointTuple] = []
            try:
                with _without_setup(self.source):
                    saved = [each async for each in self.source.alist(thread)]
            except NotImplementedError:
                saved = self._read(thread)
            self._copy(thread, saved)
        return self.get_tuple(config)

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self.source.get_next_version(current, channel)

    def _uncopied_thread(self, config: Any) -> Any:
        thread_id = str(config["configurable"]["thread_id"])
        return None if thread_id in self._copied else {"configurable": {"thread_id": thread_id}}

    def _read(self, thread: Any) -> list[CheckpointTuple]:
        with _without_setup(self.source):
            return list(self.source.list(thread))
        return []

    def _copy(self, thread: Any, saved: list[CheckpointTuple]) -> None:
        self._copied.add(thread["configurable"]["thread_id"])
        for each in reversed(saved):
            place = {**each.config["configurable"], "checkpoint_id": None}
            parent: Any = each.parent_config or {"configurable": place}
            self.put(parent, each.checkpoint, each.metadata, each.checkpoint["channel_versions"])
            by_task = defaultdict(list)
            for task_id, channel, value in each.pending_writes or ():
                by_task[task_id].append((channel, value))
            for task_id, writes in by_task.items():
                self.put_writes(each.config, writes, task_id)


@contextmanager
def _without_setup(source: Any) -> Generator[None]:
    """SQLite savers create their tables on the first read. With no tables, there is nothing to copy."""
    if "Sqlite" in type(source).__name__:
        source.is_setup = True
    try:
        yield
    except sqlite3.OperationalError as error:
        if "no such table" not in str(error):
            raise


class Protector:
    """Gives each persistent checkpointer its one stand-in."""

    def __init__(self) -> None:
        self._stand_ins: dict[int, StandIn] = {}

    def __call__(self, saver: Any) -> Any:
        in_memory = isinstance(saver, StandIn) or (type(saver) is InMemorySaver and type(saver.storage) is defaultdict)
        if in_memory or not isinstance(saver, BaseCheckpointSaver):
            return saver
        return self._stand_ins.setdefault(id(saver), StandIn(saver))


def open_sqlite(path: str) -> Any:
    try:
        from langgraph.checkpoint.sqlite import SqliteSaver
    except ImportError:
        raise LoadError("--checkpointer sqlite: needs the package langgraph-checkpoint-sqlite.") from None
    try:
        connection = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
        connection.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        raise LoadError(f"Cannot read the checkpoints in {path}: {error}.") from None
    return SqliteSaver(connection)


def describe(saver: Any, own: bool) -> str | None:
    if isinstance(saver, StandIn):
        return f"in-memory copy of {type(saver.source).__name__}"
    if not isinstance(saver, BaseCheckpointSaver):
        return None
    return "in memory" if type(saver) is InMemorySaver and not own else f"own {type(saver).__name__}, written to"
