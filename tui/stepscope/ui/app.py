"""The app: it opens the picker or a target, and sees that no process outlives it."""

import asyncio
import signal
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES

from stepscope.analysis.wording import printable
from stepscope.control import memory
from stepscope.control.launch import RunOptions
from stepscope.control.nursery import Nursery
from stepscope.control.targets import GraphTarget, TargetError, resolve
from stepscope.events.tracefile import TraceError
from stepscope.ui.line import Line
from stepscope.ui.lines import Lines
from stepscope.ui.picker import Picked, Picker


class Stepscope(App[None]):
    TITLE = "stepscope"
    CSS_PATH: ClassVar = ["styles/run.tcss", "styles/picker.tcss", "styles/dialogs.tcss"]
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(
        self,
        source: GraphTarget | Path | None = None,
        options: RunOptions | None = None,
        breakpoints: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.register_theme(replace(BUILTIN_THEMES["textual-light"], background="#ffffff", surface="#eceef1"))
        self.nursery = Nursery()
        self._source, self._options, self._breakpoints = source, options or RunOptions(), list(breakpoints)

    def compose(self) -> ComposeResult:
        if self._source:
            name = self._source.name if isinstance(self._source, Path) else self._source.target.label
            yield (title := Lines(id="title"))
            title.show(Line(" stepscope", "bold").add(" · ", "muted").add(name, "bold").add("     … loading", "muted"))

    def on_mount(self) -> None:
        loop = asyncio.get_running_loop()
        if not self.is_headless:  # so that the terminal is restored
            signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(self.exit))
        self.call_after_refresh(self._open_given, self._source) if self._source else self._pick()

    def on_unmount(self) -> None:
        self.nursery.close()

    def on_picked(self, picked: Picked) -> None:
        if isinstance(self.screen, Picker):
            try:
                self._open(resolve(picked.entry.target))
            except (TargetError, TraceError) as error:
                self.notify(printable(str(error)), severity="error", markup=False)

    def _pick(self) -> None:
        if not isinstance(self.screen, Picker):
            self.push_screen(Picker())
        self.call_after_refresh(self.nursery.prepare, self._options.environment)

    def _open_given(self, source: GraphTarget | Path) -> None:
        if isinstance(source, GraphTarget):  # it imports LangGraph while the screen is being built
            self.nursery.prepare(self._options.environment_for(source))
        self._open(source)

    def _open(self, source: GraphTarget | Path) -> None:
        # Imported here, so that the picker need not wait for them.
        from stepscope.control.breakpoints import Breakpoints
        from stepscope.control.feed import Feed
        from stepscope.control.replay import Replay
        from stepscope.control.workbench import Workbench
        from stepscope.ui.screen import RunScreen

        breakpoints = Breakpoints(self._breakpoints)
        feed: Feed
        if isinstance(source, Path):
            feed = Replay(source, breakpoints)
            memory.remember_trace(source)
        else:
            feed = Workbench(source, self._options, breakpoints, self.nursery)
        # An input or a breakpoint was meant for the first graph; a mode and variables hold for any.
        self._options = RunOptions(mode=self._options.mode, environment=self._options.environment)
        self._breakpoints = []
        self.push_screen(RunScreen(feed), self._closed_run)

    def _closed_run(self, _: None) -> None:
        self.call_later(self._pick)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from stepscope.ui.actions import ACTIONS
        from stepscope.ui.screen import RunScreen

        if not isinstance(screen, RunScreen):
            return super().get_system_commands(screen)
        return [
            SystemCommand(
                action.help, f"key: {action.key}" if action.keys else "", partial(screen.action_do, action.name)
            )
            for action in ACTIONS.values()
            if action.applies(screen)
        ]


def run_app(source: GraphTarget | Path | None, options: RunOptions, breakpoints: Sequence[str]) -> int:
    app = Stepscope(source, options, breakpoints)
    # A key passes through three threads, and in a flood of events each would wait 5 ms for the GIL.
    sys.setswitchinterval(0.001)
    app.run()
    return app.return_code or 0
