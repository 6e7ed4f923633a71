"""A widget that scrolls by drawing other lines.

Textual's ScrollView lays the screen out again whenever its content's size changes, which in a live run is every frame.
"""

from rich.segment import Segment
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from stepscope.ui.line import Line

_WHEEL_LINES = 3


def paint(widget: Widget, line: Line, width: int, background: str = "", left: int | None = None) -> list[Segment]:
    base = widget.visual_style.background_style.rich_style
    return line.segments(width, widget.app.current_theme.dark, base, background, left)


class Viewport(Widget, can_focus=True):
    """A subclass gives `content_line`. The last column is the scrollbar."""

    ALLOW_SELECT = False
    HEADING_LINES = 0  # stay in place above what scrolls

    count = 0
    top = 0
    _dragging_the_bar = False

    def content_line(self, y: int, width: int) -> list[Segment]:
        raise NotImplementedError

    @property
    def page(self) -> int:
        return max(self.size.height - self.HEADING_LINES, 1)

    def scroll_to_line(self, top: int) -> None:
        top = max(min(top, self.count - self.page), 0)
        if top != self.top:
            self.top = top
            self.refresh()

    def reveal(self, index: int) -> None:
        if self.size.height:
            self.scroll_to_line(max(min(self.top, index), index - self.page + 1))

    def wheel(self, event: events.MouseEvent, direction: int) -> None:
        self.scroll_to_line(self.top + direction * _WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.wheel(event, -1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.wheel(event, 1)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        place = event.get_content_offset(self)
        self._dragging_the_bar = bool(place and place.x == self.size.width - 1)
        self._follow_the_bar(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self._follow_the_bar(event)

    def _follow_the_bar(self, event: events.MouseEvent) -> None:
        if self._dragging_the_bar and (place := event.get_content_offset(self)):
            share = (place.y - self.HEADING_LINES) / max(self.page - 1, 1)
            self.scroll_to_line(round(share * (self.count - self.page)))

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        page, on_thumb = height - self.HEADING_LINES, False
        if self.count > page > 0:
            length = max(page * page // self.count, 1)
            first = round(self.top / (self.count - page) * (page - length))
            on_thumb = first <= y - self.HEADING_LINES < first + length
        bar = paint(self, Line("▐" if on_thumb else " ", "faint"), 1)
        return Strip(self.content_line(y, max(width - 1, 0)) + bar, max(width, 1))
