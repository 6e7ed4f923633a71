"""Leave word when a node ends or copies the process that it runs in."""

import faulthandler
import os
from typing import NoReturn

from stepscope.probe.patches import Patches
from stepscope.probe.recorder import Recorder

_PID = os.getpid()


def is_forked() -> bool:
    return os.getpid() != _PID


def watch_for_crashes(recorder: Recorder) -> None:
    """Call this while standard error still goes to the viewer, which shows it once this process has died."""
    faulthandler.enable(os.dup(2), all_threads=False)
    exit_at_once = os._exit

    def flush_and_exit(status: int) -> NoReturn:
        try:
            recorder.flush()
        finally:
            exit_at_once(status)

    Patches().replace(os, "_exit", flush_and_exit)


def leave_if_forked(error: BaseException | None) -> None:
    """A node's forked child that comes back out of the graph would wait for commands for ever."""
    if is_forked():
        status = error.code or 0 if isinstance(error, SystemExit) else int(error is not None)
        os._exit(status if isinstance(status, int) else 1)
