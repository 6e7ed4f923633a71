"""One task's failure took the work of the rest of its step with it."""

from stepscope.analysis.evidence import fatal_failures, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, step_name
from stepscope.model import Call, Task


class SiblingsLost(Rule):
    code = "siblings-lost"
    severity = "error"

    def on_call(self, call: Call) -> None:
        # Only the end of the run shows that nothing further out handled the failure.
        if call.parent is None:
            for failed in fatal_failures(call):
                self._check(sorted(failed, key=lambda task: task.rank))

    def _check(self, failed: list[Task]) -> None:
        step, error = failed[0].step, failed[0].error
        siblings = [task for task in step.tasks if task.origin != "call"]
        kept = step.call.checkpointer is not None
        finished = [task for task in siblings if task.outcome == "ok" and task.writes and not kept]
        running = [task for task in step.tasks if task.notes.body_running and failed[0] not in task.sources]
        if error is None or not (finished or running):
            return
        message = f"`{failed[0].node}` raised `{error.type}` in {step_name(step)}, so nothing of the step was merged."
        if finished:
            keys = names(write.key for task in finished for write in task.writes)
            message += f" {who(finished)} finished, but the writes to {keys} were discarded."
        if running:
            message += f" {who(running)} went on running on a thread after the run had failed, and to no effect on it."
        fix = f"Catch the exception in `{failed[0].node}`, or give it an `error_handler` or a `retry_policy`."
        if finished:
            fix += " A checkpointer would keep the finished writes for a resume."
        self.report(step, failed[0].node, [*failed, *finished, *running], message, fix)
