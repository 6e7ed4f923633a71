"""A trace as a feed: read as it grows, and stepped through by folding its events again."""

import time
from collections.abc import Iterator
from pathlib import Path

from stepscope.control.batch import why_unreadable
from stepscope.control.breakpoints import Breakpoints
from stepscope.control.feed import FRAME_SECONDS, Feed, Phase
from stepscope.control.player import Player
from stepscope.events import tracefile
from stepscope.events.commands import Stride
from stepscope.events.reader import TraceReader
from stepscope.events.schema import Event
from stepscope.model import Run, Trace

FOLLOW_SECONDS = 0.25
SILENCE_SECONDS = 3  # a recording process is heard from every second while it has a run open


class Replay(Feed):
    def __init__(self, path: Path, breakpoints: Breakpoints) -> None:
        super().__init__(breakpoints)
        self.path = path
        self.label = path.name
        self._open(None)

    def _open(self, player: Player | None) -> None:
        self._trace = Trace()
        self._reader = TraceReader(self.path, self._trace.complain)
        self._size = self._reader.size()
        self._chunks: Iterator[list[Event]] | None = self._reader.read()
        self._player = player
        self._read_once = False
        self._looked = time.monotonic()
        self.chosen = None
        self._findings.clear()

    @property
    def trace(self) -> Trace:
        return self._trace

    @property
    def runs(self) -> list[Run]:
        return sorted(self._trace.runs, key=lambda run: run.started_at)

    @property
    def latest(self) -> Run | None:
        return self._player.run if self._player else next(iter(self._trace.runs), None)

    @property
    def replaying(self) -> bool:
        return bool(self._player and not self._player.finished)

    @property
    def progress(self) -> float | None:
        """The share that has been read, during the first reading."""
        return None if self._read_once or self.replaying else self._reader.bytes_read / max(self._size, 1)

    @property
    def phase(self) -> Phase:
        if self.run is None:
            return "unloadable" if self.failure else "loading"
        if self._player and self.replaying:
            return "paused" if self._player.paused else "running"
        return "running" if self.run.status == "running" else "ended"

    def pump(self, seconds: float) -> float | None:
        deadline = time.perf_counter() + seconds
        if self._chunks is None and time.monotonic() - self._looked >= FOLLOW_SECONDS:
            self._chunks = self._reader.read()
        while time.perf_counter() < deadline:
            player = self._player if self.replaying else None
            if player and player.backlog:
                if not player.play(self, deadline):
                    return None if player.paused else FRAME_SECONDS
            elif (events := next(self._chunks or iter(()), None)) is None:
                self._caught_up()
                return FRAME_SECONDS if self.phase == "running" else FOLLOW_SECONDS
            elif player:
                player.backlog += events
            else:
                self._trace.apply(events)
        self._mark_silent_processes()
        return 0

    def _caught_up(self) -> None:
        if self._chunks is not None:
            self._chunks, self._looked = None, time.monotonic()
        if self._player:
            self._player.finish(self._trace)
        self._mark_silent_processes()
        if not self._read_once and all(process.gone for process in self._trace.processes.values()):
            for events in self._reader.finish():
                self._trace.apply(events)
        self._read_once = True
        self.failure = None
        if not self._trace.runs:
            recognised = self._reader.recognised
            self.failure = f"{self.path} holds no run yet." if recognised else why_unreadable(self._reader, self._trace)

    def _mark_silent_processes(self) -> None:
        for process in self._trace.processes.values():
            silent = time.time() - process.info.epoch - process.last_heard / 1e6 > SILENCE_SECONDS
            if process.clock is None and silent != process.gone:
                process.gone = silent
                self._trace.revision += 1

    def advance(self, stride: Stride) -> None:
        if not self.replaying:
            self.restart()
        if self._player:
            self.chosen = None
            self._player.advance(stride, self._trace)

    @property
    def playing(self) -> bool:
        return bool(self._player and self.replaying and self._player.stride == "run" and not self._player.paused)

    def restart(self) -> None:
        run = self.run
        name = next((name for name, process in self._trace.processes.items() if run and process is run.process), None)
        if self.path.exists():
            self._open(Player(name, run.root.id) if run and name is not None else self._player and self._player.again())

    def save(self, trace: Path) -> None:
        raise tracefile.TraceError(f"This run is saved already, in {self.path}.")

    def close(self) -> None:
        self._chunks = None
