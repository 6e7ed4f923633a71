"""Draw one row of the Threads view, at a cost that follows its width and not its number of tasks."""

from bisect import bisect_left, bisect_right

from stepscope.analysis.threads import Stretch, Track, start_of
from stepscope.model import Span
from stepscope.ui.lanes.bars import QUEUED, Axis
from stepscope.ui.line import Line, fit
from stepscope.ui.palette import node_style

_ROOM_FOR_A_NAME = 4


def paint_track(axis: Axis, track: Track, chosen: Stretch | None) -> None:
    stretches, column = track.stretches, 0
    at = max(bisect_right(stretches, axis.start, key=start_of) - 1, 0)
    painted = []
    while at < len(stretches) and column < axis.width and axis.column(stretches[at].start) <= axis.width:
        columns = _paint(axis, stretches[at], column)
        if len(columns) >= _ROOM_FOR_A_NAME and stretches[at] is not chosen:
            painted.append((stretches[at], columns))
        column = max(column, columns.stop)
        # Of those that begin in columns already painted, only the last can reach beyond them.
        at = max(at + 1, bisect_left(stretches, axis.time(column), at, key=start_of) - 1)
    marked = _paint(axis, chosen, axis.width) if chosen else range(0)
    taken_from = axis.width
    for stretch, columns in reversed(painted):
        stop = min(columns.stop, taken_from, marked.start if marked and marked.start >= columns.start else taken_from)
        if stop - columns.start >= _ROOM_FOR_A_NAME and columns.start not in marked:
            name = Line(fit(_name(stretch), stop - columns.start - 1))
            axis.write(columns.start, name, f"reverse {node_style(stretch.task.node)}")
            taken_from = columns.start
    if chosen and marked:
        name = Line(fit(f"▶{_name(chosen)}", len(marked) - 1) if len(marked) >= _ROOM_FOR_A_NAME else "▶")
        axis.write(marked.start, name, "reverse bold")


def _paint(axis: Axis, stretch: Stretch, free_from: int) -> range:
    task = stretch.task
    if isinstance(stretch.work, Span):
        return axis.paint(stretch.start, stretch.end, "━", node_style(task.node), at_least_one=True)
    if not stretch.attempt and task.scheduled < stretch.start - 1 / axis.scale:
        axis.paint(max(task.scheduled, axis.time(free_from)), stretch.start, QUEUED, "faint")
    return axis.paint_body(task, stretch.start, stretch.end)


def _name(stretch: Stretch) -> str:
    work = stretch.work
    return f"→{work.name}" if isinstance(work, Span) else "→" * work.hopped + work.node
