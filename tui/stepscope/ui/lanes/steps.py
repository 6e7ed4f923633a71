"""The Steps view: a band for each step, and in it a lane for each task."""

from stepscope.analysis.search import Query
from stepscope.control.feed import Feed
from stepscope.model import Fan, Run, Step, Task
from stepscope.ui.lanes.draw import Columns, RowPainter
from stepscope.ui.lanes.rows import WIDE, Rows, has_rows_beneath
from stepscope.ui.line import Line
from stepscope.ui.lines import LineList
from stepscope.ui.selection import Opened, Row, Selected, step_of

STEPS_PER_FRAME = 2500


class StepsView(LineList):
    HEADING_LINES = 1

    def __init__(self, feed: Feed) -> None:
        super().__init__(id="steps")
        self.following = True
        self.rows: Rows | None = None
        self.selected: Row | None = None
        self._feed = feed
        self.search: Query | None = None
        self._calls_measured = 0
        self._name_end = 0

    def filter(self, search: Query | None) -> None:
        self.search, self.rows = search, None
        self.set_count(0)

    def catch_up(self, run: Run) -> bool:
        """True if there is more to take in."""
        if self.rows is None or self.rows.run is not run:
            if (step := step_of(self.selected)) is None or step.call.run is not run:
                self.selected, self._calls_measured, self._name_end = None, 0, 0
            self.rows = Rows(run, self.search)
            self.put_cursor(0)
        behind = self.rows.update(STEPS_PER_FRAME)
        self._measure_names(run)
        self.set_count(len(self.rows))
        if self.following and not self.search:
            self._follow(run, self.rows)
        elif self.count and self.selected and self.rows[self.cursor] != self.selected:
            moved_to = self.rows.find(self.selected, self.cursor)
            self.put_cursor(self.cursor if moved_to is None else moved_to)
        self._announce()
        return behind

    def select(self, row: Row) -> None:
        if self.rows is None:
            return
        self.following = False
        if self.rows.find(row, self.cursor) is None:
            if self.search:
                self.search, self.rows = None, Rows(self.rows.run)
            self.rows.update(1 << 60)
            self.rows.expose(row)
            self.set_count(len(self.rows))
        index = self.rows.find(row, self.cursor)
        if index is None and (step := step_of(row)):
            index = self.rows.find(step, self.cursor)
        self.put_cursor(self.cursor if index is None else index)
        self._announce()

    def _follow(self, run: Run, rows: Rows) -> None:
        """Rest on what has just happened, with whatever comes next in view below it."""
        if (inner := self._feed.paused_step) and inner.call.parent and rows.find(inner, self.count) is None:
            rows.expose(inner)
            self.set_count(len(rows))
        index = rows.find(_of_interest(run), self.count)
        self.reveal(self.count - 1)
        self.put_cursor(self.count - 1 if index is None else index)
        self.reveal(max(self.cursor - 1, 0))
        if (paused := self._feed.paused_step) and (at := rows.find(paused, self.count)) is not None:
            self.reveal(min(at + min(len(paused.tasks), 3), self.count - 1))
            self.reveal(at)
            if not 0 <= self.cursor - self.top < self.page:
                self.put_cursor(at)

    def keep_in_view(self) -> None:
        super().keep_in_view()
        if self.following and self.rows and not self.search:
            self._follow(self.rows.run, self.rows)
            self._announce()

    def _measure_names(self, run: Run) -> None:
        """Wide enough for the longest name so far; it only grows, so that the columns stay still."""
        for call in run.calls[self._calls_measured : self._calls_measured + 200]:
            longest = max((Line(name).width for name in call.graph.nodes if name[:2] != "__"), default=0)
            self._name_end = max(self._name_end, longest + 6 + 2 * len(call.path) + 4 * bool(call.path))
        self._calls_measured = len(run.calls)
        for fan in (fan for step in run.steps[-20:] for fan in (step.fans or {}).values()):
            self._name_end = max(self._name_end, Line(f"{fan.node} #{len(fan.tasks)}").width + 6)
        self._name_end = max([self._name_end, *(Line(name).width + 6 for name in run.root.called_nodes)])

    def _announce(self) -> None:
        row = self.rows[self.cursor] if self.rows and self.count else None
        if row is not None and row != self.selected:
            self.selected = row
            self.post_message(Selected(row, by_the_lanes=True))

    def _columns(self, width: int) -> Columns:
        return Columns(width, max(min(self._name_end, width // 3), 12))

    def heading(self, y: int, width: int) -> Line:
        if self.search:
            found = "" if self.count else " · nothing matches"
            return Line(f"filter: {self.search.text}", "bold accent").add(f"{found} · esc clears", "muted")
        return self._columns(width).heading()

    def line(self, index: int, width: int) -> Line:
        assert self.rows
        row, feed = self.rows[index], self._feed
        followed = self.search.followed_key if self.search else None
        painter = RowPainter(self._columns(width), feed.findings(self.rows.run), feed.breakpoints.nodes, followed)
        foldable = self._foldable(row)
        return painter.draw(row, " " if foldable is None else "▾" if self.rows.is_open(foldable) else "▸")

    def shade(self, index: int) -> str:
        return "band" if self.rows and isinstance(self.rows[index], Step) else ""

    def _foldable(self, row: Row | None) -> Step | Task | Fan | None:
        if isinstance(row, Task):
            return row if has_rows_beneath(row) else None
        return row if isinstance(row, Step | Fan) else None

    def moved(self) -> None:
        self.following = False
        self._announce()

    def action_jump(self, index: int) -> None:
        super().action_jump(index)
        self.following = index < 0 and self._feed.phase == "running"

    def action_sideways(self, direction: int) -> None:
        row = self._foldable(self.selected)
        if self.rows and row and self.rows.is_open(row) == (direction < 0):
            self._toggle(row)
        elif direction < 0 and (step := step_of(self.selected)):
            above = step.call.parent if step is self.selected else step
            self.select(above or step)

    def action_open(self) -> None:
        if isinstance(self.selected, Fan):
            self._toggle(self.selected)
        else:
            self.post_message(Opened())

    def clicked(self, column: int, again: bool) -> None:
        row = self._foldable(self.selected)
        if row and (again or self.line(self.cursor, self.line_width).text[column : column + 1] in ("▾", "▸")):
            self._toggle(row)
        elif again:
            self.action_open()

    def _toggle(self, row: Step | Task | Fan) -> None:
        if self.rows:
            self.following = False
            self.rows.toggle(row)
            self.set_count(len(self.rows))


def _of_interest(run: Run) -> Row:
    step = next((step for step in reversed(run.steps[-3:]) if step.started or step.finished), None)
    if step is None:
        return run.steps[-1] if run.steps else run.root
    if run.status == "error":
        for each in reversed(run.steps[-20:]):
            blamed = each.failed and len(each.tasks) <= WIDE and next((t for t in each.tasks if t.error), None)
            conflict = next((merge for merge in each.merges if merge.failed), None)
            if culprit := conflict or (blamed if blamed and not blamed.calls else None):
                return culprit
    if run.status in ("error", "cut", "cancelled"):
        return run.root
    if step.is_input:
        return run.steps[-1]
    task = (
        step.last
        if step.last and step.end is not None
        else next((t for t in step.tasks[:WIDE] if not t.end), step.tasks[0])
    )
    if task.fan and len(task.fan.tasks) > WIDE:
        return task.fan
    streaming = task.spans[-1] if task.spans and task.spans[-1].end is None else None
    return streaming or task
