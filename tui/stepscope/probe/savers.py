"""Substitute the checkpointer of every graph in the process, those built or called inside nodes too."""

from collections.abc import Callable
from typing import Any

from langgraph.pregel.main import Pregel

from stepscope.probe.patches import Patches


def substitute_checkpointers(substitute: Callable[[Any], Any], patches: Patches) -> None:
    # Every use of a checkpointer, to run or to update a state, passes it through this method first.
    original = Pregel._apply_checkpointer_allowlist
    patches.replace(Pregel, original.__name__, lambda graph, saver: original(graph, substitute(saver)))
