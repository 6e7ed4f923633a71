"""Which of a step's tasks shared a pool of threads, and how many ran at once."""

from collections.abc import Sequence

from stepscope.analysis.evidence import enclosing_tasks
from stepscope.model import Step, Task


def body_span(task: Task) -> tuple[int, int]:
    """Of the last attempt."""
    start = task.attempt_start or 0
    return start, max(task.body_end or start, start)


def pooled_tasks(step: Step) -> list[Task]:
    """An async run has one executor, so its subgraphs' tasks are counted at the outermost parallel step."""
    for outer in enclosing_tasks(step):
        if outer.placement != "loop" or step.call.mode == "sync":
            break
        if len(outer.step.tasks) > 1:
            return []
    return _on_threads(step)


def _on_threads(step: Step) -> list[Task]:
    found = [task for task in step.tasks if task.placement in ("pool", "executor")]
    if step.nested:
        calls = [call for task in step.tasks if task.placement == "loop" for call in task.calls if call.mode == "async"]
        found += [task for call in calls for inner in call.steps for task in _on_threads(inner)]
    return found


def most_at_once(tasks: Sequence[Task]) -> int:
    starts = sorted([task.attempt_start for task in tasks if task.attempt_start is not None])
    ends = sorted([task.body_end or task.until for task in tasks if task.attempt_start is not None])
    most = ended = 0
    for start in starts:
        if ended < len(ends) and ends[ended] <= start:
            ended += 1
        else:
            most += 1
    return most
