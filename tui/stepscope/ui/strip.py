"""The whole run to scale, in one line."""

from bisect import bisect_right
from operator import attrgetter

from textual import events

from stepscope.model import Run, Step
from stepscope.ui.lanes.bars import Axis
from stepscope.ui.line import Line
from stepscope.ui.lines import Lines
from stepscope.ui.selection import Selected, outermost

_LABEL = " run  "


class RunStrip(Lines):
    _steps: tuple[Step, ...] = ()  # the one at each column
    _scale: object = None
    _selected: Step | None = None

    def draw(self, run: Run | None, selected: Step | None) -> None:
        selected = outermost(selected)
        steps = run.root.steps if run else []
        axis = Axis(0, run.now if run else 0, self.app.size.width - len(_LABEL) - 1)
        if self._scale == (scale := (run, len(steps), axis.scale, axis.width)) and selected is self._selected:
            return
        self._selected = selected
        if self._scale != scale:
            self._scale = scale
            times = (axis.time(column + 0.5) for column in range(axis.width)) if steps else ()
            self._steps = tuple(steps[max(bisect_right(steps, t, key=attrgetter("start")) - 1, 0)] for t in times)
        column = 0
        while column < len(self._steps):
            step, start = self._steps[column], column
            while column < len(self._steps) and self._steps[column] is step:
                column += 1
            style = "error" if step.failed else "accent" if step is selected else "faint" if step.index % 2 else "muted"
            axis.cells[start:column] = [("▅" if step is selected else "▂", style)] * (column - start)
            if column - start > len(number := str(step.number)):
                axis.write(start, Line(number), "bold" if step is selected else "muted")
        if selected and self._steps and selected not in self._steps:
            axis.paint(selected.start, selected.start, "▅", "accent", at_least_one=True)
        self.show(Line(_LABEL, "muted").extend(axis.line()))

    def on_click(self, event: events.Click) -> None:
        if 0 <= (column := event.x - len(_LABEL)) < len(self._steps):
            self.post_message(Selected(self._steps[column]))
