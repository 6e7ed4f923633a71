"""Lay a graph out once, as rows of pieces that know which node or edge they belong to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from rich.cells import cell_len
from textual.geometry import Region

from stepscope.events.topology import END, START, GraphInfo
from stepscope.ui.line import fit

MAX_NODES = 400
LONGEST_NAME = 22
Place = tuple[str, ...]  # a node's name, after those of the nodes around it


@dataclass(frozen=True)
class Link:
    source: Place
    target: Place
    conditional: bool
    drawn_from: Place  # inside an open subgraph, where the link's own end is that subgraph
    drawn_to: Place


@dataclass(frozen=True)
class Topology:
    labels: tuple[tuple[Place, str], ...]
    links: tuple[Link, ...]
    subgraphs: frozenset[Place]
    opened: frozenset[Place]


@dataclass
class Piece:
    text: str
    node: Place | None = None
    link: Link | None = None
    is_label: bool = False


@dataclass
class Drawing:
    rows: list[list[Piece]] = field(default_factory=list)
    boxes: dict[Place, Region] = field(default_factory=dict)
    width: int = 0


def topology_of(
    root: GraphInfo,
    graphs: Mapping[int, GraphInfo],
    opened: Collection[Place],
    seen_graphs: Mapping[Place, GraphInfo],
    seen_edges: Mapping[Place, Collection[tuple[str, str]]],
) -> Topology:
    """What was declared, and with it what only the run has shown: Sends, gotos, `@task` calls and subgraphs."""
    labels: dict[Place, str] = {}
    links: list[Link] = []
    subgraphs: set[Place] = set()

    def add(graph: GraphInfo, path: Place) -> None:
        edges = {(edge.source, edge.target): edge.kind in ("router", "goto") for edge in graph.edges}
        edges = {**dict.fromkeys(seen_edges.get(path, ()), True), **edges}
        names = dict.fromkeys(
            [START, *graph.nodes, *(name for edge in edges for name in edge), *([END] if path else [])]
        )
        if path:
            sources = {source for source, _ in edges}
            edges.update({(name, END): False for name in names if name not in (*sources, END, START)})
        for name in names:
            place, declared = (*path, name), graph.node(name).subgraphs
            inner = seen_graphs.get(place) or (graphs.get(declared[0]) if declared else None)
            if inner:
                subgraphs.add(place)
            if inner and place in opened:
                add(inner, place)
            else:
                labels[place] = {START: path[-1] if path else "start", END: "end"}.get(name, name)
        for (source, target), conditional in sorted(edges.items()):
            ends = (*path, source), (*path, target)
            drawn = [end if end in labels else (*end, inner) for end, inner in zip(ends, (END, START), strict=True)]
            links.append(Link(*ends, conditional, *drawn))

    add(root, ())
    shown = tuple((place, fit(label, LONGEST_NAME)) for place, label in labels.items())
    return Topology(shown, tuple(links), frozenset(subgraphs), frozenset(subgraphs.intersection(opened)))


def draw(topology: Topology) -> Drawing:
    """Slow for a large graph: call it off the UI's thread."""
    from termaid import render_styled

    if len(topology.labels) > MAX_NODES:
        return Drawing([[Piece(f"Over {MAX_NODES} nodes:")], [Piece("too many to draw.")]], width=18)
    places = [place for place, _ in topology.labels]
    drawing = Drawing()
    for y, chunks in enumerate(render_styled(_mermaid(topology), padding_x=1, gap=1)["lines"]):
        row, x = [], 0
        for chunk in chunks:
            kind, _, rest = chunk["style"].partition(":")
            piece, width = Piece(chunk["text"]), cell_len(chunk["text"])
            if kind == "nodestyle":
                piece.node, piece.is_label = places[int(rest.removesuffix(":text")[1:])], rest.endswith(":text")
                box = Region(x, y, width, 1)
                drawing.boxes[piece.node] = drawing.boxes.get(piece.node, box).union(box)
            elif kind == "linkstyle":
                piece.link = topology.links[int(rest.partition(":")[0])]
            elif kind == "subgraph_label":
                piece.text = " " * width
            row.append(piece)
            x += width
        drawing.rows.append(row)
        drawing.width = max(drawing.width, x)
    return drawing


def _mermaid(topology: Topology) -> str:
    """No name goes in, only a blank of its width, so none can be taken for Mermaid's syntax."""
    ids = {place: f"n{number}" for number, (place, _) in enumerate(topology.labels)}
    lines = ["flowchart TD"]

    def add(path: Place) -> None:
        for place, label in topology.labels:
            if place[:-1] == path:
                blank = "x" * (cell_len(label) + 3)
                lines.append(f'{ids[place]}("{blank}")' if place[-1] in (START, END) else f'{ids[place]}["{blank}"]')
        for place in sorted(topology.opened):
            if place[:-1] == path:
                lines.append(f'subgraph s{len(lines)} ["x"]')
                add(place)
                lines.append("end")

    add(())
    lines += [
        f"{ids[link.drawn_from]} {'-.->' if link.conditional else '-->'} {ids[link.drawn_to]}"
        for link in topology.links
    ]
    lines += [f"style {each} stroke:#fff" for each in ids.values()]
    lines += [f"linkStyle {number} stroke:#fff" for number in range(len(topology.links))]
    return "\n".join(lines)
