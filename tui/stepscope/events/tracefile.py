"""Where a trace lives on disk: one `.jsonl` file that every process appends to, or a folder with a file for each."""

import os
from pathlib import Path

import msgspec

from stepscope.events.schema import FORMAT_VERSION, Batch

SUFFIX = ".jsonl"
TRACE_VARIABLE = "STEPSCOPE_TRACE"
VALUES_VARIABLE = "STEPSCOPE_VALUES"
STATUS_VARIABLE = "STEPSCOPE_STATUS"
BOOT_FOLDER = Path(__file__).parent.parent / "probe" / "boot"

_PRIVATE = 0o600
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class TraceError(Exception):
    """A trace cannot be made or read; the message says why."""


def is_single_file(trace: Path) -> bool:
    return trace.name.endswith(SUFFIX)


def create(trace: Path) -> None:
    """Make an empty trace. A file that exists is refused; a folder is added to."""
    try:
        if not is_single_file(trace):
            trace.mkdir(mode=0o700, parents=True, exist_ok=True)
            return
        trace.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(trace, _APPEND | os.O_EXCL, _PRIVATE), "wb") as file:
            file.write(msgspec.json.encode(Batch(FORMAT_VERSION, "")) + b"\n")
    except FileExistsError as error:
        raise TraceError(f"{error.filename} exists already. Remove it, or choose another name.") from None
    except OSError as error:
        raise TraceError(f"Cannot create {trace}: {error.strerror}.") from None


def append(trace: Path, process: str, lines: bytes) -> None:
    """Opened anew each time, because programs close descriptors that they do not know, as daemons do."""
    path = trace if is_single_file(trace) else trace / f"{process}{SUFFIX}"
    with open(os.open(path, _APPEND, _PRIVATE), "wb") as file:
        file.write(lines)


def files_of(trace: Path) -> list[Path]:
    return sorted(trace.rglob(f"*{SUFFIX}")) if trace.is_dir() else [trace]


def recording_variables(trace: Path, values: bool) -> dict[str, str]:
    """The environment variables under which any Python process records itself."""
    others = [
        entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", str(BOOT_FOLDER))
    ]
    return {
        TRACE_VARIABLE: str(trace.absolute()),
        VALUES_VARIABLE: str(int(values)),
        "PYTHONPATH": os.pathsep.join([str(BOOT_FOLDER), *others]),
    }
