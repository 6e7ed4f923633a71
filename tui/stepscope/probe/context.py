"""What every part of the probe shares: the clock, the running task, and the guard around its own faults."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from time import perf_counter_ns, time
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

if TYPE_CHECKING:
    from stepscope.probe.recorder import Recorder
    from stepscope.probe.task import TaskWatch

Arguments = TypeVarTuple("Arguments")
R = TypeVar("R")

_ORIGIN = perf_counter_ns()
EPOCH = time()

CURRENT_TASK: ContextVar["TaskWatch | None"] = ContextVar("stepscope_task", default=None)
CURRENT_RECORDER: ContextVar["Recorder | None"] = ContextVar("stepscope_recorder", default=None)
RECORDERS: list["Recorder"] = []


def now() -> int:
    return (perf_counter_ns() - _ORIGIN) // 1000


def current_recorder() -> "Recorder | None":
    """The innermost recording around this code; for a thread that began outside any, the latest."""
    recorder = CURRENT_RECORDER.get()
    if recorder in RECORDERS:
        return recorder
    return RECORDERS[-1] if RECORDERS else None


def report_fault(error: Exception) -> None:
    # Even this can fail, when the graph has used up the stack.
    with suppress(Exception):
        place = traceback.extract_tb(error.__traceback__)[-1]
        if recorder := current_recorder():
            recorder.fault(f"{type(error).__name__}: {error} ({place.name}, {place.filename}:{place.lineno})")


def guarded(function: Callable[[*Arguments], R]) -> Callable[[*Arguments], R | None]:
    """Turn an exception into a fault of the recording, so that it never reaches the user's graph."""

    @wraps(function)
    def guard(*args: *Arguments) -> R | None:
        try:
            return function(*args)
        except Exception as error:
            report_fault(error)
            return None

    return guard
