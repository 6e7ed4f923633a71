"""The Threads view: a row for each thread and for the event loop's tasks, on one axis."""

from bisect import bisect_left, bisect_right

from textual import events

from stepscope.analysis.threads import Stretch, Timeline, Track, start_of
from stepscope.analysis.wording import duration
from stepscope.model import Run, Span
from stepscope.ui.lanes.bars import Axis
from stepscope.ui.lanes.draw import thread_label
from stepscope.ui.lanes.tracks import paint_track
from stepscope.ui.line import Line
from stepscope.ui.lines import LineList
from stepscope.ui.selection import Opened, Row, Selected, task_of

TASKS_PER_FRAME = 2500
ZOOM = 2
NARROWEST = 20  # µs across the whole view
_TICK_COLUMNS = 14


class ThreadsView(LineList):
    HEADING_LINES = 2

    def __init__(self) -> None:
        super().__init__(id="threads")
        self.window: tuple[float, float] | None = None  # None: the whole run
        self.selected: Stretch | None = None
        self.tracks: list[Track] = []
        self._timeline: Timeline | None = None
        self._row: Row | None = None
        self._dragged = False

    def catch_up(self, run: Run) -> bool:
        if self._timeline is None or self._timeline.run is not run:
            self._timeline, self.window = Timeline(run), None
        behind = self._timeline.update(TASKS_PER_FRAME)
        self.tracks = self._timeline.tracks
        self.set_count(len(self.tracks))
        self.select(self._row, reveal=False)
        return behind

    def select(self, row: Row | None, *, reveal: bool = True) -> None:
        places = self._timeline.places if self._timeline else {}
        self._row, work = row, row if isinstance(row, Span) and row in places else task_of(row)
        if not (self.selected and self.selected.work is work):
            track, self.selected = places[work] if work and work in places else (None, None)
            if track and self.selected and track in self.tracks:
                self.put_cursor(self.tracks.index(track))
                start, end = self._span
                if reveal and (self.selected.end < start or self.selected.start > end):
                    self._look(self.selected.start - (end - start) / 2, end - start)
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
            chosen = self.selected
            about = chosen.start if chosen and start <= chosen.start <= end else (start + end) / 2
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
            stretches = self.tracks[self.cursor].stretches
            at = self._index_of_selected(stretches)
            self._choose(stretches[0 if at is None else max(min(at + direction, len(stretches) - 1), 0)])

    def _index_of_selected(self, stretches: list[Stretch]) -> int | None:
        if self.selected is None:
            return None
        first, last = (find(stretches, self.selected.start, key=start_of) for find in (bisect_left, bisect_right))
        return next((at for at in range(first, last) if stretches[at] is self.selected), None)

    def action_open(self) -> None:
        self.post_message(Opened())

    def moved(self) -> None:
        self._choose_near(self.selected.start if self.selected else self._span[0])

    def clicked(self, column: int, again: bool) -> None:
        if not self._dragged:
            self._choose_near(self._time_at(column))

    def _time_at(self, column: int) -> float:
        return self._axis(self.line_width).time(column - self._label_width(self.line_width) + 0.5)

    def _choose_near(self, t: float) -> None:
        if self.tracks:
            stretches = self.tracks[self.cursor].stretches
            at = bisect_right(stretches, t, key=start_of)
            self._choose(min(stretches[max(at - 1, 0) : at + 1], key=lambda each: max(each.start - t, t - each.end)))

    def _choose(self, stretch: Stretch) -> None:
        self.selected, self._row = stretch, stretch.work
        start, end = self._span
        if stretch.end < start or stretch.start > end:
            self._look(stretch.start - (end - start) / 2, end - start)
        self.refresh()
        self.post_message(Selected(stretch.work))

    def on_mouse_up(self) -> None:
        self.call_after_refresh(setattr, self, "_dragged", False)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta_x:
            self._dragged = True
            self.pan(-event.delta_x / self._axis(self.line_width).width)

    def wheel(self, event: events.MouseEvent, direction: int) -> None:
        if event.ctrl or self.count <= self.page:
            self.zoom(-direction, self._time_at(event.x - 1))
        else:
            super().wheel(event, direction)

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
        steps, column = self._timeline.run.root.steps if self._timeline else [], 0
        while (at := bisect_left(steps, axis.time(column - 0.5), key=start_of)) < len(steps):
            column = max(axis.column(steps[at].start), column)
            # Of the steps that begin in one column, the last is the one that goes on from there.
            at = max(bisect_left(steps, axis.time(column + 0.5), key=start_of) - 1, at)
            mark = Line(f"▏{steps[at].number}")
            if column + mark.width > axis.width:
                break
            axis.write(column, mark, "muted")
            column += mark.width + (mark.width > 3)
        return Line().cell("step", label, "faint").extend(axis.line())

    def line(self, index: int, width: int) -> Line:
        track, axis, label = self.tracks[index], self._axis(width), self._label_width(width)
        chosen = self.selected if self._index_of_selected(track.stretches) is not None else None
        paint_track(axis, track, chosen)
        name = thread_label(track.thread.name, label - 1)
        if track.on_loop:
            name = f"loop task {track.number + 1}"
        elif track.number:
            name = "  ↳ nested"
        return Line().cell(name, label - 1, "good" if track.on_loop else "muted").add(" ").extend(axis.line())
