"""The Time view: the wall time in parts that add up, and a table by node."""

from textual import events

from stepscope.analysis.timing import Breakdown, NodeStats, NodeTable
from stepscope.analysis.wording import duration
from stepscope.model import Run
from stepscope.ui.lanes.bars import THREAD, Axis
from stepscope.ui.line import Line
from stepscope.ui.lines import LineList
from stepscope.ui.palette import node_style
from stepscope.ui.selection import Opened, Selected

STEPS_PER_FRAME = 1000
_COLUMNS = {
    "label": "node",
    "calls": "calls",
    "total": "total",
    "median": "median",
    "slowest": "slowest",
    "cpu": "CPU",
    "waiting": "waiting",
    "cost_to_others": "stalled",
    "tokens": "tokens",
}
_PART_STYLES = {"node work": "good", "queueing": "hop", "blocked loop": "error", "merges": "merge", "engine": "muted"}
_PART_WIDTH = 25


class TimeView(LineList):
    HEADING_LINES = 6

    def __init__(self) -> None:
        super().__init__(id="time")
        self.sorted_by = "total"
        self.stats: list[NodeStats] = []
        self._run: Run | None = None
        self._parts: dict[str, int] = {}

    def catch_up(self, run: Run) -> bool:
        if run is not self._run:
            self._run, self._table, self._breakdown = run, NodeTable(run), Breakdown(run)
        behind = self._table.update(STEPS_PER_FRAME) | self._breakdown.update(STEPS_PER_FRAME)
        self._parts = {part: spent for part, spent in self._breakdown.parts().items() if spent}
        self._sort()
        return behind

    def _sort(self) -> None:
        rows = self._table.rows.values() if self._run else ()
        self.stats = sorted(rows, key=lambda stats: getattr(stats, self.sorted_by), reverse=self.sorted_by != "label")
        self.set_count(len(self.stats))

    def _widths(self, width: int) -> list[int]:
        number = 11 if width >= 110 else 8
        return [min(width - number * (len(_COLUMNS) - 1), 36), *[number] * (len(_COLUMNS) - 1)]

    def heading(self, y: int, width: int) -> Line:
        whole, line = sum(self._parts.values()), Line()
        if y == 0:
            axis, t = Axis(0, whole, width), 0
            for part, spent in self._parts.items():
                axis.paint(t, t + spent, THREAD, _PART_STYLES.get(part, "accent"))
                t += spent
            return axis.line()
        if y < 4:
            per_line = max(width // _PART_WIDTH, 3)
            for part, spent in list(self._parts.items())[(y - 1) * per_line : y * per_line]:
                line.add("■ ", _PART_STYLES.get(part, "accent"))
                line.cell(f"{part} {duration(spent)} {spent / whole:.0%}", _PART_WIDTH - 2)
        elif y == 5:
            for at, ((name, title), size) in enumerate(zip(_COLUMNS.items(), self._widths(width), strict=True)):
                chosen = name == self.sorted_by
                line.cell(("▼" if chosen else "") + title, size, "bold accent" if chosen else "muted", right=bool(at))
        return line

    def line(self, index: int, width: int) -> Line:
        stats, widths = self.stats[index], self._widths(width)
        line = Line().cell(stats.label, widths[0], node_style(stats.node))
        for name, size in list(zip(_COLUMNS, widths, strict=True))[1:]:
            number = getattr(stats, name)
            text = f"{number:,}" if name in ("calls", "tokens") else duration(number)
            line.cell(text if number else "-", size, "" if number else "faint", right=True)
        return line

    def action_sideways(self, direction: int) -> None:
        columns = list(_COLUMNS)
        self.sorted_by = columns[(columns.index(self.sorted_by) + direction) % len(columns)]
        self._sort()

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place and place.y == self.HEADING_LINES - 1:
            edge = 1
            for name, size in zip(_COLUMNS, self._widths(self.line_width), strict=True):
                if edge <= place.x < (edge := edge + size):
                    self.sorted_by = name
            self._sort()

    def moved(self) -> None:
        if self.stats:
            self.post_message(Selected(self.stats[self.cursor].slowest_task))

    def action_open(self) -> None:
        self.moved()
        self.post_message(Opened())
