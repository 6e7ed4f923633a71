"""Branch a thread at a checkpoint, with some keys set to new values."""

import time
from datetime import UTC, datetime
from typing import Any

from langgraph.checkpoint.base import copy_checkpoint
from langgraph.checkpoint.base.id import uuid6

from stepscope.events.commands import Fork
from stepscope.executor.edits import EditError, edited_values

SAVE_SECONDS = 1.0  # the engine saves in the background, so a paused step's checkpoint may be on its way


def at_checkpoint(config: Any, checkpoint: str | None) -> Any:
    """Without a checkpoint, at the thread's latest."""
    settings = {key: value for key, value in config.get("configurable", {}).items() if key != "checkpoint_id"}
    place = {"checkpoint_id": checkpoint, "checkpoint_ns": ""} if checkpoint else {}
    return {**config, "configurable": {**settings, **place}}


class Branch:
    """Making one checks the edits and changes nothing; `save` adds it to the thread."""

    def __init__(self, graph: Any, config: Any, fork: Fork) -> None:
        if not graph.checkpointer:
            raise EditError("A fork needs a checkpointer, and this graph has none. Restart it with one.")
        self._graph = graph
        self._config = at_checkpoint(config, fork.checkpoint)
        deadline = time.monotonic() + SAVE_SECONDS
        while not (saved := graph.checkpointer.get_tuple(self._config)):
            if time.monotonic() > deadline:
                raise EditError("The thread has no such checkpoint. A fork starts at a step of the outermost graph.")
            time.sleep(0.02)
        self._saved = saved
        state = graph.get_state(self._config).values
        self._values = edited_values(graph, state if isinstance(state, dict) else {}, fork.edits)

    def save(self) -> Any:
        """Returns the config that runs the branch.

        The values go straight into a sibling of the checkpoint. As an update they would pass through the reducers,
        and stay pending writes, which a fork of this fork would not see.
        """
        saver, saved = self._graph.checkpointer, self._saved
        checkpoint = copy_checkpoint(saved.checkpoint)
        checkpoint["id"], checkpoint["ts"] = str(uuid6()), datetime.now(UTC).isoformat()
        latest = max(checkpoint["channel_versions"].values(), default=None)
        versions = dict.fromkeys(self._values, saver.get_next_version(latest, None))
        checkpoint["channel_versions"].update(versions)
        checkpoint["channel_values"].update(self._values)
        parent = saved.parent_config or {"configurable": {**saved.config["configurable"], "checkpoint_id": None}}
        saver.put(parent, checkpoint, {**saved.metadata, "source": "fork"}, versions)
        return at_checkpoint(self._config, None)
