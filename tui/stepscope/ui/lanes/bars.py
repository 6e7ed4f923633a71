"""Stretches of time as characters on an axis."""

from itertools import groupby

from stepscope.analysis.timing import back_offs, body_end
from stepscope.model import Task
from stepscope.ui.line import Line
from stepscope.ui.palette import node_style

QUEUED, THREAD, LOOP, BARRIER, BACK_OFF, HELD, ROUTING = "░", "█", "▓", "·", "~", "╳", "▒"
LEGEND = f"{QUEUED} queued  {THREAD} thread  {LOOP} loop  {HELD} loop held  {BARRIER} barrier"


class Axis:
    def __init__(self, start: float, end: float, width: int) -> None:
        self.start = start
        self.width = max(width, 1)
        self.scale = self.width / max(end - start, 1)
        self.cells = [(" ", "")] * self.width

    def column(self, t: float) -> int:
        return round((t - self.start) * self.scale)

    def time(self, column: float) -> float:
        return self.start + column / self.scale

    def paint(self, start: float, end: float, glyph: str, style: str, *, at_least_one: bool = False) -> range:
        first, last = self.column(start), self.column(end)
        if at_least_one and last <= first and 0 <= first <= self.width:
            first = min(first, self.width - 1)
            last = first + 1
        columns = range(max(first, 0), min(last, self.width))
        self.cells[columns.start : max(columns.stop, columns.start)] = [(glyph, style)] * len(columns)
        return columns

    def paint_task(self, task: Task) -> None:
        step = task.step
        if task.start is None:
            if task.end is None and not step.pause:
                self.paint(task.scheduled, step.until, QUEUED, "faint")
            return
        self.paint(task.scheduled, task.start, QUEUED, "faint")
        if task.end is not None:
            self.paint(body_end(task), task.end, ROUTING if task.info.routers else QUEUED, "faint")
            self.paint(task.end, step.barrier, BARRIER, "faint")
        self.paint_body(task, task.start, body_end(task))
        for start, end in back_offs(task) if task.failures else ():
            self.paint(start, end, BACK_OFF, "warning")

    def paint_body(self, task: Task, start: int, end: int) -> range:
        glyph = LOOP if task.placement == "loop" else THREAD
        columns = self.paint(start, end, glyph, node_style(task.node), at_least_one=True)
        for hold in task.holds[:200]:
            self.paint(max(hold.start, start), min(hold.end, end), HELD, "error")
        return columns

    def write(self, column: int, text: Line, style: str) -> None:
        """The text must fit. A wide character takes its cell and empties the next."""
        self.cells[column : column + text.width] = [(text.text, style)] + [("", style)] * (text.width - 1)

    def line(self) -> Line:
        line = Line()
        for style, cells in groupby(self.cells, key=lambda cell: cell[1]):
            line.add("".join(glyph for glyph, _ in cells), style)
        return line
