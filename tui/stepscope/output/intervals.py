"""A run as a tree of timed intervals, which is what every tracing tool wants."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from stepscope.analysis.timing import body_end
from stepscope.events.schema import ErrorInfo
from stepscope.model import Call, Run, Span, Step, Task
from stepscope.model.parts import Thread

Kind = Literal["run", "subgraph", "step", "task", "attempt", "model", "tool"]


@dataclass(slots=True, eq=False)
class Interval:
    kind: Kind
    name: str
    start: int  # microseconds on the run's clock
    end: int
    parent: "Interval | None"
    facts: dict[str, str | int | float | bool | None]
    values: dict[str, Any]  # empty unless they were asked for
    error: ErrorInfo | None = None
    thread: Thread | None = None
    hop_from: int | None = None  # when the task was handed to another thread


def intervals_of(run: Run, values: bool) -> Iterator[Interval]:
    """Each comes after its parent."""
    return _call(run.root, None, values and run.has_values)


def _call(call: Call, parent: Interval | None, values: bool) -> Iterator[Interval]:
    facts: dict[str, Any] = {"mode": call.mode, "api": call.api, "status": call.status}
    # A call that was cut may have events that are later than the last word from its process.
    end = max(call.until, call.start, *(step.until for step in call.steps[-1:]))
    shown = {"output": call.output} if values else {}
    own = Interval("subgraph" if parent else "run", call.graph.name, call.start, end, parent, facts, shown, call.error)
    yield own
    for step in call.steps:
        yield from _step(step, own, values)


def _step(step: Step, parent: Interval, values: bool) -> Iterator[Interval]:
    facts: dict[str, Any] = {"step": step.number, "fast_path": step.fast_path, "tasks": len(step.tasks)}
    own = Interval("step", f"step {step.number}", step.start, step.start + step.duration, parent, facts, {}, step.error)
    yield own
    for task in step.tasks:
        yield from _task(task, own, values)


def _task(task: Task, parent: Interval, values: bool) -> Iterator[Interval]:
    start = task.scheduled if task.start is None else task.start
    end = start if task.start is None else max(body_end(task), start)
    facts: dict[str, Any] = {
        "node": task.node,
        "step": task.step.number,
        "status": task.status,
        "placement": task.placement,
        "attempts": task.attempts,
        "queued_ms": None if task.queued is None else task.queued / 1000,
        "cpu_ms": task.cpu / 1000,
    }
    shown = {"writes": [{write.key: task.value_of(write)} for write in task.writes]} if values else {}
    hop_from = task.scheduled if task.hopped else None
    own = Interval("task", task.node, start, end, parent, facts, shown, task.error, task.thread, hop_from)
    yield own
    for number, each in enumerate(task.failures, 1):
        yield Interval("attempt", f"{task.node}, attempt {number}", each.start, each.end, own, {}, {}, each.error)
    for span in task.spans:
        yield _span(span, own, values)
    for call in task.calls:
        yield from _call(call, own, values)


def _span(span: Span, parent: Interval, values: bool) -> Interval:
    facts: dict[str, Any] = {
        "input_tokens": span.input_tokens,
        "output_tokens": span.output_tokens,
        "first_token_ms": None if span.first_token is None else (span.first_token - span.start) / 1000,
    }
    shown = {"arguments": span.arguments, "result": span.result} if values else {}
    end = max(parent.end if span.end is None else span.end, span.start)
    return Interval(span.kind, span.name, span.start, end, parent, facts, shown, span.error, span.thread)
