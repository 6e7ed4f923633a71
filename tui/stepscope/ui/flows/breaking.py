"""Set and clear breakpoints."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from stepscope.analysis.wording import names
from stepscope.control.breakpoints import Condition
from stepscope.control.edits import TypingError
from stepscope.control.feed import Feed
from stepscope.events.topology import GraphInfo
from stepscope.ui.dialogs.chooser import Choice, Chooser

if TYPE_CHECKING:
    from stepscope.ui.screen import RunScreen


def graphs_within(feed: Feed) -> Iterator[GraphInfo]:
    """The graph, and its subgraphs at any depth."""
    found = [feed.graph] if feed.graph else []
    for graph in found:
        yield graph
        found += [feed.graphs[each] for node in graph.nodes.values() for each in node.subgraphs if each in feed.graphs]


def node_names(feed: Feed) -> list[str]:
    return list(dict.fromkeys(name for graph in graphs_within(feed) for name in graph.nodes if name != "__start__"))


def _toggle(chosen: list[str], name: str) -> None:
    chosen.remove(name) if name in chosen else chosen.append(name)


def toggle_breakpoint(screen: RunScreen) -> None:
    node, feed = screen.selected_node, screen.feed
    if node is None or node.name == "__start__":
        edit_breakpoints(screen)
        return
    _toggle(feed.breakpoints.nodes, node.name)
    feed.breakpoints_changed()
    screen.tell(f"{'Breakpoint' if node.name in feed.breakpoints.nodes else 'No breakpoint'} on {node.name}.")


def edit_breakpoints(screen: RunScreen) -> None:
    feed = screen.feed
    points = feed.breakpoints
    keys = list(dict.fromkeys(key for graph in graphs_within(feed) for key in graph.keys if key[:2] != "__"))

    def add_condition(text: str) -> None:
        try:
            condition = Condition(text)
        except (SyntaxError, ValueError) as error:
            raise TypingError(f"Not a Python expression: {getattr(error, 'msg', error)}.") from None
        if unknown := sorted(condition.free_names - {*keys, "state"}):
            raise TypingError(f"The state has no key `{unknown[0]}`. It has {names(keys, 12)}.")
        points.conditions.append(condition)
        feed.breakpoints_changed()
        screen.tell(f"Breakpoint when {condition.text}.")

    def ask_for_condition() -> None:
        from stepscope.ui.dialogs.editor import Editor

        about = f"A Python expression over the state's keys, such as len({keys[0] if keys else 'items'}) > 2."
        screen.app.push_screen(
            Editor("Break when this becomes true", about, "", add_condition), lambda _: screen.wake()
        )

    def choice(on: bool, label: str, act: Callable[[], object], note: str = "") -> Choice:
        return Choice(f"{'●' if on else '○'} {label}", act, note)

    def done(act: Any) -> None:
        if act:
            act()
            feed.breakpoints_changed()
            screen.wake()

    choices = [
        *(
            choice(name in points.nodes, f"before {name}", partial(_toggle, points.nodes, name))
            for name in dict.fromkeys([*node_names(feed), *points.nodes])
        ),
        *(choice(key in points.keys, f"when {key} changes", partial(_toggle, points.keys, key)) for key in keys),
        *(
            choice(True, f"when {each.text}", partial(points.conditions.remove, each), each.error or "")
            for each in points.conditions
        ),
        choice(points.on_finding, "on a new finding", lambda: setattr(points, "on_finding", not points.on_finding)),
        Choice("+ on a condition over the state…", ask_for_condition),
    ]
    screen.app.push_screen(Chooser("Breakpoints", choices, "Enter sets or clears one."), done)
