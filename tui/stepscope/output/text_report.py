"""The report for people, as plain text."""

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len

from stepscope.analysis.explain import KIND_LABELS, api_of, merge_summary, step_summary
from stepscope.analysis.findings import Finding
from stepscope.analysis.timing import body_time, breakdown, is_critical, node_table
from stepscope.analysis.wording import count, duration, preview, printable
from stepscope.model import Call, Run, Step, Task

MAX_STEPS = 200  # of one call; the JSON report has them all
MAX_TASKS = 50  # of one step
MAX_NODES = 15
VALUE_WIDTH = 2000


def text_report(findings: Mapping[Run, Sequence[Finding]], values: bool) -> str:
    blocks = ["\n".join(map(printable, _run(run, found, values))) for run, found in findings.items()]
    return "\n\n".join(blocks or ["No graph was run."]) + "\n"


def table(rows: Sequence[Sequence[str]], left_columns: int = 1) -> Iterator[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            cell + gap if at < left_columns else gap + cell
            for at, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        yield "  ".join(padded).rstrip()


def _run(run: Run, findings: Sequence[Finding], values: bool) -> Iterator[str]:
    root = run.root
    yield f"run {run.number} · {root.graph.name} · {api_of(root)} · {run.status} · {duration(run.now)}"
    yield from _call(root, "", values)
    yield ""
    if root.error:
        yield from f"{root.error.type}: {root.error.message}".split("\n")
        if root.error.where:
            yield f"  at {root.error.where}"
    elif root.outcome in ("done", "interrupted") and run.has_values:
        yield f"output: {preview(root.output, VALUE_WIDTH)}"
    yield "time: " + " · ".join(f"{part} {duration(spent)}" for part, spent in breakdown(run).items() if spent)
    if nodes := node_table(run):
        yield ""
        yield from table(
            [("node", "calls", "total", "median", "slowest", "CPU", "waiting", "stalled", "tokens")]
            + [
                (
                    *(stats.label, f"{stats.calls:,}"),
                    *map(duration, (stats.total, stats.median, stats.slowest, stats.cpu, stats.waiting)),
                    *(duration(stats.cost_to_others), f"{stats.tokens:,}"),
                )
                for stats in nodes[:MAX_NODES]
            ]
        )
        if len(nodes) > MAX_NODES:
            yield f"… {count(len(nodes) - MAX_NODES, 'quicker node')}"
    yield ""
    yield count(len(findings), "finding") if findings else "no findings"
    for finding in findings:
        repeats = f" (×{finding.count:,})" if finding.count > 1 else ""
        yield f"  {finding.severity} {finding.code}{repeats}: {finding.message}"
        yield f"    fix: {finding.fix}"


def _call(call: Call, indent: str, values: bool) -> Iterator[str]:
    steps = call.steps
    left_out = len(steps) - MAX_STEPS
    for step in steps if left_out <= 0 else steps[: MAX_STEPS // 2]:
        yield from _step(step, indent, values)
    if left_out > 0:
        yield f"{indent}… {count(left_out, 'step')} left out; --json has them all"
        for step in steps[-MAX_STEPS // 2 :]:
            yield from _step(step, indent, values)


def _step(step: Step, indent: str, values: bool) -> Iterator[str]:
    yield f"{indent}step {step.number} · {step_summary(step)} · {duration(step.duration)}"
    tasks = [] if step.is_input and not step.failed else step.tasks[:MAX_TASKS]
    for task, line in zip(tasks, table([_lane(task) for task in tasks], 8), strict=True):
        yield f"{indent}  {line}"
        for span in task.spans[:MAX_TASKS]:
            spent = "unfinished" if span.end is None else duration(span.end - span.start)
            yield f"{indent}      {span.kind} {span.name} · {span.thread.name} · {spent}"
        for call in task.calls:
            yield from _call(call, indent + "      ", values)
    if len(step.tasks) > MAX_TASKS:
        yield f"{indent}    … {count(len(step.tasks) - MAX_TASKS, 'more task')}; --json has them all"
    for merge in step.merges:
        yield f"{indent}    ⇒ {merge.key}  {merge_summary(merge)}"
    if values and step.merged:
        yield f"{indent}    state: {preview(step.call.state_after(step), VALUE_WIDTH)}"


def _lane(task: Task) -> list[str]:
    outcome = f"{task.error.type}" if task.error else task.status
    return [
        "*" if len(task.step.tasks) > 1 and is_critical(task) else " ",
        task.node,
        KIND_LABELS[task.info.kind],
        task.placement or "-",
        task.thread.name if task.thread else "-",
        "-" if task.start is None else duration(body_time(task)),
        outcome + (f" after {task.attempts} attempts" if task.attempts > 1 else ""),
        f"queued {duration(task.queued)}" if task.queued and task.queued >= 1000 else "",
    ]
