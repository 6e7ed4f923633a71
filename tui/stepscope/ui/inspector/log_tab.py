"""The Log tab: prints, logging and stream-writer values, each under the task that made it."""

from collections.abc import Iterator, Sequence

from stepscope.analysis.wording import duration, step_name
from stepscope.model import LogLine
from stepscope.ui.inspector.values import value_item
from stepscope.ui.line import Line
from stepscope.ui.outline import PAGE, Item, paged
from stepscope.ui.palette import node_style

_STYLES = {"stderr": "warning", "writer": "accent"}
_SOURCES = {"stdout": "print", "stderr": "stderr", "logging": "logging", "writer": "writer"}
_WRAPPED = 600  # characters; a longer line is folded


def log_items(loose: Sequence[LogLine], lines: Sequence[LogLine]) -> Iterator[Item]:
    if not loose and not lines:
        yield Item("Nothing has been printed, logged or written to the stream.", style="muted")
    if loose:
        title = Line(f"outside any task · {len(loose):,}", "muted")
        yield Item(title, name="loose", children=lambda: _lines(loose), open=not lines)
    yield from _lines(lines)


def _lines(lines: Sequence[LogLine]) -> Iterator[Item]:
    def one(at: int) -> Iterator[Item]:
        line = lines[at]
        task, source, style = line.task, _SOURCES[line.source], _STYLES.get(line.source, "")
        if task and (at % PAGE == 0 or lines[at - 1].task is not task):
            title = Line(task.node, f"bold {node_style(task.node)}")
            yield Item(title.add(f" · {step_name(task.step)} · at {duration(line.t)}", "muted"), target=task)
        if isinstance(line.value, str) and len(line.value) <= _WRAPPED:
            yield Item(line.value, label=f"  {source}", style=style, value=line.value, target=task)
        else:
            yield value_item(Line().cell(f"  {source}", 10, "muted"), line.value, at)

    return paged(len(lines), one, "lines", tail=True)
