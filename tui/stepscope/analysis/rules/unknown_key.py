"""A returned key that the state does not have, which LangGraph drops without a word."""

from stepscope.analysis import cues
from stepscope.analysis.evidence import nearest
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import step_name
from stepscope.events.topology import START
from stepscope.model import Step, Task

MISSPELT = 0.8  # how alike two names must be where an extra key is otherwise natural


class UnknownKey(Rule):
    code = "unknown-key"
    severity = "warning"
    cues = cues.STRAY_KEY

    def on_step(self, step: Step) -> None:
        keys = step.call.graph.keys
        for task in step.tasks:
            for key in task.notes.unknown_keys:
                if key in keys or key.startswith("__") or _is_a_subgraphs_own(task, key):
                    continue
                if not self.repeats(step, (task.node, key), [task]):
                    self._check(task, key)

    def _check(self, task: Task, key: str) -> None:
        step = task.step
        unwritten = step.call.graph.keys.keys() - {write.key for write in task.writes}
        if task.node == START:
            if step.call.parent or not nearest(key, unwritten, MISSPELT):
                return
        elif self._may_echo_payload(task, key) and not nearest(key, unwritten, MISSPELT):
            return
        meant = nearest(key, unwritten)
        source = "The input has" if task.node == START else f"`{task.node}` returned"
        self.report(
            step,
            (task.node, key),
            [task],
            f"{source} `{key}` in {step_name(step)}, which is not a key of the state, so it was dropped.",
            f"Did you mean `{meant}`? If not, add `{key}` to the state's schema."
            if meant
            else f"Add `{key}` to the state's schema, or stop returning it.",
            key=key,
        )

    def _may_echo_payload(self, task: Task, key: str) -> bool:
        """As in `return {**job, "results": [...]}`."""
        if task.origin != "send" or not task.writes:
            return False
        return not self.run.has_values or (type(task.payload) is dict and key in task.payload)


def _is_a_subgraphs_own(task: Task, key: str) -> bool:
    """A subgraph returns its private keys too, and dropping them is what keeps them private."""
    if task.calls:
        return any(key in call.graph.keys for call in task.calls)
    return task.info.sync_slot == "RemoteGraph.invoke"
