"""The probe's copy of one key's value, against which changes are found."""

from operator import is_
from typing import Any

from stepscope.events.changes import Amend, Change, Extend, Kept, New, Patch, Pieces, Put, apply, as_items, owned
from stepscope.events.masking import secrecy
from stepscope.events.schema import Echo
from stepscope.events.snapshot import MAX_PARTS, MAX_TEXT, Snapshotter
from stepscope.events.values import TAG, Value

ABSENT: Any = object()
IMMUTABLE = frozenset({str, int, float, bool, type(None), bytes})
_IDENTITY_SCAN = 64  # longer lists are compared by `==`, which tries identity first and is ten times quicker
_LONG_TEXT = 256


class Mirror:
    """`members` is a shallow copy of a list or dict: which objects it held when last seen."""

    __slots__ = ("key", "live", "members", "plain", "secret", "snap", "version", "weight")

    def __init__(self, key: str) -> None:
        self.key = key
        self.secret = secrecy(key) != "none"
        self.version = 0  # how many changes have been reported
        self.live: Any = ABSENT
        self.members: Any = None
        self.snap: Value = None
        self.weight = 0
        self.plain = True

    def echo(self, value: Any) -> Echo:
        members = self.members
        if type(value) is list and type(members) is list and members and len(value) >= len(members):
            return "same" if value is self.live else "prefix" if all(map(is_, members, value)) else "no"
        return "same" if value is self.live else "no"

    def observe(self, value: Any, written: Value = ABSENT, appended: bool = False) -> Change:
        """Take on the key's new value. `written` is the snapshot of its write, if the change may cite that."""
        self.version += 1
        if value is ABSENT:
            self.live, self.members, self.snap, self.weight = ABSENT, None, None, 0
            return "unset"
        taker = Snapshotter()
        change = self.difference(value, taker, appended)
        if change is None:
            return self._replace(value, taker, written)
        self.snap = apply(change, self.snap)
        self.live = value
        self.plain &= taker.plain
        self.weight += taker.parts
        if (tail := _tail(change, len(self.members)) if type(value) is list else None) is not None:
            self.members += value[len(self.members) :]
            return _cite_append(tail, written) or change
        self.members = value.copy() if type(value) is not str else None
        if type(change) is Patch and not change.removed and _same(change.entries, written):
            return "update"
        return change

    def difference(self, value: Any, taker: Snapshotter, appended: bool = False) -> Change | None:
        """The value as a change to the mirror's, or None if they have nothing in common."""
        kind, members = type(value), self.members
        if kind is str:
            old = self.snap
            grew = old is self.live and type(old) is str and _LONG_TEXT < len(old) <= len(value) <= MAX_TEXT
            # Cut at a space: a secret that is split between two changes would not be recognised.
            clean_cut = grew and (old[-1].isspace() or value[len(old) : len(old) + 1].isspace())
            return Extend(value[len(old) :]) if clean_cut and value.startswith(old) else None
        if kind is not type(members) or len(value) > MAX_PARTS:
            return None
        if kind is list:
            known = len(members)
            if len(value) >= known and (appended or _starts_with(value, members)):
                return Pieces([Kept(0, known), New(taker.take(value[known:]))])
            return reuse([*map(id, members)], [*map(id, value)], value, taker)
        if kind is dict:
            changed = {key: item for key, item in value.copy().items() if members.get(key, ABSENT) is not item}
            entries = taker.take(changed)
            return None if TAG in entries else Patch(entries, list(members.keys() - value.keys()))
        return None

    def resized(self) -> bool:
        return self.members is not None and len(self.members) != len(self.live)

    def audit(self) -> Change | None:
        """Look inside the value again, for edits made in place."""
        if self.plain and _same(self.live, self.snap):
            return None
        before = self.snap
        self._replace(self.live, Snapshotter(), ABSENT)
        if _same(before, self.snap):
            return None
        self.version += 1
        return _compare(before, self.snap)

    def _replace(self, value: Any, taker: Snapshotter, written: Value) -> Change:
        snap = taker.take_named(self.key, value) if self.secret else taker.take(value)
        kind = type(value)
        whole = type(snap) is kind and (kind is list or (kind is dict and TAG not in snap)) and len(snap) == len(value)
        self.live, self.members, self.snap = value, value.copy() if whole else None, owned(snap)
        self.weight, self.plain = taker.parts, taker.plain
        return "write" if type(snap) is type(written) and snap == written else Put(snap)


def reuse(old_marks: list[Any], new_marks: list[Any], items: list[Any], taker: Snapshotter) -> Pieces | None:
    """`items` as stretches of an older list and new items. An item is an old one if their marks are equal."""
    positions = {mark: index for index, mark in enumerate(old_marks)}
    pieces: list[Kept | New] = []
    for mark, item in zip(new_marks, items, strict=False):
        last = pieces[-1] if pieces else None
        if isinstance(last, Kept) and last.stop < len(old_marks) and old_marks[last.stop] == mark:
            last.stop += 1
        elif (index := positions.get(mark)) is not None:
            pieces.append(Kept(index, index + 1))
        elif isinstance(last, New):
            last.items += taker.take([item])
        else:
            pieces.append(New(taker.take([item])))
    return Pieces(pieces) if any(isinstance(piece, Kept) for piece in pieces) else None


def _same(left: Any, right: Any) -> bool:
    try:
        return type(left) is type(right) and bool(left == right)
    except Exception:
        return False


def _starts_with(value: list[Any], members: list[Any]) -> bool:
    if len(members) > _IDENTITY_SCAN and value[0] is members[0] and value[len(members) - 1] is members[-1]:
        return _same(value[: len(members)], members)
    return all(map(is_, members, value))


def _tail(change: Any, known: int) -> list[Value] | None:
    """The new items, if the change only appends."""
    pieces = change.pieces
    if len(pieces) == 2 and type(pieces[1]) is New and pieces[0].start == 0 and pieces[0].stop == known:
        return pieces[1].items
    return None


def _cite_append(tail: list[Value], written: Value) -> Change | None:
    if not tail:
        return "same"
    items = as_items(written)
    if tail == items:
        return "append"
    if len(tail) != len(items):
        return None
    fields = []
    for new, old in zip(tail, items, strict=True):
        if type(new) is not dict or type(old) is not dict or not old.keys() <= new.keys():
            return None
        fields.append({name: field for name, field in new.items() if name not in old or old[name] != field})
    return Amend(fields)


def _compare(before: Value, after: Value) -> Change:
    if type(before) is list and type(after) is list:
        marks = [index if index < len(before) and before[index] == item else None for index, item in enumerate(after)]
        pieces: list[Kept | New] = []
        for mark, item in zip(marks, after, strict=True):
            if mark is None:
                pieces.append(New([item]))
            elif pieces and isinstance(pieces[-1], Kept):
                pieces[-1].stop += 1
            else:
                pieces.append(Kept(mark, mark + 1))
        return Pieces(pieces)
    return Put(owned(after))
