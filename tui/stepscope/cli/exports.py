"""Read a trace, and write or send it in another tool's form."""

import sys
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from stepscope.analysis.wording import count
from stepscope.cli import console
from stepscope.cli.sources import obtain
from stepscope.control.launch import RunOptions
from stepscope.events.tracefile import TraceError, create_private
from stepscope.output import perfetto


def export_trace(path: Path, target: str, output: Path | None, values: bool) -> None:
    otlp = _import_otlp() if target == "otlp" else None
    runs = obtain(path, RunOptions()).runs
    if not runs:
        raise TraceError(f"{path} holds no run.")
    if otlp and not output:
        with console.progress("Sending") as report:
            sent = otlp.send(runs, values, report)
        console.remark(f"stepscope: sent {count(sent, 'span')} to {otlp.endpoint()}")
        return
    with _opened(output) as file, console.progress("Writing") as report:
        (otlp or perfetto).write(runs, values, file, report)


def _import_otlp() -> ModuleType:
    try:
        from stepscope.output import otlp
    except ImportError as error:
        raise TraceError(
            f"--to otlp needs the OpenTelemetry SDK ({error}). Install Stepscope with its extra: 'stepscope[otlp]'."
        ) from None
    return otlp


@contextmanager
def _opened(output: Path | None) -> Generator[BinaryIO]:
    """Half an export is of no use, so a failure leaves no file."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    file = create_private(output)
    try:
        with file:
            yield file
    except BaseException as error:
        output.unlink()
        if isinstance(error, OSError):
            raise TraceError(f"Cannot write {output}: {error.strerror}.") from None
        raise
