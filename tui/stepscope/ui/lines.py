"""Widgets that draw only their visible lines, by index, so that their cost does not grow with the run."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from stepscope.ui.line import Line


def paint(widget: Widget, line: Line, background: str = "", left: int | None = None) -> Strip:
    base = widget.visual_style.background_style.rich_style
    return line.strip(widget.size.width, widget.app.current_theme.dark, base, background, left)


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
        return paint(self, self._lines[y] if y < len(self._lines) else Line())


class LineList(ScrollView, can_focus=True):
    """A list with a cursor. A subclass gives `line`, and calls `set_count` when the list has changed."""

    ALLOW_SELECT = False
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
    HEADING_LINES = 0  # stay in place above the list
    SHOWS_CURSOR_UNFOCUSED = True

    count = 0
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
        return max(self.scrollable_content_region.width - 1, 1)

    @property
    def page(self) -> int:
        return max(self.size.height - self.HEADING_LINES, 1)

    def set_count(self, count: int) -> None:
        self.count = count
        self.cursor = max(min(self.cursor, count - 1), 0)
        self.virtual_size = Size(0, count + self.HEADING_LINES)
        self.refresh()

    def put_cursor(self, index: int) -> None:
        old, self.cursor = self.cursor, max(min(index, self.count - 1), 0)
        self.reveal(self.cursor)
        for each in (old, self.cursor):
            y = each - self.scroll_offset.y + self.HEADING_LINES
            if 0 <= y < self.size.height:
                self.refresh(Region(0, y, self.size.width, 1))

    def reveal(self, index: int) -> None:
        top = max(min(self.scroll_offset.y, index), index - self.page + 1)
        if top != self.scroll_offset.y and self.size.height:
            self.scroll_to(y=top, animate=False, force=True)

    def action_move(self, by: int) -> None:
        self.put_cursor(self.cursor + by)
        self.moved()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.page)

    def action_jump(self, index: int) -> None:
        self.action_move(index % max(self.count, 1) - self.cursor)

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place is None or place.y < self.HEADING_LINES:
            return
        index = place.y - self.HEADING_LINES + self.scroll_offset.y
        if index < self.count:
            again = index == self.cursor
            self.action_move(index - self.cursor)
            self.clicked(place.x - 1, again)

    def on_resize(self) -> None:
        self.keep_in_view()

    def keep_in_view(self) -> None:
        self.reveal(self.cursor)

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.line_width
        if y < self.HEADING_LINES:
            return paint(self, Line(" ").extend(self.heading(y, width).cut(width)))
        index = y - self.HEADING_LINES + self.scroll_offset.y
        if index >= self.count:
            return paint(self, Line())
        content = self.line(index, width).cut(width)
        if index == self.cursor and (self.has_focus or self.SHOWS_CURSOR_UNFOCUSED):
            marked = Line("▌", "accent" if self.has_focus else "faint").extend(content)
            return paint(self, marked, "cursor" if self.has_focus else "resting")
        return paint(self, Line(" ").extend(content), self.shade(index))
