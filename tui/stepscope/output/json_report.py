"""The report for scripts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from stepscope.analysis.findings import Finding
from stepscope.analysis.timing import breakdown
from stepscope.events.schema import ErrorInfo
from stepscope.model import Merge, Run, Span, Step, Task

_C1 = re.compile(rb"\xc2[\x80-\x9f]")


def as_json(document: Any) -> bytes:
    # JSON escapes the C0 controls but not the C1 ones, which some terminals obey as well.
    encoded = msgspec.json.encode(document)
    return _C1.sub(lambda found: b"\\u00%x" % found[0][-1], encoded) + b"\n"


def json_report(findings: Mapping[Run, Sequence[Finding]], problems: Sequence[str], values: bool) -> dict[str, Any]:
    return {"runs": [_run(run, found, values) for run, found in findings.items()], "problems": problems}


def milliseconds(microseconds: int | None) -> float | None:
    return None if microseconds is None else microseconds / 1000


def error_json(error: ErrorInfo | None) -> dict[str, str] | None:
    return {"type": error.type, "message": error.message} if error else None


def _run(run: Run, findings: Sequence[Finding], values: bool) -> dict[str, Any]:
    root = run.root
    return {
        "graph": root.graph.name,
        "mode": root.mode,
        "status": run.status,
        "error": error_json(root.error),
        "output": root.output,
        "pid": run.process.info.pid,
        "started_at": run.started_at,
        "wall_ms": milliseconds(run.now),
        "time_ms": {part: milliseconds(spent) for part, spent in breakdown(run).items()},
        "steps": [_step(step, values) for step in run.steps],
        "findings": [_finding(finding) for finding in findings],
    }


def _step(step: Step, values: bool) -> dict[str, Any]:
    entry = {
        "path": step.call.path,
        "step": step.number,
        "fast_path": step.fast_path,
        "tasks": [_task(task, values) for task in step.tasks],
        "merges": [_merge(merge) for merge in step.merges if merge.key not in ("__end__", "__previous__")],
    }
    if values:
        entry["state"] = step.call.state_after(step) if step.merged and step.call.run.has_values else None
    return entry


def _merge(merge: Merge) -> dict[str, Any]:
    entry = {"key": merge.key, "writers": [fold.task.node for fold in merge.folds]}
    return {**entry, "failed": True} if merge.failed else entry


def _task(task: Task, values: bool) -> dict[str, Any]:
    start, end = task.start, task.outlived_until or task.body_end
    entry: dict[str, Any] = {
        "node": task.node,
        "attempts": task.attempts,
        "status": task.status,
        "placement": task.placement,
        "thread": task.thread.name if task.thread else None,
        "queued_ms": milliseconds(task.queued),
        "start_ms": None if start is None else start / 1000,
        "end_ms": None if start is None or end is None else end / 1000,
        "cpu_ms": None if start is None else task.cpu / 1000,
    }
    if task.notes.error:
        entry["error"] = error_json(task.notes.error)
    if task.spans:
        entry["spans"] = [_span(span, values) for span in task.spans]
    return entry


def _span(span: Span, values: bool) -> dict[str, Any]:
    return {
        "kind": span.kind,
        "name": span.name,
        "thread": span.thread.name,
        "start_ms": milliseconds(span.start),
        "first_token_ms": milliseconds(span.first_token),
        "end_ms": milliseconds(span.end),
        "input_tokens": span.input_tokens,
        "output_tokens": span.output_tokens,
        "error": error_json(span.error),
        **({"arguments": span.arguments, "result": span.result} if values else {}),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "nodes": finding.nodes,
        "message": finding.message,
        "fix": finding.fix,
        "count": finding.count,
        "key": finding.key,
        "step": finding.step.number if finding.step else None,
        "path": finding.step.call.path if finding.step else [],
    }
