"""The Merge tab: each key's reducer, and its value before and after each write."""

from collections.abc import Iterator

from msgspec import UNSET

from stepscope.analysis import explain
from stepscope.analysis.wording import count, ordinal, preview, step_name
from stepscope.model import Fold, Merge, Step
from stepscope.ui.inspector.values import named_value, value_item
from stepscope.ui.line import Line, fit
from stepscope.ui.outline import PAGE, Item, paged
from stepscope.ui.palette import node_style


def merge_items(step: Step, only: Merge | None) -> Iterator[Item]:
    merges = [only] if only else step.merges
    if step.error and not any(merge.failed for merge in merges):
        yield Item(f"The merge of {step_name(step)} failed: {step.error.type}: {step.error.message}", style="error")
    elif not merges and step.end is None:
        yield Item(f"Nothing is merged until every task of {step_name(step)} has ended.", style="muted")
    elif not merges:
        why = (
            "No task wrote to the state."
            if step.merged
            else "The step did not reach its barrier, so nothing was merged."
        )
        yield Item(f"{step_name(step)}: {why}", style="muted")
    yield from paged(len(merges), lambda at: _merge(merges[at]), "keys")


def _merge(merge: Merge) -> Iterator[Item]:
    info, folds = merge.info, merge.folds
    how = f"reducer {info.reducer}" if info.reducer else "no reducer" if info.channel == "LastValue" else info.channel
    title = Line(merge.key, "bold merge").add(
        f" · {step_name(merge.step)} · {how} · {explain.merge_order(merge)}", "muted"
    )
    yield Item(title, key=merge.key)
    if merge.failed and merge.step.error:
        conflict = (
            f"{count(len(folds), 'task')} wrote `{merge.key}` in one step, and it has no reducer to combine them."
        )
        yield Item(f"{merge.step.error.type}: {merge.step.error.message}" if info.reducer else conflict, style="error")
    name_width = min(max(Line(fold.task.node).width for fold in folds[:PAGE]), 24)
    label_width = len(str(len(folds))) + name_width + 20
    has_values = merge.step.call.run.has_values
    if has_values:
        yield _whole("before", folds[0].before, merge, label_width)
    yield from paged(len(folds), lambda at: [_fold(at, merge, name_width, label_width)], f"writes to {merge.key}")
    if has_values and not merge.failed:
        yield _whole("after", folds[-1].after, merge, label_width)


def _whole(label: str, value: object, merge: Merge, width: int) -> Item:
    item = value_item(Line(label, "muted").pad_to(width), value, (merge.key, label))
    item.key = merge.key
    return item


def _fold(at: int, merge: Merge, name_width: int, label_width: int) -> Item:
    fold = merge.folds[at]
    task, has_values = fold.task, merge.step.call.run.has_values

    def draw(width: int) -> Line:
        line = Line(f"{at + 1}  ", "muted").cell(task.node, name_width, node_style(task.node))
        line.add(f"  finished {ordinal(task.rank)}" if len(merge.step.tasks) > 1 else "", "muted").pad_to(label_width)
        room = max(width - line.width, 20)
        result = fit(_result(fold, room // 2), room // 2) if has_values else explain.how_folded(fold)
        if has_values:
            line.add("+ " if fold.via in ("reducer", "batch") else "= ", "merge")
            line.cell(preview(fold.written, room), min(room - Line(result).width - 4, max(room // 2, 30)))
        return line.add(f"  {result}", "error" if fold.via in ("refused", "dropped") else "muted")

    def parts() -> Iterator[Item]:
        yield named_value("wrote", fold.written, open=True)
        if fold.via not in ("refused", "dropped") and not (fold.via == "batch" and fold is not merge.folds[-1]):
            yield named_value("after", fold.after, open=True)

    value = fold.written if has_values else UNSET
    return Item(draw, name=(merge.key, at), children=parts if has_values else None, value=value, key=merge.key)


def _result(fold: Fold, width: int) -> str:
    if told := explain.how_folded(fold):
        return told
    if fold.via == "replace":
        return "replaces it"
    if fold.size is not None:
        return f"→ {explain.size_text(fold.size, fold.write.value)}"
    return f"→ {preview(fold.after, width)}"
