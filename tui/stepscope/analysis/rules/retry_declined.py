"""A retry policy that did not cover the exception which ended the run."""

from stepscope.analysis.evidence import fatal_failures
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import step_name
from stepscope.model import Call, Task


class RetryDeclined(Rule):
    code = "retry-declined"
    severity = "error"

    def on_call(self, call: Call) -> None:
        # A policy may well leave some exceptions to a handler, so only those that nothing handled count.
        if call.parent is None:
            for failed in fatal_failures(call):
                for task in failed:
                    self._check(task)

    def _check(self, task: Task) -> None:
        allowed, error = task.info.max_attempts, task.error
        if error is None or allowed is None or not 0 < task.tries < allowed:
            return
        self.report(
            task.step,
            (task.node, error.type),
            [task],
            f"`{task.node}` raised `{error.type}` on attempt {task.tries} of {allowed} in {step_name(task.step)}, "
            "and was not retried: its policy's `retry_on` does not match that exception.",
            f"If another try can succeed, pass `retry_on={error.type}` to the `RetryPolicy`. The default leaves out "
            "`ValueError`, `TypeError`, `RuntimeError`, `OSError`, `LookupError` and their subclasses, among others.",
        )
