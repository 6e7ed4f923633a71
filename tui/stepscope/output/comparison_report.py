"""A comparison as text or JSON."""

from collections.abc import Iterator
from typing import Any

from stepscope.analysis.comparison import Comparison, Side, paired_inner_steps, paired_tasks, step_label
from stepscope.analysis.explain import api_of
from stepscope.analysis.timing import body_time
from stepscope.analysis.wording import count, duration, printable
from stepscope.model import Step, Task
from stepscope.output.json_report import error_json, milliseconds
from stepscope.output.text_report import MAX_STEPS, MAX_TASKS, table

Pair = tuple[Step | None, Step | None]


def comparison_text(comparison: Comparison) -> str:
    apis = [api_of(side.run.root) for side in (comparison.left, comparison.right)]
    rows = [["", f"first: {apis[0]}", "", f"second: {apis[1]}", ""]]
    for index, pair in enumerate(comparison.steps[:MAX_STEPS]):
        rows += _rows(pair, "", " ≠" if comparison.difference and comparison.difference.index == index else "")
    lines = [*map(printable, comparison.verdict), "", *table(rows, 5)]
    if len(comparison.steps) > MAX_STEPS:
        lines.append(f"… {count(len(comparison.steps) - MAX_STEPS, 'more step')}; --json has them all")
    return "\n".join(lines) + "\n"


def _rows(pair: Pair, indent: str, mark: str = "") -> Iterator[list[str]]:
    either = pair[0] or pair[1]
    if either is None or (either.is_input and not mark):
        return
    cells = [["fast path" if s.fast_path else "no fast path", duration(s.duration)] if s else ["-", ""] for s in pair]
    yield [f"{indent}{step_label(*pair)}{mark}", *cells[0], *cells[1]]
    pairs = paired_tasks(*pair)
    for tasks in pairs[:MAX_TASKS]:
        yield [f"{indent}  {next(filter(None, tasks)).node}", *_task_cells(tasks[0]), *_task_cells(tasks[1])]
        for inner in paired_inner_steps(*tasks)[:MAX_STEPS]:
            yield from _rows(inner, indent + "    ")
    if len(pairs) > MAX_TASKS:
        yield [f"{indent}  … {len(pairs) - MAX_TASKS:,} more", "", "", "", ""]


def _task_cells(task: Task | None) -> list[str]:
    if task is None:
        return ["-", ""]
    if task.thread is None:
        return [task.error.type if task.error else task.status, ""]
    return [f"{task.placement} {task.thread.name}", duration(body_time(task))]


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    difference = comparison.difference
    step = next(filter(None, comparison.steps[difference.index])) if difference else None
    return {
        "runs": [_side(comparison.left), _side(comparison.right)],
        "verdict": comparison.verdict,
        "forcing_async": comparison.forcing_async,
        "would_gain_from_async": comparison.would_gain,
        "first_difference": difference
        and step
        and {"step": step.number, "kind": difference.kind, "message": difference.message},
        "steps": [entry for pair in comparison.steps for entry in _steps(pair)],
    }


def _side(side: Side) -> dict[str, Any]:
    root = side.run.root
    return {
        "mode": root.mode,
        "status": root.status,
        "error": error_json(root.error),
        "wall_ms": milliseconds(side.run.now),
        "hops": side.hops,
        "threads": side.threads,
    }


def _steps(pair: Pair) -> Iterator[dict[str, Any]]:
    either, tasks = next(filter(None, pair)), paired_tasks(*pair)
    yield {
        "path": either.call.path,
        "step": either.number,
        "runs": [step and {"fast_path": step.fast_path, "wall_ms": milliseconds(step.duration)} for step in pair],
        "tasks": [{"node": next(filter(None, both)).node, "runs": [_task(task) for task in both]} for both in tasks],
    }
    for both in tasks:
        for inner in paired_inner_steps(*both):
            yield from _steps(inner)


def _task(task: Task | None) -> dict[str, Any] | None:
    if task is None:
        return None
    thread = task.thread.name if task.thread else None
    return {
        "status": task.status,
        "placement": task.placement,
        "thread": thread,
        "wall_ms": milliseconds(body_time(task)),
    }
