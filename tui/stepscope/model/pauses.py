"""Take pauses out of a run's clock, and mark what went on running meanwhile."""

from collections.abc import Iterator

from stepscope.model.parts import Step, Task
from stepscope.model.run import FOREVER, Run


def begin_pause(step: Step, t: int, reason: str) -> None:
    run = step.call.run
    _credit_those_beside(run, t)
    step.pause = reason
    if not run.paused:
        run.pauses.append((t, FOREVER, t - run.origin - run.clock(t)))
    run.paused.append(step)
    for task in _running_beside(run):
        task.step.beside_pause = True


def end_pause(step: Step, t: int) -> None:
    run = step.call.run
    _credit_those_beside(run, t)
    if run.paused == [step]:
        start, _, earlier = run.pauses[-1]
        run.pauses[-1] = (start, t, earlier)
    if step in run.paused:
        run.paused.remove(step)
    step.pause = None


def credit_paused_time(task: Task, t: int) -> None:
    """The task kept running while the run's clock stood still, and its own duration must include that."""
    if task.start is not None:
        task.unseen += max(t - max(task.step.call.run.pauses_changed, task.started_in_pause), 0)


def _credit_those_beside(run: Run, t: int) -> None:
    """Which tasks are beside a pause, and which around one, changes whenever any step pauses or resumes."""
    for task in _running_beside(run):
        credit_paused_time(task, t)
    run.pauses_changed = t


def _running_beside(run: Run) -> Iterator[Task]:
    """The unfinished tasks that are neither paused nor around a pause."""
    enclosing = set()
    for step in run.paused:
        task = step.call.parent
        while task:
            enclosing.add(task)
            task = task.step.call.parent
    if not enclosing:
        return
    for call in run.calls:
        if call.end is None and call.steps and not call.steps[-1].pause:
            yield from (task for task in call.steps[-1].tasks if task.end is None and task not in enclosing)
