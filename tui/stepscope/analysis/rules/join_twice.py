"""A node that ran for one branch while another was still on its way to it."""

from collections.abc import Sequence

from stepscope.analysis import cues
from stepscope.analysis.evidence import leads_to
from stepscope.analysis.rule import Ledger, Rule
from stepscope.analysis.wording import names, step_name
from stepscope.model import Call, Run, Step, Task


class JoinTwice(Rule):
    code = "join-twice"
    severity = "warning"
    cues = cues.EVERY_STEP

    def __init__(self, run: Run, runs: Sequence[Run], ledger: Ledger) -> None:
        super().__init__(run, runs, ledger)
        # Each node's last task, if it had siblings: only then can another branch have been under way.
        self._beside_others: dict[Call, dict[str, Task]] = {}

    def on_step(self, step: Step) -> None:
        parallel = len(step.tasks) > 1
        earlier = self._beside_others.get(step.call)
        if not earlier and not parallel:
            return
        if earlier is None:
            earlier = self._beside_others[step.call] = {}
        for task in step.tasks:
            if task.origin == "edge":
                if first := earlier.pop(task.node, None):
                    self._check(first, task)
                if parallel:
                    earlier[task.node] = task

    def on_call(self, call: Call) -> None:
        self._beside_others.pop(call, None)

    def _check(self, first: Task, second: Task) -> None:
        arrived = {task.node for task in first.sources}
        late = [task for task in second.sources if task.node not in arrived]
        if not late or not arrived or first.info.deferred:
            return
        consequences = _set_off_by(first, second.step)
        late_nodes = sorted({task.node for task in late if task not in consequences})
        call, node, early = first.step.call, first.node, sorted(arrived)
        # The stages of one cycle that each report to a side node are not branches of a fork.
        late_nodes = [
            name
            for name in late_nodes
            if not any(leads_to(call, name, one, [node]) and leads_to(call, one, name, [node]) for one in early)
        ]
        if not late_nodes:
            return
        sources = ", ".join(f'"{name}"' for name in [*early, *late_nodes])
        self.report(
            first.step,
            node,
            [first, second],
            f"`{node}` ran in {step_name(first.step)} when only {names(early)} had arrived, "
            f"and again in step {second.step.number} for {names(late_nodes)}. Separate edges do not wait.",
            f'Join with one edge, `add_edge([{sources}], "{node}")`; '
            f"or, if a branch may be skipped, add `{node}` with `defer=True`.",
            nodes=[node, *late_nodes, *early],
        )


def _set_off_by(task: Task, until: Step) -> set[Task]:
    found = {task}
    for step in until.call.steps[task.step.index + 1 : until.index]:
        for later in step.tasks:
            if not found.isdisjoint(later.sources):
                found.add(later)
    return found
