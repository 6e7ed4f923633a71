"""Start and stop recording. The engine is patched only while something records."""

import atexit
import os
import threading
from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from stepscope.events import tracefile
from stepscope.probe import logs, seams, spans
from stepscope.probe.context import CURRENT_RECORDER, RECORDERS
from stepscope.probe.patches import Patches
from stepscope.probe.recorder import Recorder

_patches = Patches()
_lock = threading.RLock()
_blocks: list[dict[str, str]] = []  # the variables of each open `record` block
_outer_variables: dict[str, str | None] = {}


def start(recorder: Recorder, *, prints: bool = True) -> None:
    with _lock:
        if not _patches:
            seams.install(_patches)
            spans.install(_patches)
            logs.install(_patches, prints=prints)
        RECORDERS.append(recorder)


def stop(recorder: Recorder) -> None:
    with _lock:
        if recorder in RECORDERS:
            RECORDERS.remove(recorder)
        if not RECORDERS:
            _patches.undo()
    recorder.close()


def start_file(trace: Path, values: bool) -> Recorder:
    recorder = Recorder(partial(tracefile.append, trace.absolute()), values=values)
    start(recorder)
    return recorder


@contextmanager
def record_block(trace: str | os.PathLike[str], values: bool) -> Generator[None]:
    path = Path(trace)
    tracefile.create(path)
    recorder = start_file(path, values)
    outer = CURRENT_RECORDER.get()
    CURRENT_RECORDER.set(recorder)
    try:
        with _inherited_by_children(tracefile.recording_variables(path, values)):
            yield
    finally:
        CURRENT_RECORDER.set(outer)
        stop(recorder)


@contextmanager
def _inherited_by_children(variables: dict[str, str]) -> Generator[None]:
    """Blocks in different threads overlap, so the environment follows whichever are open rather than a stack."""
    with _lock:
        if not _blocks:
            _outer_variables.update({name: os.environ.get(name) for name in variables})
        _blocks.append(variables)
        os.environ.update(variables)
    try:
        yield
    finally:
        with _lock:
            _blocks.remove(variables)
            for name, value in (_blocks[-1] if _blocks else _outer_variables).items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    for recorder in RECORDERS[:]:
        recorder.start()
        if recorder.gate:  # the pipe to the viewer belongs to the parent
            RECORDERS.remove(recorder)
            recorder.close()


@atexit.register
def _flush_all() -> None:
    for recorder in RECORDERS:
        recorder.flush()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
