"""The inspector: it follows the cursor, and shows one tab about it."""

from collections.abc import Iterable
from typing import Literal

from stepscope.control.feed import Feed
from stepscope.model import Call, Fan, Merge, Span, StateChange
from stepscope.ui.inspector import task_tab
from stepscope.ui.inspector.findings_tab import findings_tab
from stepscope.ui.inspector.log_tab import log_items
from stepscope.ui.inspector.merge_tab import merge_items
from stepscope.ui.inspector.state_tab import state_items
from stepscope.ui.outline import Item, Outline
from stepscope.ui.selection import Row, step_of, task_of
from stepscope.ui.tabs import tab_title

Tab = Literal["task", "merge", "state", "findings", "log"]
TABS: tuple[Tab, ...] = ("task", "merge", "state", "findings", "log")


class Inspector(Outline):
    def __init__(self, feed: Feed) -> None:
        super().__init__(id="inspector")
        self.tab: Tab = "task"
        self._feed = feed
        self._row: Row | None = None
        self._title: object = None

    def follow(self, row: Row | None, *, redraw: bool) -> None:
        if row == self._row:
            return
        changes_kind, self._row = isinstance(row, Merge) != isinstance(self._row, Merge), row
        if changes_kind and self.tab in ("task", "merge"):
            self.tab = "merge" if isinstance(row, Merge) else "task"
        if self.tab not in ("findings", "log"):
            self.cursor = self.top = 0
            if redraw:
                self.redraw()

    def choose(self, tab: Tab) -> None:
        self.tab = tab
        self.redraw(from_the_top=True)
        if tab == "log":
            self.put_cursor(self.count - 1)

    def redraw(self, *, from_the_top: bool = False) -> None:
        if not self.display:
            return
        at_the_end = self.cursor >= self.count - 1
        self.show(self._items, from_the_top=from_the_top)
        if self.tab == "log" and at_the_end:
            self.put_cursor(self.count - 1)
        run = self._feed.run
        numbers = {"findings": len(self._feed.findings(run).all), "log": len(run.logs)} if run else {}
        labels = {
            f"tab_{tab}": f"{key} {tab.title()}" + (f" ({numbers[tab]:,})" if numbers.get(tab) else "")
            for key, tab in enumerate(TABS, 1)
        }
        if self._title != (labels, self.tab):
            self._title = (labels, self.tab)
            self.border_title = tab_title(labels, f"tab_{self.tab}")

    def _items(self) -> Iterable[Item]:
        feed, row = self._feed, self._row
        run, step = feed.run, step_of(row)
        if self.tab == "log":
            return log_items((feed.trace_of(run) if run else feed.trace).logs, run.logs if run else ())
        if self.tab == "findings":
            found, faults = (feed.findings(run).all, feed.findings(run).faults) if run else ([], [])
            return findings_tab(found, [*feed.trace.problems, *faults])
        if run and isinstance(row, Call) and (self.tab == "task" or step is None):
            return task_tab.call_items(row, feed.findings(run))
        if run is None or step is None:
            return [Item("Once the graph runs, this explains whatever the cursor is on.", style="muted")]
        if self.tab == "merge":
            return merge_items(step, row if isinstance(row, Merge) else None)
        if self.tab == "state" or isinstance(row, StateChange):
            return state_items(step)
        if isinstance(row, Span):
            return task_tab.span_items(row)
        if isinstance(row, Fan):
            return task_tab.fan_items(row)
        task = task_of(row)
        return task_tab.task_items(task, feed.findings(run)) if task else task_tab.step_items(step, feed.findings(run))
