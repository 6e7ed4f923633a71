"""A value that was accepted when it was written, and failed later: in validation, a reducer or a checkpoint."""

import re
from collections.abc import Iterator

from msgspec import UNSET

from stepscope.analysis import cues
from stepscope.analysis.edits import part_at
from stepscope.analysis.evidence import capitalised, failed_inside, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, preview, step_name
from stepscope.events.schema import ErrorInfo
from stepscope.events.topology import START
from stepscope.events.values import OPAQUE, TEXT, Path, Value, format_path, tag_of, walk
from stepscope.model import Call, Fold, Step, Task

_NEXT_NODE = re.compile(r"Before task with name '(.*?)' and path")
_UNSERIALISABLE = re.compile(r"not (?:msgpack|JSON) serializable: (?:\w+\.)*(\w+)")
_VALIDATE_EARLY = "LangGraph validates the state when a node or router reads it, not when it is written."


class BadWrite(Rule):
    code = "bad-write"
    severity = "error"
    cues = cues.FAILED

    def on_step(self, step: Step) -> None:
        if step.error:
            self._check_reducer(step, step.error)
        for task in step.tasks:
            error = task.error
            # A router reads the state with its node's writes in it. The user's own validation has a line of theirs.
            if error and task.info.routers and not failed_inside(task) and "pydantic" in (error.where or ""):
                for write in task.writes:
                    for path in error.invalid:
                        if path[:1] == [write.key]:
                            self._report_invalid(task, tuple(path), task.value_of(write), "its router", [])

    def on_call(self, call: Call) -> None:
        error = call.error
        if error is None or (call.steps and call.steps[-1].failed):
            return
        reader = next((found[1] for note in error.notes if (found := _NEXT_NODE.match(note))), None)
        if reader is not None:
            self._check_validation(call, error, reader)
        elif _UNSERIALISABLE.search(error.message) or any(s.error and s.error.type == "TypeError" for s in call.saves):
            self._check_checkpoint(call, error)

    def _check_reducer(self, step: Step, error: ErrorInfo) -> None:
        merge = next((merge for merge in step.merges if merge.failed and merge.info.reducer), None)
        if merge is None or error.type == "InvalidUpdateError":
            return
        fold = next(fold for fold in merge.folds if fold.via == "refused")
        value = preview(fold.written) if self.run.has_values else "a value"
        message = (
            f"{who([fold.task])} wrote {value} to `{merge.key}` in {step_name(step)}, "
            f"and its reducer `{merge.info.reducer}` raised `{error.type}` on it at the merge."
        )
        fix = "Write what the reducer takes: for a list, a list, even of one item."
        self.report(step, merge.key, [fold.task], capitalised(message), fix, key=merge.key)

    def _check_validation(self, call: Call, error: ErrorInfo, reader: str) -> None:
        paths = [tuple(path) for path in error.invalid if path]
        folds = [(path, fold) for path in paths if (fold := _fold_that_wrote(call, path))]
        for path, fold in folds:
            self._report_invalid(fold.task, path, fold.after, f"`{reader}`", [reader])
        if not folds and not paths and call.steps:
            self._report_suspects(call.steps[-1], f"`{reader}` failed to read the state with `{error.type}`", [reader])

    def _report_invalid(self, task: Task, path: Path, value: Value, reader: str, hurt: list[str]) -> None:
        # Pydantic's path goes on past the value: to a missing field, or to the member of a union that it tried.
        while part_at(value, path[1:]) is UNSET and len(path) > 1:
            path = path[:-1]
        message = (
            f"{who([task])} wrote {preview(part_at(value, path[1:]))} at `{format_path(path)}` in "
            f"{step_name(task.step)}. The state's schema rejects it, which showed only when {reader} read the state."
        )
        fix = f"Correct the value in {who([task])}, or widen the type of `{path[0]}`. {_VALIDATE_EARLY}"
        if not self.repeats(task.step, (task.node, path[0]), [task], times=0):
            subject, nodes = (task.node, path[0]), [task.node, *hurt]
            self.report(task.step, subject, [task], capitalised(message), fix, key=str(path[0]), nodes=nodes)

    def _check_checkpoint(self, call: Call, error: ErrorInfo) -> None:
        kind = found[1] if (found := _UNSERIALISABLE.search(error.message)) else None
        for task, name, value in _saved_values(call) if kind else ():
            path = next((path for path, part in walk(value) if _type_of(part) == kind), None)
            if path is not None:
                message = (
                    f"{who([task])} put a `{kind}` at `{format_path((name, *path))}` in {step_name(task.step)}, "
                    "and the checkpointer cannot serialise it."
                )
                fix = "Keep only plain data in the state. Pass clients and other live objects in the run's `context`."
                key = name if name in call.graph.keys else None
                self.report(task.step, (task.node, name), [task], capitalised(message), fix, key=key)
                return
        failed_at = min((save.start for save in call.saves if save.error), default=call.until)
        if earlier := [step for step in call.steps if step.until <= failed_at and step.merges]:
            self._report_suspects(earlier[-1], f"a checkpoint failed with `{error.type}`", [])

    def _report_suspects(self, step: Step, failure: str, hurt: list[str]) -> None:
        if tasks := [task for task in step.tasks if task.writes]:
            keys = names(merge.key for merge in step.merges)
            message = f"{who(tasks)} wrote {keys} in {step_name(step)}, and after that {failure}."
            nodes = [*(task.node for task in tasks), *hurt]
            self.report(step, None, tasks, capitalised(message), f"Check the values written to {keys}.", nodes=nodes)


def _fold_that_wrote(call: Call, path: Path) -> Fold | None:
    """The write since which the key has held the invalid part, followed out of a subgraph that was handed it."""
    history = call.histories.get(str(path[0]))
    if history is None:
        return None
    inner = path[1:2] if part_at(history.value(len(history.versions)), path[1:2]) is not UNSET else ()
    invalid = part_at(history.value(len(history.versions)), inner)
    version = len(history.versions)
    while version > 1 and _same(part_at(history.value(version - 1), inner), invalid):
        version -= 1
    fold = history.versions[version - 1] if version else None
    if not isinstance(fold, Fold):
        return None
    if fold.task.node == START and call.parent:
        outer = call.parent.step.call
        if _same(part_at(outer.value_at(str(path[0]), 2 * call.parent.step.index), inner), invalid):
            return _fold_that_wrote(outer, path) or fold
    return fold


def _same(left: Value, right: Value) -> bool:
    return type(left) is type(right) and left == right


def _saved_values(call: Call) -> Iterator[tuple[Task, str, Value]]:
    for step in call.steps:
        for task in step.tasks:
            if task.origin == "send" and task.sources:
                yield task.sources[0], f"Send({task.node})", task.payload
            yield from ((task, write.key, task.value_of(write)) for write in task.writes)
            yield from ((task, "interrupt()", question.value) for question in task.notes.questions)


def _type_of(value: Value) -> str | None:
    tag = tag_of(value)
    return str(value.get("type")).partition(" ")[0] if tag in (OPAQUE, TEXT) else tag
