"""Questions about a run that several rules ask, and phrases that they share."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from stepscope.analysis.wording import count, names
from stepscope.events.topology import START
from stepscope.events.values import SET, Value, tag_of
from stepscope.model import Call, Run, Step, Task

NEAR_ENOUGH = 0.7  # difflib's ratio, for a name to be offered as the one that was meant


def who(tasks: Sequence[Task]) -> str:
    """ "`a` and `b`", or "3 `a` tasks". Lower case, since the input is "the input"."""
    nodes = Counter(task.node for task in dict.fromkeys(tasks))
    if list(nodes) == [START]:
        return "the input"
    if len(nodes) == 1 and nodes.total() > 1:
        return count(nodes.total(), f"`{tasks[0].node}` task")
    return names(nodes)


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def nearest(name: str, known: Iterable[str], cutoff: float = NEAR_ENOUGH) -> str | None:
    by_lower = {each.lower(): each for each in known if not each.startswith("__")}
    matches = get_close_matches(name.lower(), by_lower, 1, cutoff)
    return by_lower[matches[0]] if matches else None


def is_empty(value: Value) -> bool:
    return not (value["items"] if tag_of(value) == SET else value)


def setting(run: Run, name: str) -> Value:
    return run.config.get(name) if type(run.config) is dict else None


def configurable(run: Run) -> dict[str, Value]:
    values = setting(run, "configurable")
    return values if type(values) is dict else {}


def enclosing_tasks(step: Step) -> Iterator[Task]:
    task = step.call.parent
    while task:
        yield task
        task = task.step.call.parent


def tasks_within(step: Step) -> Iterator[Task]:
    """The step's tasks and those of their subgraphs."""
    for task in step.tasks:
        yield task
        for call in task.calls:
            for inner in call.steps:
                yield from tasks_within(inner)


def fatal_failures(call: Call) -> Iterator[list[Task]]:
    """The failures that ended the call, step by step from its own down into subgraphs. Handled ones are left out."""
    if call.error is None or not call.steps or not call.steps[-1].failed:
        return
    tasks = call.steps[-1].tasks
    handled = {task.sources[0] for task in tasks if task.origin == "handler" and task.sources and not task.error}
    failed = [
        task
        for task in tasks
        # Whoever called a `@task` may have caught its exception.
        if task.error and task not in handled and (task.origin != "call" or task.error.type == call.error.type)
    ]
    if failed:
        yield failed
    for task in failed:
        if task.calls:
            yield from fatal_failures(task.calls[-1])


def failed_inside(task: Task) -> bool:
    """Whether the task only passed on the exception of a subgraph."""
    inner = task.calls[-1].error if task.calls else None
    return bool(inner and task.error and inner.type == task.error.type)


def leads_to(call: Call, source: str, target: str, avoiding: Collection[str] = ()) -> bool:
    """By the declared edges or those taken, since a router need not declare its targets."""
    edges = {*((edge.source, edge.target) for edge in call.graph.edges), *call.crossings}
    seen, frontier = {source, *avoiding}, {source}
    while frontier:
        reached = {head for tail, head in edges if tail in frontier}
        if target in reached:
            return True
        frontier = reached - seen
        seen |= frontier
    return False
