"""Run a command with every Python process in it recording itself."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from stepscope.events import tracefile


def run_recorded(command: Sequence[str], trace: Path, values: bool) -> tuple[int, list[str]]:
    """Its exit status, and what kept any of it from being recorded."""
    size_before = tracefile.size_of(trace)
    with tempfile.TemporaryDirectory(prefix="stepscope-", ignore_cleanup_errors=True) as folder:
        environment = {**os.environ, **tracefile.recording_variables(trace, values), tracefile.STATUS_VARIABLE: folder}
        process = subprocess.Popen(command, env=environment, close_fds=False)
        # The terminal sends Ctrl-C to the command as well, and it is the command's to handle.
        signal.signal(signal.SIGINT, lambda *_: None if _in_foreground() else process.send_signal(signal.SIGINT))
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda number, _: process.send_signal(number))
        status = process.wait()
        reports = [file.read_text(encoding="utf-8") for file in Path(folder).iterdir()]
    remarks = _explain(reports)
    if not remarks and tracefile.size_of(trace) == size_before:
        remarks = ["No run was recorded: the program imported LangGraph, but called no graph."]
    return (128 - status if status < 0 else status), remarks


def _in_foreground() -> bool:
    if not hasattr(os, "tcgetpgrp"):
        return True
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _explain(reports: list[str]) -> list[str]:
    failures = sorted({report.removeprefix("failed ") for report in reports if report.startswith("failed ")})
    if "attached" in reports:
        # A launcher on another Python is no cause for concern once the program itself was recorded.
        return [failure for failure in failures if "could not start" in failure]
    if failures:
        return [f"No process was recorded. {failure}" for failure in failures]
    if reports:
        return ["No process was recorded: Python started, but never imported LangGraph."]
    return [
        "No process was recorded: the command started no Python that reads PYTHONPATH. "
        "The options -I, -E and -S, and containers, shut Stepscope out."
    ]
