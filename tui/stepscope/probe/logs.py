"""Catch what a task says: prints, logging records and stream-writer values."""

import builtins
import logging
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

from stepscope.events.schema import Logged, LogSource
from stepscope.events.snapshot import learn_secrets
from stepscope.probe.context import CURRENT_TASK, guarded, now
from stepscope.probe.frames import MAX_MESSAGE, free_text
from stepscope.probe.patches import Patches

if TYPE_CHECKING:
    from stepscope.probe.task import TaskWatch

MAX_LINES_PER_TASK = 10_000


class _Handling(threading.local):
    record = False  # a handler is writing out a record that has been logged already


_handling = _Handling()


def _admit(watch: "TaskWatch") -> bool:
    watch.lines_logged += 1
    if watch.lines_logged == MAX_LINES_PER_TASK + 1:
        watch.recorder.emit(
            Logged(watch.id, now(), "stderr", f"[cut: this task logged over {MAX_LINES_PER_TASK:,} lines]")
        )
    return watch.recorder.values and watch.lines_logged <= MAX_LINES_PER_TASK


def _log_line(watch: "TaskWatch", source: LogSource, line: str) -> None:
    if _admit(watch):
        watch.recorder.emit(Logged(watch.id, now(), source, free_text(line)))


@guarded
def capture(source: LogSource, text: str) -> bool:
    """Log text under the running task, by whole lines, so that no secret is split. False outside any task."""
    watch = CURRENT_TASK.get()
    if watch is None:
        return False
    if _handling.record:
        return True
    if watch.unfinished_lines is None:
        watch.unfinished_lines = {}
    key = (source, threading.get_ident())
    *lines, rest = (watch.unfinished_lines.pop(key, "") + text).split("\n")
    if len(rest) > MAX_MESSAGE:
        lines.append(rest)
    elif rest:
        watch.unfinished_lines[key] = rest
    for line in lines:
        _log_line(watch, source, line)
    return True


def finish_lines(watch: "TaskWatch") -> None:
    while watch.unfinished_lines:
        (source, _), line = watch.unfinished_lines.popitem()
        _log_line(watch, source, line)


def tap_stream_writer(runtime: Any) -> None:
    # A subgraph may have inherited its parent's writer, tap and all.
    if getattr(runtime.stream_writer, "func", None) is not _write_to_stream:
        learn_secrets(runtime.context)  # the context is not recorded, but nodes log what is in it
        object.__setattr__(runtime, "stream_writer", partial(_write_to_stream, runtime.stream_writer))


def _write_to_stream(original: Any, *args: Any, **kwargs: Any) -> Any:
    _log_chunk(*args, *kwargs.values())
    return original(*args, **kwargs)


@guarded
def _log_chunk(chunk: Any = None, *_: Any) -> None:
    if (watch := CURRENT_TASK.get()) and _admit(watch):
        watch.recorder.emit(Logged(watch.id, now(), "writer", watch.recorder.value(chunk)))


@guarded
def _log_record(watch: "TaskWatch", record: logging.LogRecord) -> None:
    try:
        message = record.getMessage()
    except Exception:
        message = str(record.msg)  # logging reports the bad format itself
    if record.exc_info and record.exc_info[0]:
        message += "\n" + logging.Formatter().formatException(record.exc_info)
    _log_line(watch, "logging", f"{record.levelname} {record.name}: {message}")


class _Tee:
    def __init__(self, stream: Any, source: LogSource) -> None:
        self._stream = stream
        self._source = source

    def write(self, text: str) -> Any:
        capture(self._source, text)
        return self._stream.write(text)

    def flush(self) -> None:
        self._stream.flush()


def install(patches: Patches, *, prints: bool) -> None:
    call_handlers, plain_print = logging.Logger.callHandlers, builtins.print

    def handle(logger: logging.Logger, record: logging.LogRecord) -> None:
        watch = CURRENT_TASK.get()
        if watch is None or _handling.record:
            return call_handlers(logger, record)
        _log_record(watch, record)
        _handling.record = True
        try:
            return call_handlers(logger, record)
        finally:
            _handling.record = False

    # `print` is hooked rather than `sys.stdout`, which programs and test runners swap and inspect.
    def tapped_print(*args: Any, file: Any = None, **options: Any) -> None:
        stream = sys.stdout if file is None else file
        if CURRENT_TASK.get() and stream is not None and (stream is sys.stdout or stream is sys.stderr):
            file = _Tee(stream, "stdout" if stream is sys.stdout else "stderr")
        plain_print(*args, file=file, **options)

    patches.replace(logging.Logger, "callHandlers", handle)
    if prints:
        patches.replace(builtins, "print", tapped_print)
