"""State that changed in place: unseen by the engine, or once in place and once more by the merge."""

from functools import cached_property
from itertools import islice

from msgspec import UNSET

from stepscope.analysis import cues
from stepscope.analysis.edits import Edit, carries, edits_between, made_again, part_at
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import count, names, preview, step_name
from stepscope.events.changes import Patch, Put, as_items, stands_alone
from stepscope.events.topology import START
from stepscope.events.values import TAG, format_path
from stepscope.model import Call, Fold, StateChange, Step, Task

MOST_EDITS = 20  # of one change, that are looked into
NEVER_IN_PLACE = ("operator.add", "operator.or_", "add_messages")
COPY_FIRST = "Treat the state as read-only: build a new value, and return it from the node."


class StateMutated(Rule):
    code = "state-mutated"
    severity = "warning"
    cues = cues.CHANGED

    @cached_property
    def _blamed_within(self) -> set[tuple[Task, str]]:
        """A subgraph shares its values with its parent, which so sees the same edit again."""
        return set()

    def on_step(self, step: Step) -> None:
        for change in step.changes:
            self._check(change)
        for merge in step.merges:
            fold = merge.folds[0]
            if fold.via == "replace" and fold.task.info.routers and _changed_since_written(fold):
                self._report_router(fold)

    def on_call(self, call: Call) -> None:
        for change in call.changes:
            if change.step is None:
                self._check(change)

    def _check(self, change: StateChange) -> None:
        call, key = change.call, change.key
        if change.cause != "mutated" or call.graph.key(key).channel == "UntrackedValue" or _was_written_back(change):
            return
        suspects = _suspects(change)
        if any((task, key) in self._blamed_within for task in suspects):
            self._blame_within(call, key)
            return
        if not suspects:
            return
        history = call.history(key)
        before, after = history.value(change.version - 1), history.value(change.version)
        edits = list(islice(edits_between(before, after), MOST_EDITS))
        folds = _folds_around(change)
        for fold in folds:
            if fold.version > change.version and (edit := _applied_twice(fold, edits)):
                self._report_twice(fold, edit)
                return
        if unseen := [edit for edit in edits if not any(_accounts_for(fold, edit, change) for fold in folds)]:
            self._report_unseen(change, suspects, unseen[0])

    def _report_unseen(self, change: StateChange, suspects: list[Task], edit: Edit) -> None:
        first, key = suspects[0], change.key
        nodes = list(dict.fromkeys(task.node for task in suspects))
        culprit = f"One of {names(nodes)}" if len(nodes) > 1 else f"`{first.node}`"
        if len(nodes) == 1 and first.info.routers:
            culprit += " or its router"
        steps = sorted({task.step.number for task in suspects})
        when = f"in {step_name(first.step)}" if len(steps) == 1 else f"between steps {steps[0]} and {steps[-1]}"
        message = f"{culprit} changed `{key}` in place {when}: {_describe(key, edit)}."
        if first.tries > 1:
            message += f" A retry does not undo that, so each of its {count(first.tries, 'attempt')} could add to it."
        else:
            message += " No write carries the change, so reducers, streamed updates and a resumed run may not see it."
        self._blame_within(change.call, key)
        self.report(first.step, (first.node, key), suspects, message, COPY_FIRST, key=key)

    def _report_twice(self, fold: Fold, edit: Edit) -> None:
        task, key = fold.task, fold.write.key
        reducer = task.step.call.graph.key(key).reducer
        message = f"What `{task.node}` wrote to `{key}` in {step_name(task.step)} was applied twice: "
        if task.info.routers and reducer not in NEVER_IN_PLACE and fold.write.echo != "same":
            message += f"{_describe(key, edit)} in place when its router previewed the state, and again at the merge."
            fix = f"Make the reducer `{reducer}` return a new value and leave its arguments alone, as `old + new` does."
        else:
            message += f"{_describe(key, edit)} in place, and again by the reducer `{reducer}`."
            fix = f"Leave the state alone in `{task.node}`, and return only what is new."
        self._blame_within(task.step.call, key)
        self.report(task.step, (task.node, key), [task], message, fix, key=key)

    def _report_router(self, fold: Fold) -> None:
        task, key = fold.task, fold.write.key
        message = (
            f"A router of `{task.node}` changed `{key}` in place in {step_name(task.step)}: it was written as "
            f"{preview(fold.written, 40)} and merged as {preview(fold.after, 40)}."
        )
        fix = "Let the router only read. To update and route at once, return a `Command` from the node."
        self._blame_within(task.step.call, key)
        self.report(task.step, (task.node, key), [task], message, fix, key=key)

    def _blame_within(self, call: Call, key: str) -> None:
        if call.parent:
            self._blamed_within.add((call.parent, key))


def _suspects(change: StateChange) -> list[Task]:
    """The tasks that ran since the value was last seen whole. The one whose end brought the edit to light is first."""
    call = change.call
    previous = call.history(change.key).versions[change.version - 2] if change.version > 1 else None
    first_step = (previous.moment + 1) // 2 if previous and stands_alone(previous.change) else 0
    found: list[Task] = []
    for index in range(change.step.index if change.step else len(call.steps) - 1, first_step - 1, -1):
        step = call.steps[index]
        if step.until < change.since:
            break
        found += [
            task
            for task in step.tasks
            if task.start is not None
            and task.start <= change.t
            and task.until >= change.since
            and (task.node != START or task.info.routers)
            and (task.origin != "edge" or task.info.routers or change.key in (task.info.reads or [change.key]))
        ]
    return sorted(found, key=lambda task: (task.node == START, task.until > change.t, -task.until))


def _was_written_back(change: StateChange) -> bool:
    """`x = state["l"]; x.append(1); return {"l": x}` does no harm to a key with no reducer, unless it is retried."""
    step = change.step
    if step is None or step.is_input or change.call.graph.key(change.key).reducer:
        return False
    return any(task.tries == 1 and write.key == change.key for task in step.tasks for write in task.writes)


def _folds_around(change: StateChange) -> list[Fold]:
    """The key's writes that were merged since it was last searched for edits, or right after this one was found."""
    versions = change.call.history(change.key).versions
    found: list[Fold] = []
    for at in range(change.version - 2, -1, -1):
        entry = versions[at]
        if not isinstance(entry, Fold) or entry.task.step.until < change.since:
            break
        found.append(entry)
    if change.step:
        found += [fold for merge in change.step.merges if merge.key == change.key for fold in merge.folds]
    return found


def _applied_twice(fold: Fold, edits: list[Edit]) -> Edit | None:
    if fold.via != "reducer":
        return None
    written = fold.written
    for edit in edits:
        wrote_there = carries(written, edit) or (not edit.added and type(part_at(written, edit.path)) in (int, float))
        alone = edit.added or sum(len(m.folds) for m in fold.task.step.merges if m.key == fold.write.key) == 1
        if wrote_there and alone and made_again(edit, fold.before, fold.after):
            return edit
    return None


def _accounts_for(fold: Fold, edit: Edit, change: StateChange) -> bool:
    if fold.task.tries > 1 and edit.added:
        return False
    merged_before = fold.version < change.version
    # An earlier write explains only what its own merge failed to show.
    if carries(fold.written, edit) and not (merged_before and carries(fold.after, edit)):
        return True
    # A long write is recorded as "the old items and these", so an edit inside an old item may not be in its snapshot.
    if fold.write.echo != "no" or fold.write.base or (fold.via == "overwrite" and not merged_before):
        return fold.task.node != START
    if fold.via == "replace" or fold.task.step.call.graph.key(change.key).reducer in NEVER_IN_PLACE:
        return False
    return _merged_out_of_sight(fold, edit) if merged_before else _previewed(fold)


def _merged_out_of_sight(fold: Fold, edit: Edit) -> bool:
    """A reducer that works deep inside the old value shows no change at its merge, and the next search finds it."""
    written, before, after = fold.written, fold.before, fold.after
    if type(after) is list and type(before) is list:
        return not edit.added and len(after) - len(before) < len(as_items(written))
    top = edit.path[:1]
    return part_at(written, top) is not UNSET and part_at(before, top) == part_at(after, top)


def _previewed(fold: Fold) -> bool:
    """A router's preview ran a reducer that works in place, and running it again at the merge changed nothing."""
    return bool(fold.task.info.routers and fold.written and fold.before == fold.after)


def _changed_since_written(fold: Fold) -> bool:
    written, change = fold.write.value, fold.change
    if type(written) not in (list, dict) or fold.size is None or (type(written) is dict and TAG in written):
        return False
    if isinstance(change, Patch):
        return fold.size != len(written) or any(edits_between({**written, **change.entries}, written))
    if isinstance(change, Put):
        return any(edits_between(written, change.value))
    return fold.size != len(written)


def _describe(key: str, edit: Edit) -> str:
    place = f"`{format_path((key, *edit.path))}`"
    if edit.added:
        return f"{preview(edit.value, 40)} was added to {place}"
    return f"something was removed at {place}" if edit.value is UNSET else f"{place} became {preview(edit.value, 40)}"
