"""The run screen: it wires the feed to the widgets, and the widgets to each other."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen

from stepscope.analysis.findings import Finding
from stepscope.analysis.search import Query
from stepscope.analysis.wording import printable
from stepscope.control.feed import Feed
from stepscope.control.workbench import Workbench
from stepscope.events.topology import NodeInfo
from stepscope.model import Step, Task
from stepscope.ui import flows, header
from stepscope.ui.actions import ACTIONS, GROUPS
from stepscope.ui.flows.breaking import node_names
from stepscope.ui.footer import Footer
from stepscope.ui.graph.pane import GraphPane
from stepscope.ui.inspector.panel import Inspector, Tab
from stepscope.ui.lanes.bars import BARRIER, LEGEND
from stepscope.ui.lanes.steps import StepsView
from stepscope.ui.lanes.threads import ThreadsView
from stepscope.ui.lanes.time import TimeView
from stepscope.ui.lines import LineList, Lines
from stepscope.ui.outline import Outline
from stepscope.ui.pacer import Pacer
from stepscope.ui.palette import colour_nodes
from stepscope.ui.selection import Opened, Row, Selected, step_of, task_of
from stepscope.ui.strip import RunStrip
from stepscope.ui.tabs import tab_title
from stepscope.ui.welcome import welcome_items
from stepscope.ui.why import why_lines

ROOM_FOR_THE_GRAPH = 120  # columns
ROOM_FOR_THE_INSPECTOR = 32  # rows
CLOSED_STEPS_PER_FRAME = 3000


class RunScreen(Screen[None]):
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(action.keys, f"do('{action.name}')") for action in ACTIONS.values() if action.keys
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed: Feed = feed
        self.view = "steps"
        self.action_groups = GROUPS
        self.selected: Row | None = None
        self.last_finding: Finding | None = None
        self.steps = StepsView(feed)
        self.threads: ThreadsView = ThreadsView()
        self.time = TimeView()
        self.welcome = Outline(id="welcome")
        self.graph: GraphPane = GraphPane(feed)
        self.inspector: Inspector = Inspector(feed)
        self._top, self._notices, self._why = Lines(id="top"), Lines(id="notices"), Lines(id="why")
        self._strip, self._footer = RunStrip(), Footer()
        self._wants_graph: bool | None = None  # None: as the room allows
        self._wants_inspector = False
        self._problems_seen = 0
        self._drawn: object = None
        self._coloured: object = None
        self._asked_about: object = None
        self._pacer: Pacer | None = None

    def compose(self) -> ComposeResult:
        yield from (self._top, self._strip, self._notices)
        yield Horizontal(self.graph, self.welcome, self.steps, self.threads, self.time, id="middle")
        yield from (self._why, self.inspector, self._footer)

    def on_mount(self) -> None:
        views = {f"view_{view}": view.title() for view in ("steps", "threads", "time")}
        for view in (self.steps, self.threads, self.time):
            view.border_title = tab_title(views, f"view_{view.id}")
        self.steps.border_subtitle = Content(f"{LEGEND}  ◆ critical path")
        self.threads.border_subtitle = Content(f"{LEGEND.rpartition(BARRIER)[0]}→ hopped here")
        self.time.border_subtitle = "←→ sort · enter goes to a node's slowest task"
        self._pacer = Pacer(self.feed.pump, self._catch_up)
        self.feed.on_news = self._pacer.wake
        self.app.theme_changed_signal.subscribe(self, lambda _: [each.refresh() for each in self.query("*")])
        self._arrange()
        self.run_worker(self._pacer.run())

    def on_unmount(self) -> None:
        self.feed.on_news = lambda: None
        self.feed.close()

    def on_resize(self) -> None:
        self.wake()

    def on_descendant_focus(self) -> None:
        self._draw_around()

    def wake(self) -> None:
        self._drawn = None
        if self._pacer:
            self._pacer.wake()

    @property
    def up_to_date(self) -> bool:
        return self._drawn is not None

    def tell(self, text: str) -> None:
        self.notify(printable(text), markup=False, timeout=3)
        self.wake()

    def action_do(self, name: str) -> None:
        if ACTIONS[name].applies(self):
            ACTIONS[name].run(self)
            self.wake()

    @property
    def main(self) -> LineList:
        views: dict[str, LineList] = {"steps": self.steps, "threads": self.threads, "time": self.time}
        return views[self.view] if self.feed.run else self.welcome

    @property
    def selected_node(self) -> NodeInfo | None:
        if self.graph.has_focus and (node := self.graph.selected_node):
            return node
        row = self.selected
        task = row.tasks[0] if isinstance(row, Step) and len(row.tasks) == 1 else task_of(row)
        return task.info if task else None

    def _catch_up(self) -> bool:
        feed, run = self.feed, self.feed.run
        state = (feed.trace, feed.trace.revision, feed.phase, run, len(feed.trace.problems), run and run.now)
        if state == self._drawn:
            self._draw_around()
            return False
        if (graph := feed.graph) and graph != self._coloured:
            self._coloured = graph
            colour_nodes(node_names(feed))
        behind = False
        if run:
            behind = feed.findings(run).update(CLOSED_STEPS_PER_FRAME) | self.steps.catch_up(run)
            if self.view != "steps":
                behind |= (self.threads if self.view == "threads" else self.time).catch_up(run)
        else:
            self._wants_inspector &= not feed.failure
            self.welcome.show(lambda: welcome_items(feed))
            if isinstance(feed, Workbench) and feed.choices and self._asked_about is not feed.trace:
                self._asked_about = feed.trace
                flows.choose_graph(self)
        if (step := step_of(self.selected)) and step.call.run is not run:
            self._select(None)
        if run and self.steps.following and self.steps.selected != self.selected:
            self._select(self.steps.selected, redraw=False)
        self._arrange()
        if self.graph.display:
            self.graph.catch_up()
        self.inspector.redraw()
        self._draw_around()
        self._drawn = None if behind else state
        return behind

    def _arrange(self) -> None:
        width, height = self.app.size
        main, roomy = self.main, width >= ROOM_FOR_THE_GRAPH
        self.graph.display = bool(self.feed.graph) and (roomy if self._wants_graph is None else self._wants_graph)
        covered = self.graph.display and not roomy
        wanted = "1fr" if covered else max(min(self.graph.drawing.width + 5, width - 82, width * 3 // 8), 28)
        if self.graph.width_given != wanted:
            self.graph.styles.width = self.graph.width_given = wanted
        for view in (self.welcome, self.steps, self.threads, self.time):
            view.display = view is main and not covered
        self.inspector.display = height >= ROOM_FOR_THE_INSPECTOR or self._wants_inspector
        self.inspector.set_class(height < ROOM_FOR_THE_INSPECTOR, "-opened")
        self._why.display = not self.inspector.display and self.feed.run is not None
        self._strip.display = self.feed.run is not None and (height >= ROOM_FOR_THE_INSPECTOR or self._why.display)
        if self.focused is None or not self.focused.display:
            self.set_focus(self.graph if covered else main)

    def _draw_around(self) -> None:
        feed, width = self.feed, self.app.size.width
        self._top.show(header.status_line(feed, width), header.call_line(feed, width))
        notices = header.notice_lines(feed, width, self._problems_seen)
        self._notices.display = bool(notices)
        self._notices.show(*notices)
        self._strip.draw(feed.run, step_of(self.selected))
        if self._why.display:
            self._why.show(*why_lines(self.selected, feed, width))
        offered = [each for each in ACTIONS.values() if each.offered and each.applies(self) and each.offered(self)]
        hints = [
            (each.key, each.label if isinstance(each.label, str) else each.label(self), f"do('{each.name}')")
            for each in offered
        ]
        self._footer.offer(hints, always=2)

    def _select(self, row: Row | None, *, redraw: bool = True) -> None:
        self.selected = row
        self.inspector.follow(row, redraw=redraw)
        self.threads.select(row)
        self.graph.select(task_of(row) or (row.tasks[0] if isinstance(row, Step) else None))
        if redraw:
            self._draw_around()

    def on_selected(self, message: Selected) -> None:
        step = step_of(message.row)
        if step and step.call.run is not self.feed.run:
            return
        if not message.by_the_lanes:
            self.steps.select(message.row)
        elif message.row != self.steps.selected:
            return  # the lanes have moved on since
        if message.row != self.selected:
            self._select(message.row)

    def on_opened(self, _: Opened) -> None:
        self.open_inspector()

    def on_outline_chosen(self, message: Outline.Chosen) -> None:
        if isinstance(message.target, Finding | Task):
            self.go_to(message.target)

    def on_graph_pane_drawn(self) -> None:
        self.wake()

    def go_to(self, target: Finding | Task) -> None:
        assert self.feed.run
        row: Row = self.feed.run.root
        if isinstance(target, Task):
            row = target
        else:
            self.last_finding = target
            own = [task for task in target.tasks if task.step.call.run is self.feed.run]
            row = own[0] if own else target.step or row
        self.show_view("steps")
        self.steps.select(row)
        self._select(row)
        self.inspector.choose("task")
        self._wants_inspector = self._wants_inspector or isinstance(target, Finding)
        self.wake()

    def follow_the_run(self) -> None:
        self.steps.following = True
        self.wake()

    def filter(self, search: Query | None) -> None:
        self.steps.filter(search)
        self.show_view("steps")

    def show_view(self, view: str) -> None:
        self.view = view
        if self.app.size.width < ROOM_FOR_THE_GRAPH:
            self._wants_graph = None
        self._arrange()
        self.set_focus(self.main)
        self.wake()

    def show_tab(self, tab: Tab) -> None:
        focus = not self.inspector.display or tab == "findings" or self.inspector.has_focus
        self._wants_inspector = True
        self._arrange()
        self.inspector.choose(tab)
        if focus:
            self.set_focus(self.inspector)

    def open_inspector(self) -> None:
        self.show_tab(self.inspector.tab)
        self.set_focus(self.inspector)

    def toggle_graph(self) -> None:
        self._wants_graph = not self.graph.display
        self._arrange()
        if self.graph.display:
            self.set_focus(self.graph)

    @property
    def can_go_back(self) -> bool:
        opened = self.inspector.has_class("-opened") and self.inspector.display
        return opened or not self.main.has_focus or self.steps.search is not None

    def go_back(self) -> None:
        if self._wants_inspector and self.inspector.has_class("-opened"):
            self._wants_inspector = False
        elif not self.main.has_focus:
            self.show_view(self.view)
        elif self.steps.search:
            self.filter(None)
        else:
            self._problems_seen = len(self.feed.trace.problems)
        self._arrange()
