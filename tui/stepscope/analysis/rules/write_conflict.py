"""Several writes in one step to a key that can take only one."""

from stepscope.analysis import cues
from stepscope.analysis.evidence import failed_inside, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, step_name
from stepscope.events.schema import Written
from stepscope.events.values import tag_of
from stepscope.model import Step, Task

REFUSAL = "InvalidUpdateError"
ONE_WRITE_ONLY = ("LastValue", "EphemeralValue", "UntrackedValue")

Writes = list[tuple[Task, Written]]


class WriteConflict(Rule):
    code = "write-conflict"
    severity = "error"
    cues = cues.FAILED

    def on_step(self, step: Step) -> None:
        if step.error and step.error.type == REFUSAL:
            self._check(step, step.tasks, next((merge.key for merge in step.merges if merge.failed), None))
        # A router's preview of the state meets a task's own two writes before the merge does.
        for task in step.tasks:
            if task.error and task.error.type == REFUSAL and not failed_inside(task):
                self._check(step, [task], None)

    def _check(self, step: Step, tasks: list[Task], refused: str | None) -> None:
        by_key: dict[str, Writes] = {}
        for task in tasks:
            for write in task.writes:
                by_key.setdefault(write.key, []).append((task, write))
        graph = step.call.graph
        keys = [key for key, writes in by_key.items() if len(writes) > 1 and graph.key(key).channel in ONE_WRITE_ONLY]
        if refused and graph.key(refused).reducer:
            self._report_overwrites(step, refused, by_key[refused])
        elif keys:
            key = refused if refused in keys else keys[0]
            self._report(step, key, by_key[key], [other for other in keys if other != key])

    def _report(self, step: Step, key: str, writes: Writes, other_keys: list[str]) -> None:
        held = step.call.value_at(key, 2 * step.index)
        echoes = [
            task
            for task, write in writes
            if write.echo == "same" or (self.run.has_values and task.value_of(write) == held)
        ]
        tasks = list(dict.fromkeys([*echoes, *(task for task, _ in writes)]))
        wrote = f"wrote `{key}` {len(writes)} times" if len(tasks) == 1 else f"{_all(tasks)} wrote `{key}`"
        message = f"{who(tasks)} {wrote} in {step_name(step)}, and it has no reducer."
        fix = f"Give `{key}` a reducer, as in `Annotated[list, operator.add]`, or write separate keys."
        if echoes:
            message += f" {who(echoes)} only handed back the value that it already had."
            fix = f"Return from {names(task.node for task in echoes)} only the keys that changed."
            if any(task.calls for task in echoes):
                fix += " A subgraph returns every key unless it has an `output_schema`."
            if len(tasks) - len(set(echoes)) > 1:
                fix += f" Then give `{key}` a reducer for the other writes."
        if other_keys:
            message += f" The same goes for {names(other_keys)}."
        self.report(step, key, tasks, message, fix, key=key)

    def _report_overwrites(self, step: Step, key: str, writes: Writes) -> None:
        tasks = [task for task, write in writes if _is_overwrite(write)]
        if len(tasks) > 1:
            message = f"{who(tasks)} {_all(tasks)} wrote an `Overwrite` to `{key}` in {step_name(step)}."
            fix = "A key takes one `Overwrite` in a step. Let one node reset it, in a step of its own."
            self.report(step, key, tasks, message, fix, key=key)


def _all(tasks: list[Task]) -> str:
    return "both" if len(tasks) == 2 else "all"


def _is_overwrite(write: Written) -> bool:
    return tag_of(write.value) == "Overwrite" or (type(write.value) is dict and "__overwrite__" in write.value)
