"""A foldable outline. Only what is open is built, and long sequences fold into ranges, so any value opens at once."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET
from textual.message import Message

from stepscope.ui.line import Line, wrap
from stepscope.ui.lines import LineList

PAGE = 40
Address = tuple[Hashable, ...]


@dataclass(slots=True)
class Item:
    """`content` is a line, a function that draws one for a width, or a paragraph to wrap."""

    content: Line | Callable[[int], Line] | str = ""
    style: str = ""
    label: str = ""  # hangs to the left of a paragraph
    name: Hashable = None  # tells it from its siblings, so that it stays open when the outline is rebuilt
    children: Callable[[], Iterable["Item"]] | None = None
    open: bool = False
    value: Any = UNSET  # what is copied
    target: object = None  # where enter leads
    key: str | None = None  # the state key that it is about


def paged(count: int, make: Callable[[int], Iterable[Item]], noun: str, *, tail: bool = False) -> Iterator[Item]:
    """The first page, or with `tail` the last, and the rest folded."""
    shown = range(max(count - PAGE, 0) // PAGE * PAGE, count) if tail else range(min(count, PAGE))
    if shown.start:
        yield _range(0, shown.start, make, noun)
    for index in shown:
        yield from make(index)
    if shown.stop < count:
        yield _range(shown.stop, count, make, noun)


def _range(start: int, stop: int, make: Callable[[int], Iterable[Item]], noun: str) -> Item:
    def children() -> Iterator[Item]:
        size = PAGE
        while stop - start > size * PAGE:
            size *= PAGE
        if stop - start <= PAGE:
            for index in range(start, stop):
                yield from make(index)
        else:
            yield from (_range(first, min(first + size, stop), make, noun) for first in range(start, stop, size))

    return Item(Line(f"{noun} {start + 1:,} to {stop:,}", "muted"), name=(noun, start), children=children)


@dataclass(slots=True)
class _Row:
    item: Item
    address: Address
    content: Line | Callable[[int], Line]
    is_open: bool = False


class Outline(LineList):
    SHOWS_CURSOR_UNFOCUSED = False
    LABEL_WIDTH = 10

    class Chosen(Message):
        def __init__(self, target: object) -> None:
            super().__init__()
            self.target = target

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._source: Callable[[], Iterable[Item]] = tuple
        self._rows: list[_Row] = []
        self._toggled: set[Address] = set()
        self._built_for = 0

    @property
    def item(self) -> Item | None:
        return self._rows[self.cursor].item if self._rows else None

    @property
    def text(self) -> str:
        return "\n".join(self.line(index, self.line_width).text for index in range(self.count))

    def show(self, source: Callable[[], Iterable[Item]], *, from_the_top: bool = False) -> None:
        self._source = source
        self._rebuild()
        if from_the_top:
            self.put_cursor(0)

    def on_resize(self) -> None:
        if self.line_width != self._built_for:
            self._rebuild()

    def _rebuild(self) -> None:
        self._rows, self._built_for = [], self.line_width
        self._add(self._source(), (), self.line_width if self.size.width else 78)
        self.set_count(len(self._rows))

    def _add(self, items: Iterable[Item], parent: Address, width: int) -> None:
        for item in items:
            address = (*parent, item.name)
            if isinstance(item.content, str):
                hang = self.LABEL_WIDTH if item.label else 0
                for number, text in enumerate(wrap(item.content, width - 2 * len(address) - hang)):
                    line = Line().cell("" if number else item.label, hang, "muted").sentence(text, item.style)
                    self._rows.append(_Row(item, address, line))
                continue
            is_open = bool(item.children) and item.open != (address in self._toggled)
            self._rows.append(_Row(item, address, item.content, is_open))
            if is_open and item.children:
                self._add(item.children(), address, width)

    def line(self, index: int, width: int) -> Line:
        row = self._rows[index]
        marker = "▾ " if row.is_open else "▸ " if row.item.children else "  "
        line = Line("  " * (len(row.address) - 1) + marker, "muted")
        return line.extend(row.content if isinstance(row.content, Line) else row.content(width - line.width))

    def action_open(self) -> None:
        if self.item and self.item.target is not None:
            self.post_message(self.Chosen(self.item.target))
        else:
            self._toggle()

    def action_sideways(self, direction: int) -> None:
        if not self._rows:
            return
        row = self._rows[self.cursor]
        if row.item.children and row.is_open == (direction < 0):
            self._toggle()
        elif direction < 0:
            above = (at for at in range(self.cursor, -1, -1) if len(self._rows[at].address) < len(row.address))
            self.put_cursor(next(above, self.cursor))

    def clicked(self, column: int, again: bool) -> None:
        if self.item and self.item.children:
            self._toggle()
        else:
            self.action_open()

    def _toggle(self) -> None:
        if self.item and self.item.children:
            self._toggled ^= {self._rows[self.cursor].address}
            self._rebuild()
