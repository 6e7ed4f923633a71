"""Widgets that draw only their visible lines, by index, so that their cost does not grow with the run."""

from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from stepscope.ui.line import Line
from stepscope.ui.viewport import Viewport, paint


class Lines(Widget):
    """A few fixed lines."""

    ALLOW_SELECT = False
    _lines: tuple[Line, ...] = ()

    def show(self, *lines: Line) -> None:
        if [line.pieces for line in lines] != [line.pieces for line in self._lines]:
            if len(lines) != len(self._lines):
                self.styles.height = len(lines)
            self._lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        return Strip(paint(self, self._lines[y] if y < len(self._lines) else Line(), width), width)


class LineList(Viewport):
    """A list with a cursor. A subclass gives `line`, and calls `set_count` when the list has changed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("left,h", "sideways(-1)"),
        Binding("right,l", "sideways(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "jump(0)"),
        Binding("end,G", "jump(-1)"),
        Binding("enter", "open"),
    ]
    SHOWS_CURSOR_UNFOCUSED = True

    cursor = 0

    def line(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def heading(self, y: int, width: int) -> Line:
        return Line()

    def shade(self, index: int) -> str:
        return ""

    def moved(self) -> None:
        """The user has moved the cursor."""

    def action_sideways(self, direction: int) -> None:
        pass

    def action_open(self) -> None:
        pass

    def clicked(self, column: int, again: bool) -> None:
        if again:
            self.action_open()

    @property
    def line_width(self) -> int:
        return max(self.size.width - 2, 1)

    def set_count(self, count: int) -> None:
        self.count = count
        self.cursor = max(min(self.cursor, count - 1), 0)
        self.scroll_to_line(self.top)
        self.refresh()

    def put_cursor(self, index: int) -> None:
        old, self.cursor = self.cursor, max(min(index, self.count - 1), 0)
        self.reveal(self.cursor)
        for each in (old, self.cursor):
            y = each - self.top + self.HEADING_LINES
            if 0 <= y < self.size.height:
                self.refresh(Region(0, y, self.size.width, 1))

    def action_move(self, by: int) -> None:
        self.put_cursor(self.cursor + by)
        self.moved()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.page)

    def action_jump(self, index: int) -> None:
        self.action_move(index % max(self.count, 1) - self.cursor)

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place is None or place.y < self.HEADING_LINES or place.x == self.size.width - 1:
            return
        index = place.y - self.HEADING_LINES + self.top
        if index < self.count:
            again = index == self.cursor
            self.action_move(index - self.cursor)
            self.clicked(place.x - 1, again)

    def on_resize(self) -> None:
        self.keep_in_view()

    def keep_in_view(self) -> None:
        self.scroll_to_line(self.top)
        self.reveal(self.cursor)

    def content_line(self, y: int, width: int) -> list[Segment]:
        index, room = y - self.HEADING_LINES + self.top, max(width - 1, 1)
        if y < self.HEADING_LINES:
            return paint(self, Line(" ").extend(self.heading(y, room)), width)
        if index >= self.count:
            return paint(self, Line(), width)
        content = self.line(index, room)
        if index == self.cursor and (self.has_focus or self.SHOWS_CURSOR_UNFOCUSED):
            marked = Line("▌", "accent" if self.has_focus else "faint").extend(content)
            return paint(self, marked, width, "cursor" if self.has_focus else "resting")
        return paint(self, Line(" ").extend(content), width, self.shade(index))
