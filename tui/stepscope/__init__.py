"""Stepscope shows how a LangGraph graph really runs."""

import os
from contextlib import AbstractContextManager

__all__ = ["record"]


def record(trace: str | os.PathLike[str], *, values: bool = True) -> AbstractContextManager[None]:
    """Record every graph run inside the `with` block, in this process and in those it starts.

    `trace` is a new `.jsonl` file, or else a folder. With `values=False` only structure and timing are kept.
    """
    # Imported late: the viewer imports this package too, and must not wait for LangGraph.
    from stepscope.probe.recording import record_block

    return record_block(trace, values)
