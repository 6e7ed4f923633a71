"""The Threads view: a row for each thread and for the event loop's tasks, on one axis."""

from bisect import bisect_left, bisect_right

from textual import events

from stepscope.analysis.threads import Timeline, Track, Work, end_of, start_of
from stepscope.analysis.wording import duration
from stepscope.model import Run, Span, Task
from stepscope.ui.lanes.bars import HELD, QUEUED, Axis
from stepscope.ui.lanes.draw import thread_label
from stepscope.ui.line import Line, fit
from stepscope.ui.lines import LineList
from stepscope.ui.palette import node_style
from stepscope.ui.selection import Opened, Row, Selected

TASKS_PER_FRAME = 2500
ZOOM = 2
NARROWEST = 20  # µs across the whole view
_TICK_COLUMNS = 14


class ThreadsView(LineList):
    HEADING_LINES = 2

    def __init__(self) -> None:
        super().__init__(id="threads")
        self.window: tuple[float, float] | None = None  # None: the whole run
        self.selected: Work | None = None
        self.tracks: list[Track] = []
        self._timeline: Timeline | None = None
        self._dragged = False

    def catch_up(self, run: Run) -> bool:
        if self._timeline is None or self._timeline.run is not run:
            self._timeline, self.window = Timeline(run), None
        behind = self._timeline.update(TASKS_PER_FRAME)
        self.tracks = self._timeline.tracks
        self.set_count(len(self.tracks))
        self.select(self.selected, reveal=False)
        return behind

    def select(self, row: Row | None, *, reveal: bool = True) -> None:
        self.selected = row if isinstance(row, Task | Span) else None
        track = self._timeline.track_of.get(self.selected) if self._timeline and self.selected else None
        if track and self.selected and track in self.tracks:
            if self.tracks[self.cursor] is not track:
                self.put_cursor(self.tracks.index(track))
            start, end = self._span
            if reveal and (end_of(self.selected) < start or start_of(self.selected) > end):
                self._look(start_of(self.selected) - (end - start) / 2, end - start)
        self.refresh()

    @property
    def _span(self) -> tuple[float, float]:
        return self.window or (0, max(self._timeline.run.now if self._timeline else 0, 1))

    def _label_width(self, width: int) -> int:
        return 24 if width >= 110 else 15

    def _axis(self, width: int) -> Axis:
        return Axis(*self._span, width - self._label_width(width))

    def _look(self, start: float, length: float) -> None:
        whole = self._timeline.run.now if self._timeline else 0
        start = max(min(start, whole - length), 0)
        self.window = None if length >= whole else (start, start + length)
        self.refresh()

    def zoom(self, direction: int, about: float | None = None) -> None:
        start, end = self._span
        if about is None:
            inside = self.selected and start <= start_of(self.selected) <= end
            about = start_of(self.selected) if inside else (start + end) / 2
        length = max((end - start) / ZOOM**direction, NARROWEST)
        self._look(about - (about - start) * length / (end - start), length)

    def pan(self, share: float) -> None:
        start, end = self._span
        self._look(start + share * (end - start), end - start)

    def fit(self) -> None:
        self.window = None
        self.refresh()

    def action_sideways(self, direction: int) -> None:
        if self.tracks:
            work = self.tracks[self.cursor].work
            on_track = (
                self._timeline
                and self.selected
                and self._timeline.track_of.get(self.selected) is self.tracks[self.cursor]
            )
            at = bisect_left(work, start_of(self.selected), key=start_of) + direction if on_track else 0
            self._choose(work[max(min(at, len(work) - 1), 0)])

    def action_open(self) -> None:
        self.post_message(Opened())

    def moved(self) -> None:
        self._choose_near(start_of(self.selected) or 0 if self.selected else self._span[0])

    def clicked(self, column: int, again: bool) -> None:
        if not self._dragged:
            self._choose_near(self._time_at(column))

    def _time_at(self, column: int) -> float:
        return self._axis(self.line_width).time(column - self._label_width(self.line_width) + 0.5)

    def _choose_near(self, t: float) -> None:
        if self.tracks:
            work = self.tracks[self.cursor].work
            at = bisect_right(work, t, key=start_of)
            self._choose(min(work[max(at - 1, 0) : at + 1], key=lambda each: max(start_of(each) - t, t - end_of(each))))

    def _choose(self, work: Work) -> None:
        self.select(work)
        self.post_message(Selected(work))

    def on_mouse_down(self) -> None:
        self._dragged = False

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta_x:
            self._dragged = True
            self.pan(-event.delta_x / self._axis(self.line_width).width)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, direction: int) -> None:
        if event.ctrl or not self.max_scroll_y:
            event.prevent_default()
            event.stop()
            self.zoom(direction, self._time_at(event.x - 1))

    def heading(self, y: int, width: int) -> Line:
        axis, label = self._axis(width), self._label_width(width)
        if y == 0:
            for column in range(0, axis.width - _TICK_COLUMNS + 1, _TICK_COLUMNS):
                offset = axis.time(column) - axis.start
                text = duration(axis.start) if not column else ("+" if axis.start else "") + duration(offset)
                axis.write(column, Line(f"▏{text}"), "faint")
            return Line().cell("zoomed · 0 fits" if self.window else "whole run", label, "faint").extend(axis.line())
        return self._step_marks(axis, label)

    def _step_marks(self, axis: Axis, label: int) -> Line:
        if self._timeline is None:
            return Line()
        steps, column = self._timeline.run.root.steps, 0
        while column < axis.width:
            at = bisect_left(steps, axis.time(column), key=start_of)
            column = axis.column(steps[at].start) if at < len(steps) else axis.width
            if at < len(steps) and steps[at].is_input and at + 1 < len(steps):
                at += 1
            mark = Line(f"▏{steps[at].number}") if at < len(steps) else Line()
            if column + mark.width <= axis.width and mark.width:
                axis.write(column, mark, "muted")
            column += mark.width + 1
        return Line().cell("step", label, "faint").extend(axis.line())

    def line(self, index: int, width: int) -> Line:
        track, axis, label = self.tracks[index], self._axis(width), self._label_width(width)
        work, column = track.work, 0
        at = max(bisect_right(work, axis.start, key=start_of) - 1, 0)
        painted = []
        while at < len(work) and axis.column(start_of(work[at])) <= axis.width:
            columns = self._paint(axis, work[at], column)
            painted.append((work[at], columns))
            column = max(column, columns.stop)
            at = max(at + 1, bisect_left(work, axis.time(column - 0.5), at, key=start_of)) if columns else at + 1
            if column >= axis.width:
                break
        if self.selected and self._timeline and self._timeline.track_of.get(self.selected) is track:
            painted = [each for each in painted if each[0] is not self.selected]
            painted.append((self.selected, self._paint(axis, self.selected, axis.width)))
        self._name_bars(axis, painted)
        name = thread_label(track.thread.name, label - 1)
        if track.on_loop:
            name = f"loop task {track.number + 1}"
        elif track.number:
            name = "  ↳ nested"
        return Line().cell(name, label - 1, "good" if track.on_loop else "muted").add(" ").extend(axis.line())

    def _paint(self, axis: Axis, work: Work, free_from: int) -> range:
        if isinstance(work, Span):
            return axis.paint(
                work.start, work.end or work.task.until, "━", node_style(work.task.node), at_least_one=True
            )
        axis.paint(max(work.scheduled, axis.time(free_from)), start_of(work), QUEUED, "faint")
        return axis.paint_body(work, node_style(work.node))

    def _name_bars(self, axis: Axis, painted: list[tuple[Work, range]]) -> None:
        taken_from = axis.width + 1
        chosen = next((columns for work, columns in painted if work is self.selected), range(0))
        for work, columns in sorted(painted, key=lambda each: -each[1].start):
            selected = work is self.selected
            room = min(columns.stop, taken_from) - columns.start
            if not columns or (not selected and (room < 4 or columns.start in chosen)):
                continue
            hopped = isinstance(work, Span) or work.hopped
            name = (
                ("▶" if selected else "")
                + ("→" if hopped else "")
                + (work.name if isinstance(work, Span) else work.node)
            )
            keeps_its_end = isinstance(work, Task) and any(axis.cells[column][0] == HELD for column in columns)
            text = Line(fit(name, room - 1 - keeps_its_end) if room > 3 else "▶")
            node = work.task.node if isinstance(work, Span) else work.node
            axis.write(columns.start, text, "reverse bold" if selected else f"reverse {node_style(node)}")
            taken_from = columns.start
