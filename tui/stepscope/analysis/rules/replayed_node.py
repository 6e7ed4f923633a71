"""A node that was interrupted part-way, and started over when the run was resumed."""

from functools import cached_property
from itertools import islice

from stepscope.analysis import cues
from stepscope.analysis.earlier_runs import earlier_on_thread
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import duration, names, step_name
from stepscope.model import Run, Step, Task

LOOK_BACK = 100  # runs; without values no thread is named, and the checkpoint has to be searched for


class ReplayedNode(Rule):
    code = "replayed-node"
    severity = "hint"
    cues = cues.FIRST

    def on_step(self, step: Step) -> None:
        if step.is_input or step.call.checkpointer is None:
            return
        for task in step.tasks:
            # A subgraph that is the node itself picks up at its own checkpoint.
            if task.start is None or task.info.kind == "subgraph":
                continue
            if earlier := self._interrupted.get((step.call.path, step.number, task.node)):
                self._report(task, earlier)

    @cached_property
    def _interrupted(self) -> dict[tuple[tuple[str, ...], int, str], Task]:
        previous = self._resumed_run()
        steps = [call.steps[-1] for call in previous.calls if call.steps] if previous else []
        return {
            (step.call.path, step.number, task.node): task
            for step in steps
            for task in step.tasks
            if task.outcome == "interrupted" and task.start is not None
        }

    def _resumed_run(self) -> Run | None:
        checkpoint = self.run.steps[0].checkpoint
        for earlier in islice(earlier_on_thread(self.run, self.runs), LOOK_BACK):
            if earlier.steps and (self.run.has_values or earlier.root.checkpoint == checkpoint):
                return earlier
        return None

    def _report(self, task: Task, earlier: Task) -> None:
        message = (
            f"`{task.node}` ran again from its first line on resume, in {step_name(task.step)}. "
            f"Whatever it did in the {duration(earlier.duration)} before its interrupt was done again."
        )
        again = {span.name for span in task.spans}
        if calls := [span.name for span in earlier.spans if span.name in again]:
            message += f" That includes calling {names(calls)}."
        fix = "Put side effects after the last `interrupt()`, in a node of their own, or in a `@task`."
        self.report(task.step, task.node, [task], message, fix)
