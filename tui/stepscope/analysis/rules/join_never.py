"""A call that ended while a join still waited for a branch."""

from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, step_name
from stepscope.events.schema import Waiting
from stepscope.model import Call


class JoinNever(Rule):
    code = "join-never"
    severity = "warning"

    def on_call(self, call: Call) -> None:
        # A last step with no merge means that a `Command` left for the parent graph, on purpose.
        if call.waiting and call.outcome == "done" and call.steps and call.steps[-1].merged:
            for waiting in call.waiting:
                self._check(call, waiting)

    def _check(self, call: Call, waiting: Waiting) -> None:
        arrivals = [call.latest[name] for name in waiting.arrived if name in call.latest]
        last = max(arrivals, key=lambda task: task.step.index, default=None)
        if last is None and call.steps[0].is_input:
            return  # left over from an earlier run on this thread
        if ran := call.latest.get(waiting.node):
            reached_another_way = last is None or ran.step.index > last.step.index
            left_the_loop = last is not None and bool(last.info.routers or last.notes.gotos)
            if reached_another_way or left_the_loop:
                return
        step = last.step if last else call.steps[-1]
        self.report(
            step,
            waiting.node,
            arrivals,
            f"`{waiting.node}` {'did not run again' if ran else 'never ran'}: after {step_name(step)} its join had "
            f"{names(waiting.arrived)}, and was still waiting for {names(waiting.missing)} when the graph ended.",
            f"A list of sources waits for all of them. If a branch may be skipped, give each its own edge to "
            f"`{waiting.node}`, and add that node with `defer=True`.",
            nodes=[waiting.node, *waiting.missing, *waiting.arrived],
        )
