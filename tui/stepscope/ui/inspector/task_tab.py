"""The Task tab: a task, or whatever else the cursor is on, and why it ran as it did."""

import linecache
from collections.abc import Iterator

from stepscope.analysis import explain
from stepscope.analysis.findings import Findings
from stepscope.analysis.timing import PARTS, add_step, back_offs, body_end, body_time, breakdown, is_critical
from stepscope.analysis.wording import count, duration, names, ordinal, preview, step_name
from stepscope.events.schema import ErrorInfo
from stepscope.model import Call, Fan, Span, Step, Task
from stepscope.ui.inspector.findings_tab import finding_items
from stepscope.ui.inspector.values import named_value, section
from stepscope.ui.line import Line
from stepscope.ui.outline import Item, paged
from stepscope.ui.palette import node_style

WORTH_TELLING = 1000  # µs
STEPS_WORTH_SUMMING = 2000  # a longer run's time is split in the Time view, a little at a time


def task_items(task: Task, findings: Findings) -> Iterator[Item]:
    step = task.step
    title = Line(task.node, f"bold {node_style(task.node)}").add(f" · {step_name(step)} · {_status(task)}", "muted")
    yield Item(title.add(" · on the critical path" if is_critical(task) and len(step.tasks) > 1 else "", "muted"))
    yield Item(explain.why_placed(task))
    if task.error:
        yield from error_items(task.error)
    yield from finding_items(findings.by_task.get(task, ()), linked=False)
    for question in task.notes.questions:
        yield section("asks", question.value)
    if task.start is not None:
        yield Item(_times(task), label="time")
    yield Item(explain.what_triggered(task), label="trigger")
    yield from _details(task)
    if step.call.run.has_values:
        yield from _values(task)
    for number, span in enumerate(task.spans[:200]):
        yield Item(_span_title(span), name=("span", number), children=lambda span=span: _span_body(span))  # type: ignore[misc]
    if task.chain:
        yield Item(Line("call chain", "bold"), name="chain", children=lambda: _chain(task), open=True)


def _status(task: Task) -> str:
    if task.outcome is None:
        return "not started" if task.start is None else task.step.call.status
    rank = f", finished {ordinal(task.rank)} of {len(task.step.tasks):,}" if len(task.step.tasks) > 1 else ""
    return task.outcome + (rank if task.outcome == "ok" else "")


def _times(task: Task) -> str:
    parts = [f"queued {duration(task.queued or 0)}", f"ran {duration(body_time(task))}"]
    if task.end is not None:
        parts[-1] += f" (CPU {duration(task.cpu)})"
        after = max(task.end - body_end(task), 0)
        if task.info.routers or after > WORTH_TELLING:
            parts.append(f"{'routed' if task.info.routers else 'waited to write'} {duration(after)}")
        if task.barrier_wait:
            parts.append(f"waited at the barrier {duration(task.barrier_wait)}")
    if task.step.beside_pause:
        parts.append("ran beside a pause")
    return " · ".join(parts)


def _details(task: Task) -> Iterator[Item]:
    info = task.info
    if info.sync_slot or info.async_slot:
        used = task.step.call.mode if info.async_slot else "sync"
        slots = (("sync", info.sync_slot), ("async", info.async_slot))
        yield Item(
            "  ·  ".join(f"{m}: {slot or 'empty'}{' ← used' if m == used else ''}" for m, slot in slots), label="slots"
        )
    if info.file:
        first_line = linecache.getline(info.file, info.line or 0).strip().partition("(")[0]
        yield Item(f"{short_path(info.file)}:{info.line}  {first_line[:60]}", label="source")
    waits = back_offs(task)
    for number, failure in enumerate(task.failures[:50]):
        after = f", then waited {duration(waits[number][1] - waits[number][0])}" if number < len(waits) else ""
        told = (
            f"{failure.error.type}: {failure.error.message[:200]}, after {duration(failure.end - failure.start)}{after}"
        )
        yield Item(told, label=f"try {number + 1}", style="warning")
    for hold in task.holds[:5]:
        at_least = "at least " if hold.cpu is None else ""
        place = f" at {short_path(hold.where)}" if hold.where else ""
        yield Item(
            f"the event loop for {at_least}{duration(hold.end - hold.start)}{place}", label="held", style="warning"
        )
    if task.outlived_until or task.notes.body_running:
        yield Item("Cancelled, but its thread ran on, and its writes were lost.", label="note", style="warning")
    sends = [f"{count(number, 'Send')} to `{node}`" for node, number in task.notes.sends.items()]
    if onward := [*filter(None, [names([*task.targets, *task.notes.joins], 8)]), *sends]:
        yield Item(", ".join(onward), label="leads to")


def _values(task: Task) -> Iterator[Item]:
    if task.outcome in ("ok", "cached"):
        writes = task.writes

        def write(at: int) -> list[Item]:
            return [named_value(writes[at].key, task.value_of(writes[at]))]

        title = Line("writes", "bold").add("" if writes else "  none", "muted")
        children = (lambda: paged(len(writes), write, "writes")) if writes else None
        yield Item(title, name="writes", children=children, open=True)
    yield section({"send": "Send payload", "call": "arguments"}.get(task.origin, "input"), task.input)


def _chain(task: Task) -> Iterator[Item]:
    info, asynchronous = task.info, task.step.call.mode == "async"
    hand_overs = (
        [] if task.step.fast_path and task.origin != "call" else ["a new asyncio task" if asynchronous else None]
    )
    hand_overs.append(None)
    body = (task.placement == "loop" and info.async_slot) or info.sync_slot
    for function in task.chain:
        if function:
            yield Item(Line(function))
        else:
            to = (hand_overs.pop(0) if hand_overs else None) or f"thread {task.thread.name if task.thread else '?'}"
            yield Item(Line(f"→ handed to {to}", "hop"))
    if body and info.kind not in ("subgraph", "runnable"):
        yield Item(Line(body, f"bold {node_style(task.node)}"))


def error_items(error: ErrorInfo) -> Iterator[Item]:
    yield Item(f"{error.type}: {error.message[:2000]}", style="error", value=error.message)
    if error.traceback:
        title = Line("traceback", "bold").add(f"  {short_path(error.where)}" if error.where else "", "muted")
        text = error.traceback.rstrip()
        yield Item(
            title, name="traceback", children=lambda: [Item(text, value=text)], open=bool(error.where), value=text
        )


def short_path(path: str) -> str:
    return "/".join(path.replace("\\", "/").split("/")[-2:])


def _span_title(span: Span) -> Line:
    facts = [span.thread.name, duration(span.until - span.start) + (", unfinished" if span.end is None else "")]
    if span.first_token is not None:
        facts.append(f"first token after {duration(span.first_token - span.start)}")
    if span.input_tokens is not None:
        facts.append(f"{span.input_tokens:,} tokens in, {span.output_tokens or 0:,} out")
    return Line(f"{span.kind} {span.name}", "bold").add(" · " + " · ".join(facts), "muted")


def _span_body(span: Span) -> Iterator[Item]:
    if span.error:
        yield from error_items(span.error)
    if not span.task.step.call.run.has_values:
        return
    if span.end is None and span.text:
        text = "".join(span.text)
        yield Item(text[-2000:] + "▍", label="so far", value=text)
    elif span.end is not None and not span.error:
        item = section("result", span.result)
        item.open = True
        yield item
    yield section("prompt" if span.kind == "model" else "arguments", span.arguments)


def span_items(span: Span) -> Iterator[Item]:
    yield Item(_span_title(span))
    yield from _span_body(span)


def step_items(step: Step, findings: Findings) -> Iterator[Item]:
    yield Item(
        Line(step_name(step), "bold").add(f" · {count(len(step.tasks), 'task')} · {duration(step.duration)}", "muted")
    )
    yield Item(explain.why_this_path(step))
    if step.error:
        yield from error_items(step.error)
    yield from finding_items([finding for finding in findings.all if finding.step is step], linked=False)
    if step.beside_pause:
        yield Item("This step ran beside a pause, so its times give no findings.", style="warning")
    if step.end is not None and len(step.tasks) <= STEPS_WORTH_SUMMING and not _is_long(step):
        parts = dict.fromkeys(PARTS, 0)
        add_step(step, step.start, step.end, parts)
        yield Item(_parts(parts), label="time")
    if step.is_input and step.call.run.has_values:
        yield section("input", step.tasks[0].input)


def _is_long(step: Step) -> bool:
    return step.nested and len(step.call.run.steps) > STEPS_WORTH_SUMMING


def _parts(parts: dict[str, int]) -> str:
    return " · ".join(f"{part} {duration(spent)}" for part, spent in parts.items() if spent)


def fan_items(fan: Fan) -> Iterator[Item]:
    yield Item(
        Line(f"{fan.node} ×{len(fan.tasks):,}", f"bold {node_style(fan.node)}").add(
            f" · {step_name(fan.step)}", "muted"
        )
    )
    yield Item(f"{fan.started:,} started, {fan.ended:,} ended, {fan.failed:,} failed. Enter opens a lane for each.")
    yield Item(explain.what_triggered(fan.tasks[0]), label="trigger")
    yield Item(explain.why_placed(fan.tasks[0]), label="the first")
    yield Item(preview(fan.tasks[0].payload, 200), label="payload")


def call_items(call: Call, findings: Findings) -> Iterator[Item]:
    yield Item(
        Line(f"{explain.api_of(call)} {call.status}", "bold").add(f" · {duration(call.until - call.start)}", "muted")
    )
    if call.status == "cut":
        in_flight = names(task.node for step in call.run.steps[-50:] for task in step.tasks[:1000] if task.end is None)
        yield Item(
            "The trace ends before the run did." + (f" In flight: {in_flight}." if in_flight else ""), style="warning"
        )
    if call.error:
        yield from error_items(call.error)
    yield from finding_items(findings.all[:3], linked=True)
    if call.run.task_count <= STEPS_WORTH_SUMMING:
        yield Item(_parts(breakdown(call.run)), label="time")
    if call.outcome in ("done", "interrupted") and call.run.has_values:
        yield section("output", call.output)
    if call.run.config and any(call.run.config.values()):
        yield section("config", call.run.config, open=False)
