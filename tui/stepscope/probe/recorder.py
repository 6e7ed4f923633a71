"""The queue between the probe and a trace or a pipe, and the thread that empties it."""

import os
import platform
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from importlib.metadata import version
from itertools import count, repeat
from typing import Any, Protocol

from stepscope.events.encoding import encode
from stepscope.events.schema import FORMAT_VERSION, Batch, Event, Fault, ProcessStarted, ThreadSeen
from stepscope.events.snapshot import snapshot
from stepscope.events.values import Value
from stepscope.probe.context import EPOCH, now
from stepscope.probe.sampler import Sampler

TICK_SECONDS = 0.01  # for a viewer, and to sample an event loop
FILE_TICK_SECONDS = 0.2  # each turn of the writer takes the GIL and the caches from the graph
HEARTBEAT_MICROSECONDS = 750_000
MAX_FAULTS = 20
_LANGGRAPH_VERSION = version("langgraph")


class Gate(Protocol):
    def arrive(self, nodes: list[str], lineage: tuple[int, ...], hazard: str | None) -> tuple[str, Future[None]] | None:
        """Asked before each step. To pause it, give the reason and a future that ends the pause.

        `lineage` holds the ids of the enclosing calls and then the step's own; `hazard` says why a pause is unsafe.
        """


class Recorder:
    def __init__(self, write: Callable[[str, bytes], None], *, values: bool = True, gate: Gate | None = None) -> None:
        self.values = values
        self.gate = gate
        self.graphs: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        self.graph_ids: dict[bytes, int] = {}
        self.chains: dict[tuple[object, ...], int] = {}
        self._write = write
        self.start()

    def start(self) -> None:
        """Begin as a new process. After a fork, what is queued is the parent's to write."""
        self.process = f"{os.getpid()}-{os.urandom(4).hex()}"
        self._stir = threading.Event()
        self.sampler = Sampler(self._stir.set)
        self._queue: deque[Event] = deque()
        self.emit: Callable[[Event], None] = self._queue.append
        self.graphs.clear()
        self.graph_ids.clear()
        self.chains.clear()
        self.open_runs: set[int] = set()
        self.runs_started = 0
        self._flushed = 0
        self._next_id = 1
        self._thread_ids = count(1)
        self._local = threading.local()
        self._faults: set[str] = set()
        self._id_lock = threading.RLock()
        self._flush_lock = threading.RLock()
        self._closed = self._flushing = False
        self._writer: threading.Thread | None = None
        self._introduced = False

    def wake(self) -> None:
        """Start the writer. Put off until needed, so that a process that runs no graph gains no thread."""
        if self._writer:
            return
        with self._id_lock:
            if self._writer is None:
                self._writer = threading.Thread(target=self._keep_flushing, name="stepscope", daemon=True)
                self._writer.start()

    def new_ids(self, how_many: int = 1) -> int:
        with self._id_lock:
            first = self._next_id
            self._next_id = first + how_many
        return first

    def thread(self) -> int:
        try:
            known: int = self._local.id
        except AttributeError:
            known = self._local.id = next(self._thread_ids)
            self.emit(ThreadSeen(known, threading.current_thread().name))
        return known

    def value(self, live: Any) -> Value:
        return snapshot(live) if self.values else None

    def fault(self, message: str) -> None:
        if message not in self._faults and len(self._faults) < MAX_FAULTS:
            self._faults.add(message)
            self.emit(Fault(message))

    def flush(self) -> None:
        with self._flush_lock:
            t = now()
            # A viewer knows whether its child lives; the reader of a file has only the heartbeat.
            due = self._queue or (self.open_runs and not self.gate and t - self._flushed > HEARTBEAT_MICROSECONDS)
            # The collector can end an abandoned run in the middle of a flush; a second one would reorder the trace.
            if not due or self._flushing:
                return
            self._flushed, self._flushing = t, True
            try:
                self._write(self.process, encode(self._take_batch(t)))
            except Exception as error:
                self._give_up(error)
            finally:
                self._flushing = False

    def _take_batch(self, t: int) -> list[Event]:
        events: list[Event] = [Batch(FORMAT_VERSION, self.process, t)]
        if not self._introduced:
            self._introduced = True
            events.append(self._introduction())
        events += map(deque.popleft, repeat(self._queue, len(self._queue)))
        return events

    def close(self) -> None:
        self._closed = True
        self._stir.set()
        self.flush()
        self._write = lambda process, lines: None
        # Runs that are still going keep emitting, and nobody is left to empty the queue.
        self.emit = lambda event: None

    def _introduction(self) -> ProcessStarted:
        program = os.path.basename(sys.argv[0]) if sys.argv else ""
        return ProcessStarted(
            os.getpid(), platform.node(), EPOCH, program, platform.python_version(), _LANGGRAPH_VERSION, self.values
        )

    def _give_up(self, error: Exception) -> None:
        """Events build on earlier ones, so after a gap the rest would mislead."""
        self._write = lambda process, lines: None
        if sys.__stderr__ and not isinstance(error, BrokenPipeError):
            with suppress(OSError, ValueError):  # it may be closed, or on the same full disk
                sys.__stderr__.write(f"stepscope: the recording has stopped, and the program goes on: {error}\n")

    def _keep_flushing(self) -> None:
        while not self._closed:
            self._stir.wait(TICK_SECONDS if self.gate or self.sampler.busy else FILE_TICK_SECONDS)
            self._stir.clear()
            self.sampler.sample()
            if self.gate or now() - self._flushed >= FILE_TICK_SECONDS * 1e6:
                self.flush()
