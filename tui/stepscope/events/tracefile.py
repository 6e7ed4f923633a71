"""Where a trace lives on disk: one `.jsonl` file that every process appends to, or a folder with a file for each."""

import os
from pathlib import Path
from typing import BinaryIO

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
        with create_private(trace) as file:
            file.write(msgspec.json.encode(Batch(FORMAT_VERSION, "")) + b"\n")
    except OSError as error:
        raise _creation_error(trace, error) from None


def create_private(path: Path) -> BinaryIO:
    """A new file that only the user can read. One that exists is refused."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return open(os.open(path, _APPEND | os.O_EXCL, _PRIVATE), "wb")
    except OSError as error:
        raise _creation_error(path, error) from None


def _creation_error(path: Path, error: OSError) -> TraceError:
    if not isinstance(error, FileExistsError):
        return TraceError(f"Cannot create {path}: {error.strerror}.")
    if os.path.lexists(path):
        return TraceError(f"{path} exists already. Remove it, or choose another name.")
    return TraceError(f"Cannot create {path}: {error.filename} is not a folder.")


def size_of(trace: Path) -> int:
    return sum(path.stat().st_size for path in files_of(trace) if path.exists())


def append(trace: Path, process: str, lines: bytes) -> None:
    """Opened anew each time, because programs close descriptors that they do not know, as daemons do."""
    path = trace if is_single_file(trace) else trace / f"{process}{SUFFIX}"
    with open(os.open(path, _APPEND, _PRIVATE), "wb") as file:
        file.write(lines)


def files_of(trace: Path) -> list[Path]:
    # macOS leaves a ._ file beside each one in an archive.
    return sorted(trace.rglob(f"[!.]*{SUFFIX}")) if trace.is_dir() else [trace]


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
