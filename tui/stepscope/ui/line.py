"""One line of the screen. All text passes through here, and stays text: never markup, never control codes."""

import re
from typing import Self

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from stepscope.analysis.wording import printable, printable_lines
from stepscope.ui.palette import resolve

_QUOTED = re.compile(r"(`[^`]+`)")
_WORD = re.compile(r"\s*\S+|\s+")
_LONGEST = 2000  # characters; no terminal is wider


def fit(text: str, width: int) -> str:
    text = printable(text[:_LONGEST])
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…" if width > 0 else ""


class Line:
    __slots__ = ("pieces", "width")

    def __init__(self, text: str = "", style: str = "") -> None:
        self.pieces: list[tuple[str, str]] = []
        self.width = 0
        self.add(text, style)

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)

    def add(self, text: str, style: str = "") -> Self:
        if text:
            text = printable(text[:_LONGEST])
            self.pieces.append((text, style))
            self.width += cell_len(text)
        return self

    def sentence(self, text: str, style: str = "") -> Self:
        """With the `names` in it set off."""
        for index, part in enumerate(_QUOTED.split(text[:_LONGEST])):
            self.add(part, f"{style} bold" if index % 2 else style)
        return self

    def cell(self, text: str, width: int, style: str = "", *, right: bool = False) -> Self:
        text = fit(text, width)
        gap = " " * (width - cell_len(text))
        return self.add(gap + text if right else text + gap, style)

    def pad_to(self, column: int) -> Self:
        return self.add(" " * (column - self.width))

    def extend(self, other: "Line") -> Self:
        self.pieces += other.pieces
        self.width += other.width
        return self

    def cut(self, width: int) -> "Line":
        if self.width <= width:
            return self
        line = Line()
        for text, style in self.pieces:
            if line.width + cell_len(text) >= width:
                return line.add(fit(text + "  ", width - line.width), style)
            line.add(text, style)
        return line

    def segments(self, width: int, dark: bool, base: Style, background: str, left: int | None) -> list[Segment]:
        """Exactly `width` cells. With `left`, the line is scrolled sideways, and so is not cut short."""
        line, left = (self.cut(width), 0) if left is None else (self, left)
        segments = [Segment(text, resolve(style, background, dark, base)) for text, style in line.pieces]
        blank = resolve("", background, dark, base)
        if left or line.width > width:
            return list(Strip(segments, line.width).crop_extend(left, left + width, blank))
        return [*segments, Segment(" " * (width - line.width), blank)]


def wrap(text: str, width: int) -> list[str]:
    lines = []
    width = max(width, 4)
    for paragraph in printable_lines(text):
        line, used = "", 0
        for word in _WORD.findall(paragraph):
            size = cell_len(word)
            if used and used + size > width:
                lines.append(line)
                line, used, word = "", 0, word.lstrip()
                size = cell_len(word)
            if size > width:
                *whole, word = chop_cells(word, width)
                lines += whole
                size = cell_len(word)
            line, used = line + word, used + size
        lines.append(line)
    return lines


def reflow(text: str) -> str:
    """Join the lines of each paragraph, as a docstring's must be before it is wrapped anew."""
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
