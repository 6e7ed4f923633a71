"""A merge in which one task's write wiped out a sibling's.

A reducer cannot be called again to learn what it is, and `max` over rising values does just what a replacing reducer
does. So one counts as replacing only if no choice of the best value explains what it did, or its name or code says so.
"""

import re
from functools import cached_property
from itertools import pairwise

from msgspec import UNSET

from stepscope.analysis import cues
from stepscope.analysis.edits import members
from stepscope.analysis.evidence import is_empty, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import preview, step_name
from stepscope.events.values import SET, TEXT, Value, tag_of
from stepscope.model import Fold, Merge, Step

LOOK_BACK = 8  # earlier writes to the key, for more of the reducer's behaviour
# What a reducer's name, split into words, says about it.
REPLACES = re.compile(r"\b(last|new|replac\w+|over(write|ride)|right|second)\b")
MAY_GO_BY_DATE = re.compile(r"\b(latest|newe(r|st)|recent)\b")
CHOOSES_OR_COMBINES = re.compile(
    r"\b(m(ax|in)(imum)?|best|better|wors[et]|top|(high|low|long|short|larg|small|great)e(r|st)|priority|sever\w+"
    r"|operator|merge|union|messages)\b"
)
DATED_FIELD = re.compile(r"^(ts?|at|seq)$|_at$|time|date|version")


class LostWrite(Rule):
    code = "lost-write"
    severity = "warning"
    cues = cues.PARALLEL

    @cached_property
    def _cleared(self) -> set[tuple[int, str]]:
        """Keys whose reducer is known not to replace."""
        return set()

    def on_step(self, step: Step) -> None:
        for merge in step.merges:
            folds = merge.folds
            if len(folds) < 2 or merge.failed:
                continue
            if folds[-1].via in ("overwrite", "dropped"):
                self._check_overwrite(merge)
            elif folds[-1].via == "reducer" and self.run.has_values:
                self._check_reducer(merge)

    def _check_overwrite(self, merge: Merge) -> None:
        winner = next(fold for fold in merge.folds if fold.via == "overwrite")
        lost = [fold for fold in merge.folds if fold.task is not winner.task]
        if self.run.has_values:
            lost = [fold for fold in lost if not is_empty(fold.written) and not _within(fold.written, winner.after)]
        if lost:
            fix = f"Move the `Overwrite` in `{winner.task.node}` to a step of its own, before the other writes."
            self._report(merge, winner, lost, "an `Overwrite`", fix)

    def _check_reducer(self, merge: Merge) -> None:
        identity = (id(merge.step.call.graph), merge.key)
        if identity in self._cleared:
            return
        name = (merge.info.reducer or "").replace("_", " ").lower()
        replaces = merge.info.replaces
        held = None if CHOOSES_OR_COMBINES.search(name) and not replaces else _values_if_replaced(merge)
        if held is None:
            self._cleared.add(identity)
            return
        folds = [fold for fold in merge.folds if not is_empty(fold.written)]
        if not folds or (not replaces and _may_be_chosen(held) and not _says_it_replaces(name, held[-1])):
            return
        winner = merge.folds[-1] if merge.folds[-1].written == held[-1] else folds[-1]
        if lost := [fold for fold in folds if fold.task is not winner.task and not _within(fold.written, held[-1])]:
            fix = (
                f"Give `{merge.key}` a reducer that combines its writes or picks one on merit, or write separate keys."
            )
            cause = f"the reducer `{merge.info.reducer}` keeps the last write in merge order, not in finishing order"
            self._report(merge, winner, lost, None, fix, cause)

    def _report(self, merge: Merge, winner: Fold, lost: list[Fold], by: str | None, fix: str, why: str = "") -> None:
        losers = [fold.task for fold in lost]
        shown = self.run.has_values
        kept = by or preview(winner.written, 40)
        gone = f"the write of {who(losers)}" + (f" ({preview(lost[0].written, 40)})" if shown else "")
        message = (
            f"`{winner.task.node}` wrote {kept} to `{merge.key}` in {step_name(merge.step)}, which discarded {gone}"
        )
        message += f": {why}." if why else "."
        self.report(merge.step, merge.key, [winner.task, *losers], message, fix, key=merge.key)


def _values_if_replaced(merge: Merge) -> list[Value] | None:
    """The values that the key went through, or None if the reducer ever did anything but take a write."""
    history = merge.step.call.history(merge.key)
    first = max(merge.folds[0].version - 1 - LOOK_BACK, 0)
    held = [history.value(first)]
    for version in range(first + 1, merge.folds[-1].version + 1):
        entry, value = history.versions[version - 1], history.value(version)
        if not isinstance(entry, Fold) or entry.via != "reducer":
            held = [value]
        elif value == entry.written:
            held.append(value)
        elif not is_empty(entry.written):
            return None
    return held


def _says_it_replaces(name: str, value: Value) -> bool:
    if type(value) is dict:
        dated = tag_of(value) == TEXT or any(DATED_FIELD.search(field) for field in value)
    else:
        dated = type(value) is list or (type(value) is str and value[:1].isdigit())
    return bool(REPLACES.search(name) or (MAY_GO_BY_DATE.search(name) and not dated))


def _may_be_chosen(held: list[Value]) -> bool:
    """Whether keeping the greatest or least, or merging dicts, would have led through these same values."""
    values = [value for value in held if value is not UNSET and value is not None]
    if all(type(value) is dict and tag_of(value) not in (SET, TEXT) for value in values):
        return all(old.keys() <= new.keys() for old, new in pairwise(values))
    values = [new for old, new in pairwise([UNSET, *values]) if new != old]
    measures = [_measures(value) for value in values if value not in ("", [])]
    for column in zip(*measures, strict=False):
        comparable = None not in column and len({type(each) for each in column}) == 1
        if comparable and (all(a < b for a, b in pairwise(column)) or all(a > b for a, b in pairwise(column))):
            return True
    return False


def _measures(value: Value) -> list[Value]:
    """What a reducer might rank the value by: a number, a date or version, the score in a pair."""
    if tag_of(value) == TEXT:
        return [float(value["text"]) if value["type"] in ("float", "Decimal") else value["text"]]
    if type(value) is str:
        return [value if value[:1].isdigit() else None]
    if type(value) is list:
        return [float(item) if type(item) in (int, float) else None for item in value] if len(value) == 2 else []
    return [float(value)] if type(value) in (int, float, bool) and abs(value) < 1e300 else []


def _within(part: Value, whole: Value) -> bool:
    if type(part) is list or tag_of(part) == SET:
        kept = members(whole)
        return all(item in kept for item in members(part))
    if type(part) is dict and type(whole) is dict:
        return all(whole.get(key, UNSET) == item for key, item in part.items())
    return bool(part == whole)
