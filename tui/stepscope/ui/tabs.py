"""Tabs, drawn in a panel's top border."""

from collections.abc import Mapping

from textual.content import Content
from textual.style import Style


def tab_title(tabs: Mapping[str, str], current: str) -> Content:
    """`tabs` gives each tab's label by the name of the action that shows it."""
    parts: list[tuple[str, Style] | str] = []
    for action, label in tabs.items():
        chosen = action == current
        click = Style.from_meta({"@click": f"screen.do('{action}')"})
        parts += [(f"[{label}]" if chosen else label, click + Style(bold=chosen, dim=not chosen)), " │ "]
    return Content.assemble(*parts[:-1])
