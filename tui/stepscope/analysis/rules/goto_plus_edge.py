"""A `goto` adds to a node's static edges. It does not replace them."""

from functools import cached_property

from stepscope.analysis import cues
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, step_name
from stepscope.events.topology import END
from stepscope.model import Step, Task


class GotoPlusEdge(Rule):
    code = "goto-plus-edge"
    severity = "warning"
    cues = cues.STEERED

    @cached_property
    def _static(self) -> dict[tuple[int, str], list[str]]:
        return {}

    def on_step(self, step: Step) -> None:
        graph = step.call.graph
        for task in step.tasks:
            if not task.targets:
                continue
            static = self._static.get((id(graph), task.node))
            if static is None:
                # An edge to a deferred node means "when all else is done", which goes well with a `goto`.
                static = [n for n in step.call.static_targets(task.node) if n != END and not graph.node(n).deferred]
                self._static[id(graph), task.node] = static
            if static:
                self._check(task, static)

    def _check(self, task: Task, static: list[str]) -> None:
        step, notes = task.step, task.notes
        asked = [*notes.gotos, *(() if task.info.routers else notes.sends)]
        jumps = [node for node in asked if node not in static and (node == END or node in step.call.graph.nodes)]
        unasked = [node for node in static if node not in asked and node in task.targets]
        if jumps and unasked:
            self.report(
                step,
                task.node,
                [task],
                f"`{task.node}` returned a `goto` to {names('END' if node == END else node for node in jumps)} in "
                f"{step_name(step)}, and its static edge to {names(unasked)} fired as well.",
                f"Remove the edge from `{task.node}` to {names(unasked)}, and return a `goto` on every path.",
                nodes=[task.node, *unasked, *(node for node in jumps if node != END)],
            )
