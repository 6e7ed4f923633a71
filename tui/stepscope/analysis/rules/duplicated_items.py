"""A write that held what its key held already, which the reducer then added again."""

from functools import cached_property

from stepscope.analysis import cues
from stepscope.analysis.evidence import capitalised, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import count, preview, step_name
from stepscope.events.topology import START
from stepscope.events.values import Value
from stepscope.model import Call, Fold, History, Merge, Step


class DuplicatedItems(Rule):
    code = "duplicated-items"
    severity = "warning"
    cues = cues.ECHO

    @cached_property
    def _doubtful(self) -> dict[tuple[Call, str, str], int]:
        """How long the list was when a node's write last began with all of it, perhaps by chance."""
        return {}

    def on_step(self, step: Step) -> None:
        if not self.run.has_values:
            return
        for merge in step.merges:
            if merge.folds[0].via not in ("reducer", "batch"):
                continue
            if merge.folds[0].size is not None:
                self._check_list(merge)
            elif step.nested and merge.info.reducer == "operator.add":
                self._check_total(merge)

    def _check_list(self, merge: Merge) -> None:
        history = merge.step.call.history(merge.key)
        version = merge.folds[0].version - 1
        held = size = _size(history, version)
        for fold in merge.folds if held else ():
            grown, size = (fold.size or 0) - size, fold.size or 0
            if grown < held:
                continue
            old, written = history.value(version), fold.written
            if type(written) is not list or grown != len(written) or written[:held] != old:
                continue
            if self._is_no_chance(fold, old, history):
                what = f"the {count(held, 'item')} that `{merge.key}` already held"
                self._report(fold, what, f"{'it' if held == 1 else 'them'} again: it has {size:,} now")

    def _is_no_chance(self, fold: Fold, old: list[Value], history: History) -> bool:
        """A node may well write ["tick"] to ["tick"], and equal constants are even the same object."""
        written = fold.written
        if fold.write.echo == "same" or _passed_through_subgraph(fold, old):
            return True
        # A node that hands back a string hands back that very object, however it copies the list.
        made_anew = fold.write.echo == "no" and fold.task.node != START and all(type(item) is str for item in old)
        if not made_anew and any(item != written[0] for item in written):
            if len(written) > len(old):
                return True
            # The list is copied exactly. That is natural only if one earlier write made all of it.
            if not any(each.written == written for each in history.versions[: fold.version - 1][-8:]):
                return True
        subject = (fold.task.step.call, fold.task.node, fold.write.key)
        return self._doubtful.setdefault(subject, len(old)) != len(old)

    def _check_total(self, merge: Merge) -> None:
        for fold in merge.folds:
            if fold.task.calls and (old := merge.folds[0].before) and _passed_through_subgraph(fold, old):
                self._report(fold, f"the {preview(old, 30)} that `{merge.key}` already held", "that again")

    def _report(self, fold: Fold, what: str, again: str) -> None:
        task, key = fold.task, fold.write.key
        reducer = task.step.call.graph.key(key).reducer
        fix = f"Return from `{task.node}` only what is new in `{key}`; the reducer adds it to the rest."
        if task.node == START:
            fix = f"The thread's checkpoint already has `{key}`: pass only what is new."
        elif task.calls:
            fix = (
                f"A subgraph returns its whole state. Leave `{key}` out of its input, return only the new part from a "
                "wrapper node, or use a reducer that skips what it has, as `add_messages` does."
            )
        message = f"{who([task])} handed back {what} in {step_name(task.step)}, and `{reducer}` added {again}."
        self.report(task.step, (task.node, key), [task], capitalised(message), fix, key=key)


def _size(history: History, version: int) -> int:
    entry = history.versions[version - 1] if version else None
    if isinstance(entry, Fold) and entry.size is not None:
        return entry.size
    value = history.value(version)
    return len(value) if type(value) is list else 0


def _passed_through_subgraph(fold: Fold, old: Value) -> bool:
    """Whether a subgraph was given the old value, kept or added to it, and its result is the write."""
    key = fold.write.key
    for call in fold.task.calls:
        if key not in call.histories or not call.steps:
            continue
        if type(old) is not list and not call.graph.key(key).reducer and len(call.histories[key].versions) > 1:
            continue  # the subgraph replaced the total, perhaps with an increment
        given = call.value_at(key, 1) if call.steps[0].is_input else old
        if given == old and call.value_at(key, 2 * len(call.steps)) == fold.written:
            return True
    return False
