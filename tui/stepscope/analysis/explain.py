"""Say, from what was observed, why a step took the path it did and why a task ran where it ran."""

from stepscope.analysis.wording import count, names, preview
from stepscope.events.topology import START
from stepscope.model import Call, Fold, Merge, Step, Task

KIND_LABELS = {
    "def": "def",
    "async": "async",
    "both": "both",
    "subgraph": "graph",
    "runnable": "run.",
    "input": "input",
}
_OBSTACLES = {
    "timeout": "the graph has a step timeout",
    "subgraphs": "subgraphs=True adds a waiter",
    "eager": "the graph streams eagerly, as @entrypoint does",
}
_ROUTES = {"edge": "an edge", "join": "a join", "router": "the router", "goto": "a goto", "send": "a Send"}
_LISTED_WRITERS = 6


def api_of(call: Call) -> str:
    return f"{call.api}()"


def obstacles(step: Step) -> list[str]:
    return [_OBSTACLES.get(each, f"stream mode {each} adds a waiter") for each in step.obstacles]


def step_summary(step: Step) -> str:
    tasks = step.tasks
    if not step.started and not step.finished:
        return "next: " + ", ".join(_planned(step))
    if step.is_input:
        return "input"
    if step.fast_path:
        hopped = any(task.hopped for task in tasks[:2] if task.origin != "call")
        return "fast path, but its task hopped" if hopped else "fast path"
    if not step.started:
        return "nothing ran: " + ("writes were at hand" if step.merged else "the step was given up")
    if len(tasks) == 1 or (step.obstacles and tasks[1].origin in ("call", "handler")):
        return "no fast path: " + (", ".join(obstacles(step)) or "its task was handed over")
    parts = [f"no fast path: {len(tasks):,} parallel tasks"]
    if step.end is None:
        parts.append(f"{step.finished:,} finished")
    elif step.merged and step.last:
        parts.append(f"all waited for {step.last.node}")
    return " · ".join(parts)


def _planned(step: Step) -> list[str]:
    fans = [f"{fan.node} ×{len(fan.tasks):,}" for fan in (step.fans or {}).values()]
    sent = sum(len(fan.tasks) for fan in (step.fans or {}).values())
    return [*fans, *(task.node for task in step.tasks[sent : sent + 50])]


def why_this_path(step: Step) -> str:
    if step.is_input:
        return "The input step writes the call's input to the state."
    if not step.started and not step.finished:
        return "This step has not run. All its tasks will start together, and their writes merge when the last ends."
    if step.fast_path:
        return "Fast path: with one task, no step timeout and no stream waiter, the engine ran the task itself."
    causes = obstacles(step)
    if sum(task.origin in ("edge", "send") and task.outcome != "cached" for task in step.tasks[:100]) > 1:
        causes.insert(0, f"it has {count(len(step.tasks), 'task')}")
    if not step.started:
        return "No task of this step ran."
    return f"No fast path, because {' and '.join(causes)}: the engine handed each task over and waited."


def why_placed(task: Task) -> str:
    step, info = task.step, task.info
    node, api, thread = f"`{task.node}`", api_of(step.call), task.thread.name if task.thread else ""
    if task.placement == "caller":
        return f"Stayed on the calling thread, {thread}, because its step took the fast path under {api}."
    if task.placement == "pool":
        return f"Moved to thread {thread} of LangGraph's pool because {_why_handed_over(task)} under {api}."
    if task.placement == "executor":
        what = "is a `def`" if info.kind == "def" else "has only a sync implementation"
        despite = " The fast path does not spare it the hop." if step.fast_path else ""
        return f"Moved to thread {thread} because {node} {what} and the graph was called with {api}.{despite}"
    if task.placement == "loop" and info.kind == "def":
        return f"Ran on the event loop, in {thread}, and held it: {node} has no async slot, so {api} used the sync one."
    if task.placement == "loop":
        what = {"async": "is an `async def`", "input": "only writes the input"}.get(
            info.kind, "has an async implementation"
        )
        elsewhere = names((span.thread.name for span in task.spans if span.thread is not task.thread), 3)
        later = f" Its calls then hopped to {elsewhere}." if elsewhere else ""
        return f"Ran on the event loop, in {thread}, because {node} {what} and the graph was called with {api}.{later}"
    if task.outcome == "cached":
        return f"Did not run: its writes came from {'a checkpoint' if task.notes.restored else 'the cache'}."
    if task.outcome == "error" and info.kind == "async" and step.call.mode == "sync":
        return f"Could not run: {node} is an `async def`, and {api} uses the sync slot, which is empty."
    return "Has not started." if task.outcome is None else "Never started."


def _why_handed_over(task: Task) -> str:
    if task.origin == "call":
        return "a `@task` is always handed to it"
    if task.origin == "handler":
        return "an error handler is always handed to it"
    return " and ".join(obstacles(task.step)) or f"its step has {count(len(task.step.tasks), 'task')}"


def what_triggered(task: Task) -> str:
    if task.node == START or not task.sources:
        return "the call's input" if task.step.index == 0 and task.step.number <= 0 else "the state that was resumed"
    source = task.sources[0]
    if task.origin == "call":
        return f"a call from `{source.node}`"
    if task.origin == "handler":
        return f"the failure of `{source.node}`"
    if task.origin == "send":
        return f"a Send from `{source.node}`"
    by_route: dict[str, list[str]] = {}
    for source in task.sources[:200]:
        by_route.setdefault(source.route_to(task.node), []).append(source.node)
    return "; ".join(
        f"{_ROUTES[route]} {'of' if route in ('router', 'join') else 'from'} {names(nodes)}"
        for route, nodes in by_route.items()
    )


def size_text(size: int | None, value: object = None) -> str:
    return "" if size is None else count(size, "key" if type(value) is dict else "item")


def merge_summary(merge: Merge, width: int = 60) -> str:
    folds, last = merge.folds, merge.folds[-1]
    writers = (
        ", ".join(fold.task.node for fold in folds) if len(folds) <= _LISTED_WRITERS else count(len(folds), "write")
    )
    reducer = merge.info.reducer
    if merge.failed:
        return (
            f"{reducer} raised on a write of {writers}" if reducer else f"conflict: {writers} wrote it, with no reducer"
        )
    if not merge.step.call.run.has_values:
        return f"{reducer}({writers})" if reducer else f"by {writers}"
    if not reducer and len(folds) == 1:
        return preview(last.written, width)
    outcome = "→ " + (preview(last.after, width) if last.size is None else size_text(last.size, last.write.value))
    if len(folds) == 1 and last.write.base is None:
        outcome = f"+ {preview(last.written, max(width - len(writers) - 32, 12))}  {outcome}"
    return f"{(reducer or merge.info.channel).removeprefix('operator.')}({writers})  {outcome}"


def merge_order(merge: Merge) -> str:
    if len(merge.folds) == 1:
        return "one write"
    sample = merge.folds[:1000]
    origins = {fold.task.origin for fold in sample}
    rule = (
        "in the order sent"
        if origins == {"send"}
        else "by name, then as sent"
        if "send" in origins
        else "in name order"
    )
    ranks = [fold.task.rank for fold in sample]
    if merge.failed:
        return f"{len(merge.folds):,} writes, taken {rule}"
    return f"merged {rule}" + ("" if ranks == sorted(ranks) else ", not in finishing order")


def how_folded(fold: Fold) -> str:
    return {
        "first": "first value, reducer skipped",
        "overwrite": "Overwrite, reducer skipped",
        "dropped": "dropped for an Overwrite",
        "refused": "not merged",
        "batch": "merged in one batch",
    }.get(fold.via, "")


def merge_sentence(merge: Merge) -> str:
    key, reducer, writes = f"`{merge.key}`", merge.info.reducer, count(len(merge.folds), "write")
    if merge.failed:
        return f"The merge of {key} failed, and so did the step."
    if reducer:
        order = f", {merge_order(merge)}" if len(merge.folds) > 1 else ""
        return f"The reducer `{reducer}` folded {writes} into {key}{order}."
    if merge.info.channel == "LastValue":
        return f"{key} has no reducer, so the write replaced its value."
    return f"{key} is a {merge.info.channel}, and took {writes}."
