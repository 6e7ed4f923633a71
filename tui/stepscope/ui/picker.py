"""The first screen: this project's graphs, the samples, and recent traces."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from stepscope.control.catalog import Entry, entries
from stepscope.ui.footer import Footer
from stepscope.ui.line import Line, reflow
from stepscope.ui.lines import LineList, Lines
from stepscope.ui.outline import Item, Outline

_KIND_STYLES = {"project": "good", "sample": "muted", "trace": "merge"}
_SIDE_BY_SIDE = 120


class Picked(Message):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self.entry = entry


class EntryList(LineList):
    BORDER_TITLE = "Open"

    def __init__(self, listed: list[Entry], about: Outline) -> None:
        super().__init__(id="entries")
        self.entries = listed
        self._about = about
        self._target_width = min(max((Line(entry.target).width for entry in listed if entry.title), default=0), 34)

    def on_mount(self) -> None:
        self.set_count(len(self.entries))
        self.moved()

    def line(self, index: int, width: int) -> Line:
        entry = self.entries[index]
        line = Line().cell(entry.kind, 9, _KIND_STYLES[entry.kind])
        if entry.kind == "sample" and not entry.title:
            return line.add(f"  {entry.target}", "muted")
        return line.add(entry.target, "bold").pad_to(9 + self._target_width).add(f"  {entry.title}")

    def moved(self) -> None:
        self._about.show(self._description, from_the_top=True)

    def _description(self) -> Iterator[Item]:
        title, *paragraphs = reflow(self.entries[self.cursor].description[:4000]).split("\n\n")
        yield Item(title, style="bold")
        for paragraph in paragraphs:
            yield Item(("\n" if self.app.size.height > 30 else "") + paragraph)

    def action_open(self) -> None:
        self.post_message(Picked(self.entries[self.cursor]))


class Picker(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "app.quit"), Binding("d", "app.toggle_dark")]
    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (_SIDE_BY_SIDE, "-side-by-side")]  # noqa: RUF012

    def compose(self) -> ComposeResult:
        title, footer, about = Lines(id="title"), Footer(), Outline(id="about")
        title.show(Line(" stepscope", "bold").add(" · step through a real LangGraph run", "muted"))
        footer.offer(
            [
                ("↑↓", "choose", ""),
                ("enter", "open", "open"),
                ("d", "theme", "app.toggle_dark"),
                ("q", "quit", "app.quit"),
            ]
        )
        about.border_title = "About"
        yield from (title, EntryList(entries(), about), about, footer)

    def action_open(self) -> None:
        self.query_one(EntryList).action_open()
