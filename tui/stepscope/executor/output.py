"""Turn all that the graph's process prints into events."""

import io
import sys
import threading
from contextlib import suppress
from typing import Literal

from stepscope.events.schema import Logged
from stepscope.executor.crashes import is_forked
from stepscope.executor.pipes import Pipes
from stepscope.probe.context import now
from stepscope.probe.frames import MAX_MESSAGE, free_text
from stepscope.probe.logs import capture
from stepscope.probe.recorder import Recorder

MAX_LOOSE_LINES = 50_000
_DRAINED = "\0stepscope: drained\n"


class _TaskAwareStream(io.TextIOWrapper):
    def __init__(self, descriptor: int, source: Literal["stdout", "stderr"]) -> None:
        raw = io.FileIO(descriptor, "w", closefd=False)
        super().__init__(raw, encoding="utf-8", errors="backslashreplace", write_through=True)
        self._source = source

    def write(self, text: str) -> int:
        if not self.closed and isinstance(text, str) and not is_forked() and capture(self._source, text):
            return len(text)
        return super().write(text)


class Output:
    """Text written inside a task is logged under it. The rest, from C code and child processes too, is logged loose."""

    def __init__(self, pipes: Pipes, recorder: Recorder) -> None:
        self._pipes = pipes
        self._recorder = recorder
        self._drained = threading.Event()
        pipes.take_stderr()
        sys.stdout, sys.stderr = _TaskAwareStream(1, "stdout"), _TaskAwareStream(2, "stderr")
        threading.Thread(target=self._read, name="stepscope-output", daemon=True).start()

    def drain(self) -> None:
        """Wait until what has been printed so far is in the queue."""
        self._drained.clear()
        with suppress(OSError):
            self._pipes.write_output(_DRAINED.encode())
            self._drained.wait(1)

    def _read(self) -> None:
        count = 0
        with open(self._pipes.output, encoding="utf-8", errors="replace") as stream:
            while line := stream.readline(2 * MAX_MESSAGE):
                text = line.removesuffix(_DRAINED)
                count += bool(text)
                if text and count <= MAX_LOOSE_LINES:
                    self._recorder.emit(Logged(None, now(), "stdout", free_text(text.removesuffix("\n"))))
                elif text and count == MAX_LOOSE_LINES + 1:
                    self._recorder.emit(Logged(None, now(), "stderr", f"[cut: over {MAX_LOOSE_LINES:,} lines printed]"))
                if text != line:
                    self._drained.set()
