"""The keys and the legend."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stepscope.ui.dialogs.frame import Dialog, framed
from stepscope.ui.lanes import bars
from stepscope.ui.line import Line
from stepscope.ui.outline import Item, Outline

if TYPE_CHECKING:
    from stepscope.ui.actions import Action

_MOVING = [
    ("↑↓ j k", "Move; also PgUp, PgDn, Home and End"),
    ("←→ h l", "Fold or unfold; in Threads, the next task; in Time, the sort"),
    ("tab", "Go to the next panel. The mouse works too"),
    ("ctrl+p", "The command palette"),
]
_LEGEND = [
    ("» fast path", "good", "The engine ran the step's one task itself"),
    ("= caller", "good", "No hop: on the thread that called stream()"),
    ("○ loop", "good", "No hop: on the event loop, under astream()"),
    ("→ pool", "hop", "A hop to LangGraph's thread pool, under stream()"),
    ("→ executor", "hop", "A hop to the event loop's executor: a def under astream()"),
    (bars.QUEUED * 3, "faint", "Queued for a thread, or for the event loop"),
    (bars.ROUTING * 3, "faint", "Running its routers"),
    (f"{bars.THREAD * 3} {bars.LOOP * 3}", "accent", "Running on a thread; on the event loop"),
    (bars.HELD * 3, "error", "Holding the event loop, so that nothing else runs"),
    (bars.BACK_OFF * 3, "warning", "Waiting to be retried"),
    (bars.BARRIER * 3, "muted", "Finished, and waiting at the barrier for its siblings"),
    ("⇒", "merge", "A key's writes, merged"),
    ("◆", "hop", "On the critical path: the run waited for this task"),
    ("✓ ✗ ‖ ⊘ ≡", "", "Ok, error, interrupted, cancelled, cached"),
    ("‼ ! ?", "warning", "A finding: error, warning, hint"),
    ("●", "error", "A breakpoint"),
    ("both  run.", "muted", "A node with a function in each slot; any other Runnable"),
    ("waiter", "muted", "What a streaming step waits on besides its tasks"),
    ("beside…", "warning", "Ran while a subgraph was paused, so its bars are cut short"),
    ("stalled", "muted", "In Time: how long the rest of a step waited for this node"),
]


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark", "close")]

    def __init__(self, groups: Mapping[str, Sequence[Action]]) -> None:
        super().__init__(classes="tall")
        self._groups = groups

    def compose(self) -> ComposeResult:
        outline = Outline()
        outline.show(self._items)
        yield framed("Help", "↑↓ scroll · esc close", "", outline)

    def _items(self) -> Iterator[Item]:
        keys = {
            title: [(action.key, "bold accent", action.help) for action in actions if action.keys]
            for title, actions in self._groups.items()
        }
        moving = [(key, "bold accent", told) for key, told in _MOVING]
        for title, entries in {
            "Run": keys.pop("Run"),
            "Debug": keys.pop("Debug"),
            "Legend": _LEGEND,
            "Move": moving,
            **keys,
        }.items():
            yield Item(Line(title, "bold"))
            yield from (Item(Line().cell(sign, 12, style).add(told)) for sign, style, told in entries)
            yield Item("")
