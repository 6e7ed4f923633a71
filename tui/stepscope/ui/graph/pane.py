"""The graph pane: the topology, coloured as the run goes."""

import threading
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.message import Message

from stepscope.control.feed import Feed
from stepscope.events.topology import END, START, NodeInfo
from stepscope.model import Call, Run, Task
from stepscope.ui.graph.layout import Drawing, Link, Piece, Place, Topology, draw, topology_of
from stepscope.ui.lanes.draw import OUTCOMES
from stepscope.ui.line import Line
from stepscope.ui.palette import node_style
from stepscope.ui.selection import Selected
from stepscope.ui.viewport import Viewport, paint

_HEAVY = str.maketrans("┌┐└┘─│┬┴├┤╭╮╰╯", "┏┓┗┛━┃┯┷┠┨┏┓┗┛")


class GraphPane(Viewport):
    BORDER_TITLE = "Graph"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(0, -1)"),
        Binding("down,j", "move(0, 1)"),
        Binding("left,h", "move(-1, 0)"),
        Binding("right,l", "move(1, 0)"),
        Binding("enter", "open"),
    ]

    class Drawn(Message):
        def __init__(self, topology: Topology, drawing: Drawing) -> None:
            super().__init__()
            self.topology, self.drawing = topology, drawing

    def __init__(self, feed: Feed) -> None:
        super().__init__(id="graph")
        self.drawing = Drawing()
        self.selected: Place | None = None
        self.width_given: int | str = 0
        self._left = 0
        self._feed = feed
        self._opened: set[Place] = set()
        self._topology: Topology | None = None
        self._labels: dict[Place, str] = {}
        self._drawing_now = False
        self._basis: object = None
        self._run: Run | None = None
        self._calls: dict[Place, Call] = {}  # the latest at each path
        self._calls_seen = 0

    def catch_up(self) -> None:
        run, graph = self._feed.run, self._feed.graph
        if run is not self._run:
            self._run, self._calls, self._calls_seen = run, {}, 0
        if run:
            self._calls.update({call.path: call for call in run.calls[self._calls_seen :]})
            self._calls_seen = len(run.calls)
        edges = {path: set(call.crossings) for path, call in self._calls.items()}
        basis = (graph, edges, frozenset(self._opened))
        if graph and basis != self._basis and not self._drawing_now:
            self._basis = basis
            seen = {path: call.graph for path, call in self._calls.items()}
            topology = topology_of(graph, self._feed.graphs, self._opened, seen, edges)
            if topology != self._topology:
                self._drawing_now = True
                # A daemon, and not one of Textual's workers: quitting must not wait for a dense graph.
                threading.Thread(
                    target=lambda: self.post_message(self.Drawn(topology, draw(topology))), daemon=True
                ).start()
        self.refresh()

    def on_graph_pane_drawn(self, drawn: Drawn) -> None:
        self._topology, self.drawing, self._drawing_now = drawn.topology, drawn.drawing, False
        self.border_subtitle = "enter opens +" if drawn.topology.subgraphs else ""
        self._labels = dict(drawn.topology.labels)
        self.count = len(self.drawing.rows)
        self.catch_up()
        self._reveal()

    def select(self, task: Task | None) -> None:
        if task and self.selected != (place := (*task.step.call.path, task.node)):
            self.selected = place
            self._reveal()

    @property
    def selected_node(self) -> NodeInfo | None:
        graph, node = self._feed.graph, None
        place = self._shown_selection or ()
        for depth, name in enumerate(place[:-1] if place[-1:] in ((START,), (END,)) else place, 1):
            node = graph.node(name) if graph else None
            call = self._calls.get(place[:depth])
            graph = (
                call.graph if call else self._feed.graphs.get(node.subgraphs[0]) if node and node.subgraphs else None
            )
        return node

    @property
    def _shown_selection(self) -> Place | None:
        """The selected node, or the closed subgraph that it is in."""
        place = self.selected
        while place and place not in self.drawing.boxes and (*place, START) not in self.drawing.boxes:
            place = place[:-1]
        return None if not place else place if place in self.drawing.boxes else (*place, START)

    def _reveal(self) -> None:
        self.scroll_to_line(self.top)
        box = self.drawing.boxes.get(self._shown_selection or (START,))
        if box and self.size.height:
            self.reveal(box.bottom + 3)
            self.reveal(box.y - 1)
            self._scroll_sideways(min(max(self._left, box.right + 2 - self.size.width), box.x - 1))
        self.refresh()

    def _scroll_sideways(self, left: int) -> None:
        self._left = max(min(left, self.drawing.width + 1 - self.size.width), 0)
        self.refresh()

    def on_resize(self) -> None:
        self._reveal()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta_x:
            self._scroll_sideways(self._left - event.delta_x)

    def _latest_task(self, place: Place) -> Task | None:
        if place[-1] == START and len(place) > 1:
            place = place[:-1]
        call = self._calls.get(place[:-1])
        return call.latest.get(place[-1]) if call else None

    def _status(self, place: Place) -> tuple[str, str]:
        if place[-1] == END:
            call = self._calls.get(place[:-1])
            return OUTCOMES["ok"] if call and call.outcome == "done" else (" ", "")
        task = self._latest_task(place)
        if task is None:
            return " ", ""
        if (fan := task.fan) and (fan.failed or (fan.started and fan.ended < len(fan.tasks))):
            return OUTCOMES["error" if fan.failed else "running"]
        return ("▸", "accent") if task.start is None and task.outcome is None else OUTCOMES[task.status]

    def _taken(self, link: Link) -> bool:
        call = self._calls.get(link.source[:-1])
        if call and link.target[-1] == END:
            task = call.latest.get(link.source[-1])
            return bool(
                task and task.outcome == "ok" and (not link.conditional or not (task.targets or task.notes.sends))
            )
        return bool(call and (link.source[-1], link.target[-1]) in call.crossings)

    @property
    def _margin(self) -> int:
        return max((self.size.width - self.drawing.width) // 2, 0)

    def content_line(self, y: int, width: int) -> list[Segment]:
        y += self.top
        line, selected = Line(" " * self._margin), self._shown_selection
        for piece in self.drawing.rows[y] if y < len(self.drawing.rows) else ():
            if piece.node:
                self._add_node(line, piece, piece.node, y, piece.node == selected)
            else:
                line.add(piece.text, "bold good" if piece.link and self._taken(piece.link) else "faint")
        return paint(self, line, width, left=self._left)

    def _add_node(self, line: Line, piece: Piece, place: Place, y: int, selected: bool) -> None:
        glyph, status = self._status(place)
        name = place[-2] if place[-1] == START and len(place) > 1 else place[-1]
        if piece.is_label:
            assert self._topology
            fold = "+" if place in self._topology.subgraphs else "−" if name != place[-1] else " "
            shade = " cursor" if selected and self.has_focus else ""
            line.add(f"{glyph} ", status + shade).add(self._labels[place], node_style(name) + shade).add(
                fold, "muted" + shade
            )
            return
        text = piece.text.translate(_HEAVY) if selected else piece.text
        style = "bold accent" if selected else status if glyph in "▸…✗‖" else "muted" if glyph != " " else "faint"
        box = self.drawing.boxes[place]
        if len(text) == box.width and y == box.y and name in self._feed.breakpoints.nodes:
            line.add("●", "error").add(text[1:], style)
            return
        call = self._calls.get(place[:-1])
        visits = f"×{call.visits[name]}" if call and call.visits.get(name, 0) > 1 else ""
        if visits and len(text) == box.width and y == box.bottom - 1 and len(visits) + 1 < len(text):
            line.add(text[: -len(visits) - 1], style).add(visits, "bold").add(text[-1], style)
        else:
            line.add(text, style)

    def action_move(self, across: int, down: int) -> None:
        boxes, current = self.drawing.boxes, self._shown_selection
        here = boxes[current] if current else Region(0, -1, self.drawing.width, 0)

        def distance(place: Place) -> float:
            dx, dy = (there - origin for there, origin in zip(boxes[place].center, here.center, strict=True))
            ahead, aside = (dx * across, dy * 20) if across else (dy * down * 20, dx)
            return ahead + abs(aside) if ahead > 0 else float("inf")

        nearest = min(boxes, key=distance, default=None)
        if nearest and distance(nearest) < float("inf"):
            self._choose(nearest)

    def _choose(self, place: Place) -> None:
        self.selected = place
        self._reveal()
        if task := self._latest_task(place):
            self.post_message(Selected(task))

    def action_open(self) -> None:
        place = self._shown_selection
        if place and self._topology:
            self._opened ^= {place if place in self._topology.subgraphs else place[:-1]} - {()}
            self.catch_up()

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            x, y = offset.x + self._left, offset.y + self.top
            place = next(
                (place for place, box in self.drawing.boxes.items() if box.contains(x - self._margin, y)), None
            )
            if place and place == self._shown_selection:
                self.action_open()
            elif place:
                self._choose(place)
