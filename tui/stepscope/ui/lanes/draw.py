"""Draw one row of the Steps view."""

from dataclasses import dataclass

from stepscope.analysis import explain
from stepscope.analysis.findings import SEVERITIES, Findings
from stepscope.analysis.timing import body_time, is_critical
from stepscope.analysis.wording import duration, preview
from stepscope.model import Call, Fan, Merge, Span, StateChange, Step, Task
from stepscope.ui.inspector.findings_tab import MARKS
from stepscope.ui.inspector.values import is_conversation
from stepscope.ui.lanes.bars import BARRIER, LOOP, QUEUED, THREAD, Axis
from stepscope.ui.line import Line
from stepscope.ui.palette import node_style
from stepscope.ui.selection import Retry, Row

PLACEMENTS = {
    "caller": ("= caller", "good"),
    "loop": ("○ loop", "good"),
    "pool": ("→ pool", "hop"),
    "executor": ("→ executor", "hop"),
}
OUTCOMES = {
    "ok": ("✓", "good"),
    "done": ("✓", "good"),
    "error": ("✗", "error"),
    "interrupted": ("‖", "warning"),
    "cancelled": ("⊘", "warning"),
    "cached": ("≡", "accent"),
    "running": ("…", "accent"),
    "cut": ("…", "warning"),
}
TIME = 8
_KIND, _PLACEMENT, _MARKS = 6, 11, 4
_ROOMY, _VAST = 100, 150


def thread_label(name: str, width: int) -> str:
    return name if len(name) <= width else name.replace("ThreadPoolExecutor", "Pool")


def task_label(task: Task) -> str:
    return f"{task.node} #{task.number}" if task.fan and len(task.fan.tasks) > 1 else task.node


@dataclass(frozen=True)
class Columns:
    width: int
    name: int  # where the names end

    @property
    def thread(self) -> int:
        return 23 if self.width >= _VAST else 11

    @property
    def all_times(self) -> bool:
        return self.width >= _ROOMY

    @property
    def bar_start(self) -> int:
        return self.name + _KIND + _PLACEMENT + self.thread

    @property
    def bar(self) -> int:
        return max(self.width - self.bar_start - TIME * (3 if self.all_times else 1) - _MARKS, 4)

    def heading(self) -> Line:
        line = Line().cell("    node", self.name, "faint").cell("kind", _KIND, "faint")
        line.cell("placement", _PLACEMENT, "faint").cell("thread", self.thread, "faint")
        line.cell("time within its step", self.bar, "faint")
        for title in ("queued", "ran", "waited") if self.all_times else ("ran",):
            line.cell(title, TIME, "faint", right=True)
        return line


@dataclass(frozen=True)
class RowPainter:
    columns: Columns
    findings: Findings
    breakpoints: list[str]
    followed_key: str | None

    def draw(self, row: Row, fold: str) -> Line:
        match row:
            case Step():
                return self._step(row, fold)
            case Task():
                return self._task(row, fold)
            case Fan():
                return self._fan(row, fold)
            case Merge():
                return self._merge(row)
            case Span():
                return self._span(row)
            case Retry():
                return self._retry(row)
            case StateChange():
                line = _indent(row.call).add(f"    ≠ {row.key}  changed in place, outside any merge", "warning")
                return line.add(f"  → {preview(row.call.history(row.key).value(row.version))}", "muted")
            case Call():
                return self._ending(row)

    def _step(self, step: Step, fold: str) -> Line:
        line = _indent(step.call).add(f"{fold} ", "muted").add(f"step {step.number}  ", "bold")
        summary = explain.step_summary(step)
        if step.fast_path and not step.is_input:
            line.add("» ", "good").add(summary[:9], "bold good").add(summary[9:], "hop")
        else:
            line.add(summary, "accent" if step.pause else "muted" if step.is_input else "")
        if step.call.parent and not step.index and step.call.graph.name != "LangGraph":
            line.add(f" · graph {step.call.graph.name}", "muted")
        if step.failed and not step.merged:
            line.add(" · failed", "error")
        if step.beside_pause and not step.pause:
            line.add(" · beside a pause", "warning")
        ending, style = ("paused", "bold accent") if step.pause else (duration(step.duration), "bold")
        end = self.columns.width - _MARKS - TIME * self.columns.all_times
        return line.cut(end - TIME).pad_to(end - TIME).cell(ending, TIME, style, right=True)

    def _lead(self, step: Step, mark: Line, name: str, style: str) -> Line:
        line = _indent(step.call).extend(mark)
        return line.cell(name, max(self.columns.name - line.width - 1, 3), style).add(" ")

    def _marks(self, node: str, fold: str, critical: bool) -> Line:
        line = Line("●" if node in self.breakpoints else " ", "error").add("◆" if critical else " ", "hop")
        return line.add(f"{fold} ", "muted")

    def _task(self, task: Task, fold: str) -> Line:
        step, columns = task.step, self.columns
        marks = self._marks(task.node, fold, is_critical(task) and task.start is not None)
        line = self._lead(step, marks, task_label(task), node_style(task.node))
        line.cell(explain.KIND_LABELS[task.info.kind], _KIND, "muted")
        if task.placement is None:
            told = task.error.type if task.error else task.outcome or ("" if step.pause else "queued")
            line.cell(told, _PLACEMENT + columns.thread, "error" if task.error else "muted")
        else:
            self._where(line, task, task.thread.name if task.thread else "")
        axis = Axis(step.start, step.until, columns.bar)
        axis.paint_task(task)
        ran = task.start is not None
        self._times(line.extend(axis.line()), task.queued, body_time(task) if ran else None, task.barrier_wait or None)
        line.add(" ").add(*OUTCOMES[task.status] if ran or task.outcome else (" ", ""))
        if found := self.findings.by_task.get(task):
            worst = min((finding.severity for finding in found), key=SEVERITIES.index)
            line.add(f" {MARKS[worst]}", f"bold {worst}")
        return line

    def _where(self, line: Line, task: Task, thread: str) -> None:
        text, style = PLACEMENTS.get(task.placement or "", ("", ""))
        width = self.columns.thread - 1
        line.cell(text, _PLACEMENT, style).cell(thread_label(thread, width), width, "muted").add(" ")

    def _times(self, line: Line, queued: int | None, ran: int | None, waited: int | None) -> Line:
        times = ((queued, "muted"), (ran, ""), (waited, "muted")) if self.columns.all_times else ((ran, ""),)
        for spent, style in times:
            line.cell("" if spent is None else duration(spent), TIME, style, right=True)
        return line

    def _fan(self, fan: Fan, fold: str) -> Line:
        step, first, style = fan.step, fan.tasks[0], node_style(fan.node)
        line = self._lead(step, self._marks(fan.node, fold, False), fan.node, style)
        line.cell(explain.KIND_LABELS[first.info.kind], _KIND, "muted")
        done = fan.ended == len(fan.tasks)
        self._where(line, first, f"×{len(fan.tasks):,}" if done or not fan.started else f"{fan.ended}/{len(fan.tasks)}")
        axis, ran = Axis(step.start, step.until, self.columns.bar), None
        if fan.start is not None:
            end = fan.end if done and fan.end is not None else step.until
            axis.paint(step.start, fan.start, QUEUED, "faint")
            axis.paint(end, step.barrier, BARRIER, "faint")
            axis.paint(fan.start, end, LOOP if first.placement == "loop" else THREAD, style, at_least_one=True)
            ran = end - fan.start
        self._times(line.extend(axis.line()), None, ran, None).add(" ")
        return line.add(*OUTCOMES["error" if fan.failed else "ok" if done else "running"]) if fan.started else line

    def _within(self, task: Task, label: Line, start: int, end: int, glyph: str, style: str) -> Line:
        """A part of a task, on its step's axis."""
        columns, step = self.columns, task.step
        axis = Axis(step.start, step.until, columns.bar)
        axis.paint(start, end, glyph, style, at_least_one=True)
        line = _indent(step.call).add("      ").extend(label).cut(columns.bar_start - 1).pad_to(columns.bar_start)
        return self._times(line.extend(axis.line()), None, end - start, None).add(" ")

    def _span(self, span: Span) -> Line:
        task, columns = span.task, self.columns
        label = Line(f"{span.kind} ", "muted").add(span.name)
        if span.thread is not task.thread:
            column = columns.bar_start - columns.thread - _indent(task.step.call).width - 8
            label = label.cut(column - 1).pad_to(column).add("→ ", "hop")
            label.add(thread_label(span.thread.name, columns.thread - 1), "muted")
        line = self._within(task, label, span.start, span.until, "━", node_style(task.node))
        return line.add(
            *OUTCOMES[
                "error" if span.error else "ok" if span.end is not None else "cancelled" if task.outcome else "running"
            ]
        )

    def _retry(self, retry: Retry) -> Line:
        failure = retry.task.failures[retry.number]
        label = Line(f"try {retry.number + 1} ", "muted").add(failure.error.type, "warning")
        return self._within(retry.task, label, failure.start, failure.end, "━", "warning").add(*OUTCOMES["error"])

    def _merge(self, merge: Merge) -> Line:
        style = "error" if merge.failed else "merge"
        line = _indent(merge.step.call).add(f"    ⇒ {merge.key}  ", style)
        room = max(self.columns.width - line.width, 10)
        if merge.key == self.followed_key and not merge.failed and merge.step.call.run.has_values:
            writers = ", ".join(dict.fromkeys(fold.task.node for fold in merge.folds[:20]))
            return line.add(f"← {writers}  ", "good").add(preview(merge.folds[-1].after, room))
        return line.add(explain.merge_summary(merge, room), "error" if merge.failed else "muted")

    def _ending(self, call: Call) -> Line:
        glyph, style = OUTCOMES[call.status]
        line = Line(f"{glyph} {call.status}  ", f"bold {style}")
        if call.error:
            return line.add(f"{call.error.type}: {call.error.message.partition(chr(10))[0]}", "error")
        if call.questions:
            return line.add("asks: ", "muted").add(preview(call.questions[0].value, self.columns.width))
        if call.outcome == "done" and call.run.has_values:
            output = call.output
            messages = output.get("messages") if type(output) is dict else None
            return line.add(
                preview(messages[-1] if messages and is_conversation(messages) else output, self.columns.width)
            )
        return line.add("the trace ends here" if call.status == "cut" else "", "muted")


def _indent(call: Call) -> Line:
    return Line("    " * bool(call.path) + "│ " * min(len(call.path), 6), "faint")
