"""What the app watches and steers: a live graph, or a trace."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from stepscope.analysis.findings import Findings
from stepscope.control.breakpoints import Breakpoints
from stepscope.events.commands import Stride
from stepscope.events.topology import GraphInfo
from stepscope.model import Run, Step, Trace

FRAME_SECONDS = 1 / 30
Phase = Literal["loading", "unloadable", "ready", "running", "paused", "ended"]


class Feed(ABC):
    label: str
    failure: str | None = None  # why there is nothing to show

    def __init__(self, breakpoints: Breakpoints) -> None:
        self.breakpoints = breakpoints
        self.on_news: Callable[[], object] = lambda: None  # may be called on any thread
        self.chosen: Run | None = None  # a run that the user picked over the latest
        self.pause_reasons: dict[Step, str] = {}
        self._findings: dict[Run, Findings] = {}

    @property
    def run(self) -> Run | None:
        return self.chosen or self.latest

    def findings(self, run: Run) -> Findings:
        if run not in self._findings:
            self._findings[run] = Findings(run, self.trace_of(run).runs)
        return self._findings[run]

    def trace_of(self, run: Run) -> Trace:
        return self.trace

    @property
    def graph(self) -> GraphInfo | None:
        return self.run.root.graph if self.run else None

    @property
    def graphs(self) -> dict[int, GraphInfo]:
        return self.run.process.graphs if self.run else {}

    @property
    def paused_step(self) -> Step | None:
        return self.latest.paused[-1] if self.phase == "paused" and self.latest and self.latest.paused else None

    def breakpoints_changed(self) -> None:  # noqa: B027
        pass

    @property
    @abstractmethod
    def playing(self) -> bool:
        """Whether it goes on from step to step by itself."""

    @property
    @abstractmethod
    def trace(self) -> Trace: ...

    @property
    @abstractmethod
    def runs(self) -> list[Run]: ...

    @property
    @abstractmethod
    def latest(self) -> Run | None:
        """The run that stepping acts on."""

    @property
    @abstractmethod
    def phase(self) -> Phase: ...

    @abstractmethod
    def pump(self, seconds: float) -> float | None:
        """Take in news for up to that long. Returns how soon to do so again, or None to wait for `on_news`."""

    @abstractmethod
    def advance(self, stride: Stride) -> None: ...

    def run_or_pause(self) -> None:
        self.advance("pause" if self.playing else "run")

    @abstractmethod
    def restart(self) -> None: ...

    @abstractmethod
    def save(self, trace: Path) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
