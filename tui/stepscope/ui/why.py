"""Where there is no room for the inspector: one sentence about what the cursor is on."""

from stepscope.analysis import explain
from stepscope.control.feed import Feed
from stepscope.model import Call, Merge, Span, StateChange, Step
from stepscope.ui.inspector.task_tab import short_path
from stepscope.ui.line import Line, wrap
from stepscope.ui.selection import Retry, Row, task_of


def why_lines(row: Row | None, feed: Feed, width: int) -> list[Line]:
    first, *rest = wrap(_sentence(row, feed), width - 2)
    return [Line(" ").sentence(first), Line(" ").sentence(" ".join(rest))]


def _sentence(row: Row | None, feed: Feed) -> str:
    if feed.run is None:
        return ""
    findings = feed.findings(feed.run)
    if task := task_of(row):
        failure = task.failures[row.number] if isinstance(row, Retry) else row if isinstance(row, Span) else task
        if failure is task and findings.by_task.get(task):
            return findings.by_task[task][0].message
        if error := failure.error:
            return f"{error.type}{f' at {short_path(error.where)}' if error.where else ''}: {error.message[:400]}"
        if isinstance(row, Span):
            return f"`{task.node}` called the {row.kind} `{row.name}`, which ran on {row.thread.name}."
        return explain.why_placed(task)
    if isinstance(row, Merge | StateChange):
        about_it = (each.message for each in findings.all if each.key == row.key and each.step is row.step)
        return next(about_it, explain.merge_sentence(row) if isinstance(row, Merge) else "")
    if isinstance(row, Call):
        return findings.all[0].message if findings.all else row.error.message[:400] if row.error else ""
    if isinstance(row, Step):
        return explain.why_this_path(row)
    return ""
