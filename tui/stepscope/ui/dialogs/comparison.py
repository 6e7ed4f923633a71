"""Two runs side by side, aligned by step, on one time scale."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stepscope.analysis.comparison import compare, paired_inner_steps, paired_tasks, step_label
from stepscope.analysis.explain import api_of
from stepscope.analysis.timing import body_time
from stepscope.analysis.wording import duration
from stepscope.model import Run, Step, Task
from stepscope.ui.dialogs.frame import Dialog, framed
from stepscope.ui.lanes.bars import Axis
from stepscope.ui.lanes.draw import OUTCOMES, PLACEMENTS, TIME, thread_label
from stepscope.ui.line import Line
from stepscope.ui.outline import PAGE, Item, Outline, paged
from stepscope.ui.palette import node_style

Pair = tuple[Step | None, Step | None]


class ComparisonScreen(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "close")]

    def __init__(self, left: Run, right: Run) -> None:
        super().__init__(classes="full")
        self.comparison = compare(left, right)
        self._longest = max(left.now, right.now)
        self.outline = Outline()

    def compose(self) -> ComposeResult:
        self.outline.show(self._items)
        yield framed("Compare", "↑↓ scroll · esc close", "", self.outline)

    def _items(self) -> Iterator[Item]:
        comparison = self.comparison
        for number, sentence in enumerate(comparison.verdict):
            yield Item(sentence, style="warning" if number == 1 and comparison.difference else "")
        yield Item("")
        sides = [
            Line(f"{which} · {api_of(side.run.root)} · {duration(side.run.now)}", "bold")
            for which, side in (("first", comparison.left), ("second", comparison.right))
        ]
        yield Item(lambda width: self._row(Line(), sides, width))
        differing = comparison.difference.index if comparison.difference else None

        def step(index: int) -> Iterator[Item]:
            return self._step(comparison.steps[index], "", index == differing)

        if differing is not None and differing >= PAGE:
            yield from step(differing)
        yield from paged(len(comparison.steps), step, "steps")

    def _row(self, label: Line, sides: list[Line], width: int) -> Line:
        name, half = self._widths(width)
        line = Line().extend(label.cut(name - 1)).pad_to(name)
        return line.extend(sides[0].cut(half)).pad_to(name + half).add(" │ ", "faint").extend(sides[1])

    def _widths(self, width: int) -> tuple[int, int]:
        """From the outline's own width, so that rows line up however deeply they are folded."""
        whole = self.outline.line_width - 2
        name = 20 if whole >= 110 else 13
        return max(name - (whole - width), 4), (whole - name - 3) // 2

    def _step(self, pair: Pair, indent: str, differs: bool) -> Iterator[Item]:
        either = pair[0] or pair[1]
        if either is None or (either.is_input and not differs):
            return
        label = Line(indent + step_label(*pair), "bold").add(" ≠" if differs else "", "bold warning")
        yield Item(lambda width: self._row(label, [self._step_side(step, width) for step in pair], width))
        tasks = paired_tasks(*pair)

        def task(index: int) -> Iterator[Item]:
            node = next(filter(None, tasks[index])).node
            name = Line(f"{indent} {node}", node_style(node))
            yield Item(lambda width: self._row(name, [self._task_side(each, width) for each in tasks[index]], width))
            inner = paired_inner_steps(*tasks[index])
            yield from paged(len(inner), lambda at: self._step(inner[at], indent + "  ", False), f"{node} steps")

        yield from paged(len(tasks), task, f"step {either.number} tasks")

    def _step_side(self, step: Step | None, width: int) -> Line:
        if step is None:
            return Line("no such step", "muted")
        path = Line("» fast path", "good") if step.fast_path else Line("no fast path", "muted")
        return path.pad_to(self._widths(width)[1] - TIME - 2).cell(duration(step.duration), TIME, "bold", right=True)

    def _task_side(self, task: Task | None, width: int) -> Line:
        if task is None:
            return Line("-", "muted")
        half = self._widths(width)[1]
        if task.placement is None:
            return Line(task.error.type if task.error else task.status, "error" if task.error else "muted")
        line = Line().cell(PLACEMENTS[task.placement][0], 11, PLACEMENTS[task.placement][1])
        if half >= 50 and task.thread:
            line.cell(thread_label(task.thread.name, 10), 11, "muted")
        axis = Axis(0, self._longest, half - line.width - TIME - 2)
        axis.paint_task(task)
        return (
            line.extend(axis.line())
            .cell(duration(body_time(task)), TIME, right=True)
            .add(" ")
            .add(*OUTCOMES[task.status])
        )
