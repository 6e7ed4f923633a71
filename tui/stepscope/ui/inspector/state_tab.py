"""The State tab: the state after a step, with what changed, who wrote it and what it overwrote."""

from collections.abc import Iterator

from msgspec import UNSET

from stepscope.analysis.wording import count, names, preview, step_name
from stepscope.events.values import Value
from stepscope.model import Fold, Merge, Step
from stepscope.ui.inspector.values import named_value
from stepscope.ui.line import Line
from stepscope.ui.outline import Item, paged

_CAUSES = {"mutated": "changed in place", "expired": "expired", "input": "set by the input", "loaded": ""}


def state_items(step: Step) -> Iterator[Item]:
    call = step.call
    if not call.run.has_values:
        yield Item("This trace was recorded without values.", style="muted")
        return
    moment = 2 * step.index + step.merged
    merges = {merge.key: merge for merge in step.merges} if step.merged else {}
    changed = dict.fromkeys([*merges, *(change.key for change in step.changes)])
    keys = list(dict.fromkeys([*changed, *(key for key in call.graph.keys if key in call.histories)]))
    when = "after" if step.merged else "before" if step.end is None else "left by the failed" if step.failed else "at"
    yield Item(Line(f"state {when} {step_name(step)}", "bold").add(f" · {count(len(changed), 'key')} changed", "muted"))
    width = min(max((Line(key).width for key in keys[:50]), default=0), 24) + 2

    def key_items(at: int) -> Iterator[Item]:
        key = keys[at]
        value = call.value_at(key, moment)
        if value is UNSET and key not in changed:
            return
        mark = "● " if key in changed else "  "
        item = named_value(mark + key, value, note=_note(step, key, merges.get(key), moment), width=width)
        item.key = item.name = key
        yield item
        if key in changed and (old := _overwritten(step, key, merges.get(key), value)) is not UNSET:
            was = named_value("  was", old, width=width)
            was.name, was.open, was.key = (key, "was"), False, key
            yield was

    yield from paged(len(keys), key_items, "keys")


def _note(step: Step, key: str, merge: Merge | None, moment: int) -> Line:
    line = Line()
    for change in step.changes:
        if change.key == key:
            line.add(f"{_CAUSES[change.cause]} ", "warning" if change.cause == "mutated" else "muted")
            break
    if merge:
        writers = names((fold.task.node for fold in merge.folds[:200]), 4).replace("`", "")
        return line.add(f"← {writers}", "good")
    history = step.call.histories[key]
    version = history.version_at(moment)
    last = history.versions[version - 1] if version else None
    if isinstance(last, Fold) and not line.width:
        line.add(f"{last.task.node}, step {last.task.step.number}", "faint")
    return line


def _overwritten(step: Step, key: str, merge: Merge | None, value: Value) -> Value:
    """The earlier value, unless it lives on at the start of the new one."""
    if merge and all(fold.change in ("append", "same") for fold in merge.folds[:200]) and not step.changes:
        return UNSET
    old = step.call.value_at(key, 2 * step.index - 1)
    grew = type(old) is list and type(value) is list and not step.changes and value[: len(old)] == old
    return UNSET if grew or preview(old) in ("[]", "{}") or old == value else old
