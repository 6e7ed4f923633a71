"""One life of the graph's process: what it was told, and the trace of what it did."""

import time
from pathlib import Path
from queue import Empty

from stepscope.control.child import Child
from stepscope.events import tracefile
from stepscope.events.commands import Invocation, Load
from stepscope.events.reader import LineDecoder
from stepscope.events.schema import Idle, Loaded, LoadFailed, Refused
from stepscope.events.topology import GraphInfo
from stepscope.model import Run, Trace


class Session:
    def __init__(self, child: Child, load: Load) -> None:
        self.child = child
        self.load = load
        self.trace = Trace()
        self.loaded: Loaded | None = None
        self.failure: LoadFailed | None = None
        self.refusal: str | None = None
        self.calls_made = 0
        self.calls_open = 0
        self.ended = False
        self.cancelled = False  # by Ctrl-C, outside the app
        self.chunks: list[bytes] = []
        self._decoder = LineDecoder("the graph's process", self.trace.complain)
        child.send(load)

    @property
    def graphs(self) -> dict[int, GraphInfo]:
        return {key: info for process in self.trace.processes.values() for key, info in process.graphs.items()}

    @property
    def graph(self) -> GraphInfo | None:
        return self.graphs.get(self.loaded.graph) if self.loaded else None

    @property
    def run(self) -> Run | None:
        return self.trace.runs[-1] if self.trace.runs else None

    @property
    def behind(self) -> bool:
        return not self.child.output.empty()

    def call(self, invocation: Invocation) -> None:
        if self.ended:
            self.refusal = "The graph's process has ended. Restart it."
            return
        self.child.send(invocation)
        self.refusal = None
        self.calls_made += 1
        self.calls_open += 1

    def pump(self, seconds: float, *, wait: bool = False) -> None:
        """Fold what has arrived, for no longer than `seconds`. With `wait`, wait that long for the first of it."""
        deadline = time.perf_counter() + seconds
        while not self.ended and time.perf_counter() < deadline:
            try:
                chunk = self.child.output.get(wait, seconds)
            except Empty:
                return
            wait = False
            self._end() if chunk is None else self._fold(chunk)

    def save(self, trace: Path) -> None:
        tracefile.create(trace)
        self.append_to(trace)

    def append_to(self, trace: Path) -> None:
        self._append(trace, b"".join(self.chunks))

    def drain_to(self, trace: Path) -> None:
        """Append what has arrived since the last time, and let go of it."""
        if self.chunks:
            self.chunks[:] = filter(None, [self._append(trace, b"".join(self.chunks))])

    def _append(self, trace: Path, received: bytes) -> bytes:
        """Returns the unfinished last line, which is not written."""
        lines, newline, rest = received.rpartition(b"\n")
        try:
            if newline:
                tracefile.append(trace, next(reversed(self.trace.processes)), lines + newline)
        except OSError as error:
            raise tracefile.TraceError(f"Cannot write {trace}: {error.strerror}.") from None
        return rest

    def _fold(self, chunk: bytes) -> None:
        self.chunks.append(chunk)
        self.trace.apply(self._decoder.feed(chunk))
        while self.trace.from_executor:
            match self.trace.from_executor.popleft():
                case Loaded() as loaded:
                    self.loaded = loaded
                    self._set_aside_runs_of_the_import()
                case LoadFailed() as failure:
                    self.failure = failure
                case Refused(message):
                    self.refusal = message
                    self.calls_open -= 1
                case Idle():
                    self.calls_open -= 1

    def _set_aside_runs_of_the_import(self) -> None:
        if self.trace.runs:
            self.trace.runs.clear()
            self.trace.complain(
                f"Loading {self.load.target.label} ran a graph, and will each time. "
                'Put that call under `if __name__ == "__main__":`.'
            )

    def _end(self) -> None:
        self.ended, self.calls_open = True, 0
        self.trace.close()
        if self.failure or self.child.stopped:
            return
        if self.loaded:
            self.trace.complain(self.child.why_it_ended())
        else:
            self.failure = LoadFailed(f"{self.load.target.label} did not load. {self.child.why_it_ended()}")
