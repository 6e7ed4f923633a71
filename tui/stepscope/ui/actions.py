"""Every action of the run screen, once. The keys, the footer, the help and the command palette are made from this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from stepscope.control.workbench import Workbench
from stepscope.model import Merge
from stepscope.ui import flows
from stepscope.ui.inspector.panel import TABS
from stepscope.ui.selection import task_of

if TYPE_CHECKING:
    from stepscope.ui.screen import RunScreen

    Test = Callable[[RunScreen], object]

_KEY_NAMES = {"slash": "/", "question_mark": "?", "escape": "esc", "plus": "+", "minus": "-", "exclamation_mark": "!"}


def _always(_: RunScreen) -> bool:
    return True


@dataclass(frozen=True)
class Action:
    name: str
    keys: str
    label: str | Callable[[RunScreen], str]
    help: str
    run: Callable[[RunScreen], object]
    applies: Test = _always
    offered: Test | None = None  # when the footer shows it, if it applies

    @property
    def key(self) -> str:
        first = self.keys.partition(",")[0]
        return _KEY_NAMES.get(first, first)


def _live(screen: RunScreen) -> bool:
    return isinstance(screen.feed, Workbench)


def _loaded(screen: RunScreen) -> bool:
    return isinstance(screen.feed, Workbench) and screen.feed.session.loaded is not None


def _has_run(screen: RunScreen) -> bool:
    return screen.feed.run is not None


def _interrupted(screen: RunScreen) -> bool:
    feed = screen.feed
    return _live(screen) and feed.phase == "ended" and bool(feed.latest and feed.latest.status == "interrupted")


def _can_advance(screen: RunScreen) -> bool:
    feed = screen.feed
    if isinstance(feed, Workbench):
        return feed.phase not in ("ended", "unloadable") or _interrupted(screen)
    return feed.run is not None or feed.phase == "loading"


def _before_a_subgraph(screen: RunScreen) -> bool:
    step = screen.feed.paused_step
    return bool(step and any(task.info.subgraphs for task in step.tasks[:50]))


def _inside_a_subgraph(screen: RunScreen) -> bool:
    step = screen.feed.paused_step
    return bool(step and step.call.parent)


def _can_continue(screen: RunScreen) -> bool:
    return _loaded(screen) and screen.feed.phase == "ended" and not _interrupted(screen)


def _is_chat(screen: RunScreen) -> bool:
    return bool(screen.feed.graph and "messages" in screen.feed.graph.keys)


def _not_yet_called(screen: RunScreen) -> bool:
    return screen.feed.phase == "ready"


def _in_threads(screen: RunScreen) -> bool:
    return screen.view == "threads" and _has_run(screen)


def _has_findings(screen: RunScreen) -> bool:
    return bool(screen.feed.run and screen.feed.findings(screen.feed.run).all)


def _has_runs(screen: RunScreen) -> bool:
    return len(screen.feed.runs) > 1


def _run_label(screen: RunScreen) -> str:
    return "pause" if screen.feed.playing else "run" if _live(screen) else "play"


def _restart_label(screen: RunScreen) -> str:
    feed = screen.feed
    if not isinstance(feed, Workbench):
        return "rewind"
    return "reload" if feed.failure or (feed.watcher and feed.watcher.changed) else "restart"


def _next_view(screen: RunScreen) -> str:
    return {"steps": "threads", "threads": "time", "time": "steps"}[screen.view]


def _show_tab(tab: str, screen: RunScreen) -> None:
    screen.show_tab(next(each for each in TABS if each == tab))


def _show_view(view: str, screen: RunScreen) -> None:
    screen.show_view(view)


# In each group, the order is the footer's too.
GROUPS: dict[str, list[Action]] = {
    "Run": [
        Action(
            "answer", "a", "answer", "Answer the graph's interrupts, and resume", flows.answer, _interrupted, _always
        ),
        Action("step", "n", "step", "Run one super-step", lambda s: flows.advance(s, "over"), _can_advance, _always),
        Action(
            "run",
            "space",
            _run_label,
            "Run, or pause before the next step",
            lambda s: flows.advance(s, None),
            _can_advance,
            _always,
        ),
        Action(
            "into",
            "i",
            "into",
            "Step into a subgraph",
            lambda s: flows.advance(s, "into"),
            _can_advance,
            _before_a_subgraph,
        ),
        Action(
            "out",
            "u",
            "out",
            "Step up out of a subgraph",
            lambda s: flows.advance(s, "out"),
            _can_advance,
            _inside_a_subgraph,
        ),
        Action("mode", "m", "sync/async", "Restart in the other mode, paused", flows.toggle_mode, _live, _always),
        Action(
            "restart",
            "r",
            _restart_label,
            "Restart with the source reloaded; rewind a trace",
            flows.restart,
            _always,
            _always,
        ),
        Action("input", "e", "input", "Edit the input", flows.edit_input, _loaded, _not_yet_called),
        Action(
            "further",
            "p",
            "reply",
            "Send a further input on the same thread",
            flows.send_further,
            _can_continue,
            _is_chat,
        ),
        Action("streams", "s", "stream modes", "Choose the stream modes, and restart", flows.choose_streams, _loaded),
    ],
    "Threads view": [
        Action(
            "zoom_in",
            "plus,equals_sign",
            "zoom in",
            "Zoom in (or the wheel)",
            lambda s: s.threads.zoom(1),
            _in_threads,
            _always,
        ),
        Action("zoom_out", "minus", "out", "Zoom out", lambda s: s.threads.zoom(-1), _in_threads, _always),
        Action(
            "fit", "0", "fit", "Fit the whole run", lambda s: s.threads.fit(), _in_threads, lambda s: s.threads.window
        ),
        Action(
            "pan_left",
            "H,shift+left",
            "earlier",
            "Pan left (or drag)",
            lambda s: s.threads.pan(-0.25),
            _in_threads,
            lambda s: s.threads.window,
        ),
        Action(
            "pan_right",
            "L,shift+right",
            "later",
            "Pan right",
            lambda s: s.threads.pan(0.25),
            _in_threads,
            lambda s: s.threads.window,
        ),
    ],
    "Look": [
        Action(
            "back",
            "escape",
            "back",
            "Close what is open, or clear the filter",
            lambda s: s.go_back(),
            _always,
            lambda s: s.can_go_back,
        ),
        Action(
            "inspect",
            "enter",
            "inspect",
            "Go to the inspector",
            lambda s: s.open_inspector(),
            _has_run,
            lambda s: not s.inspector.display,
        ),
        Action(
            "findings",
            "exclamation_mark",
            "finding",
            "Go to the next finding",
            flows.next_finding,
            _has_findings,
            _always,
        ),
        Action(
            "compare",
            "c",
            "compare",
            "Compare this run with the one before, in the other mode",
            flows.compare,
            _has_run,
            _has_runs,
        ),
        Action(
            "view", "t", _next_view, "Steps, Threads or Time", lambda s: s.show_view(_next_view(s)), _has_run, _always
        ),
        Action(
            "graph",
            "g",
            "graph",
            "Show or hide the graph",
            lambda s: s.toggle_graph(),
            _always,
            lambda s: s.feed.graph and not s.graph.display,
        ),
        *(
            Action(f"view_{view}", "", view, f"Show the {view.title()} view", partial(_show_view, view), _has_run)
            for view in ("steps", "threads", "time")
        ),
        *(
            Action(f"tab_{tab}", str(key), tab, f"Show the {tab.title()} tab", partial(_show_tab, tab))
            for key, tab in enumerate(TABS, 1)
        ),
    ],
    "Debug": [
        Action(
            "breakpoint",
            "b",
            "breakpoint",
            "Break before the selected node, or stop doing so",
            flows.toggle_breakpoint,
            lambda s: s.feed.graph,
            _always,
        ),
        Action(
            "filter", "slash", "filter", "Filter by node, key, value or log text", flows.filter_rows, _has_run, _always
        ),
        Action(
            "follow",
            "f",
            "follow key",
            "Follow one key through every step",
            flows.follow_key,
            _has_run,
            lambda s: isinstance(s.selected, Merge),
        ),
        Action(
            "fork",
            "F",
            "fork",
            "Edit the state before the selected step, and run again from it",
            flows.fork,
            lambda s: _live(s) and _has_run(s),
            _always,
        ),
        Action(
            "breakpoints",
            "B",
            "breakpoints",
            "Break on a node, a key's change, a condition or a finding",
            flows.edit_breakpoints,
            lambda s: s.feed.graph,
        ),
        Action("copy", "y", "copy", "Copy the selected value", flows.copy, _always, lambda s: s.inspector.has_focus),
        Action(
            "source",
            "v",
            "source",
            "Open the node's source in $EDITOR",
            flows.open_source,
            lambda s: s.feed.graph,
            lambda s: task_of(s.selected),
        ),
    ],
    "Runs": [
        Action("runs", "R", "runs", "List the runs", flows.choose_run, lambda s: s.feed.runs, _has_runs),
        Action(
            "compare_with",
            "C",
            "compare with",
            "Compare this run with any other, or with a trace",
            flows.compare_with,
            _has_run,
        ),
        Action(
            "save",
            "w",
            "save",
            "Save this run as a trace",
            flows.save,
            lambda s: _live(s) and _has_run(s),
            lambda s: s.feed.phase == "ended",
        ),
        Action(
            "open",
            "o",
            "open",
            "Open another graph or trace",
            lambda s: s.dismiss(None),
            _always,
            lambda s: s.feed.failure,
        ),
        Action("theme", "d", "theme", "Dark or light", lambda s: s.app.action_toggle_dark()),
        Action("help", "question_mark", "help", "This help", flows.show_help, _always, _always),
        Action("quit", "q", "quit", "Quit", lambda s: s.app.exit(), _always, _always),
    ],
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
