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
_FEW = 4  # items; not worth looking for among the old ones
_LONG_TEXT = 256
_QUICK_TO_COMPARE = 5_000  # parts of plain data; `==` gets through these in tens of microseconds
SMALL = 64  # parts; so small a value is searched for edits at every chance
WORTH_A_CHANGE = 32  # items or characters; a shorter value is simply repeated


class Mirror:
    """`members` is a shallow copy of a list or dict: which objects it held when last seen."""

    __slots__ = ("key", "live", "measured", "members", "plain", "secret", "snap", "version", "weight")

    def __init__(self, key: str) -> None:
        self.key = key
        self.secret = secrecy(key) != "none"
        self.version = 0  # how many changes have been reported
        self.live: Any = ABSENT
        self.members: Any = None
        self.snap: Value = None
        self.weight = self.measured = 0  # its parts at most, and when they were last counted
        self.plain = True

    def echo(self, value: Any) -> Echo:
        members = self.members
        if type(value) is list and type(members) is list and members and len(value) >= len(members):
            return "same" if value is self.live else "prefix" if all(map(is_, members, value)) else "no"
        return "same" if value is self.live else "no"

    def observe(self, value: Any, written: Value = ABSENT, appended: bool = False, edited: bool = False) -> Change:
        """Take on the key's new value. `written` is the snapshot of its write, if the change may cite that."""
        self.version += 1
        kind = type(value)
        # A value that is its own snapshot cannot change, and was masked if need be when it was written.
        if value is ABSENT or (value is written and (kind is not str or len(value) <= _LONG_TEXT)):
            self.live, self.members, self.snap, self.weight, self.plain = value, None, value, 0, True
            return "unset" if value is ABSENT else "write"
        taker = Snapshotter()
        if kind is list and not edited and self._continued_by(value, appended):
            return self._append(value, taker, written)
        change = None if edited else self.difference(value, taker)
        if change is None:
            before = self.snap
            snap = self._replace(value, taker)
            if type(snap) is type(written) and snap == written:
                return "write"
            return compare(before, snap) or Put(snap)
        if type(value) is str:
            self.snap = self.live = value
            return change
        self.snap = apply(change, self.snap)
        self.live = value
        self.plain &= taker.plain
        self.weight += taker.parts
        only_grew = type(change) is Patch and len(value) == len(self.members) + len(change.entries)
        self.members = value.copy()
        if not only_grew and self.weight > SMALL and self.weight > 2 * self.measured:
            self._count_parts()
        if type(change) is Patch and not change.removed and _same(change.entries, written):
            return "update"
        return change

    def _continued_by(self, value: list[Any], appended: bool = False) -> bool:
        """Whether the list begins with the very items that the mirror has."""
        members = self.members
        if type(members) is not list or self.secret or not len(members) <= len(value) <= MAX_PARTS:
            return False
        if appended:
            return True
        known = len(members)
        if known > _IDENTITY_SCAN and value[0] is members[0] and value[known - 1] is members[-1]:
            return _same(value[:known], members)
        return all(map(is_, members, value))

    def _append(self, value: list[Any], taker: Snapshotter, written: Value) -> Change:
        known = len(self.members)
        added = value[known:]
        tail = taker.take(added)
        self.live = value
        self.members += added
        self.snap += tail
        self.plain &= taker.plain
        self.weight += taker.parts
        return _cite_append(tail, written) or Pieces([Kept(0, known), New(tail)])

    def difference(self, value: Any, taker: Snapshotter) -> Change | None:
        """The value as a change to the mirror's, or None if they have nothing in common."""
        kind, members = type(value), self.members
        if self.secret:
            return None  # even one that is empty now: what is added to it must be masked by the key's name
        if kind is str:
            old = self.snap
            grew = old is self.live and type(old) is str and _LONG_TEXT < len(old) <= len(value) <= MAX_TEXT
            # Cut at a space: a secret that is split between two changes would not be recognised.
            clean_cut = grew and (old[-1].isspace() or value[len(old) : len(old) + 1].isspace())
            return Extend(value[len(old) :]) if clean_cut and value.startswith(old) else None
        if members is None or kind is not type(members) or len(value) > MAX_PARTS:
            return None
        if kind is list:
            if self._continued_by(value):
                return Pieces([Kept(0, len(members)), New(taker.take(value[len(members) :]))])
            if len(value) <= _FEW:
                return None
            old, new = [*map(id, members)], [*map(id, value)]
            copied = len(new) > WORTH_A_CHANGE and _mostly(len(set(new).difference(old)), new)
            return None if copied else reuse(old, new, value, taker)
        if kind is dict:
            changed = {key: item for key, item in value.copy().items() if members.get(key, ABSENT) is not item}
            if _mostly(len(changed) - max(len(value) - len(members), 0), value):
                return None
            entries = taker.take(changed)
            return None if TAG in entries else Patch(entries, list(members.keys() - value.keys()))
        return None

    def resized(self) -> bool:
        return self.members is not None and len(self.members) != len(self.live)

    def edited_inside(self, thorough: bool = False) -> bool:
        """Whether an item has been edited in place, which its identity cannot tell. Looks only where that is quick."""
        members, weight = self.members, self.weight
        if members is None or self.secret:
            return False
        if self.plain:
            return weight <= _QUICK_TO_COMPARE and not _same(members, self.snap)
        return thorough and weight <= SMALL and Snapshotter().take(members) != self.snap

    def audit(self) -> Change | None:
        """Look inside the value again, for edits made in place."""
        if self.plain and _same(self.live, self.snap):
            return None
        before = self.snap
        after = self._replace(self.live, Snapshotter())
        if _same(before, after):
            return None
        self.version += 1
        return _by_equality(before, after) or Put(after)

    def _replace(self, value: Any, taker: Snapshotter) -> Value:
        snap = taker.take_named(self.key, value) if self.secret else taker.take(value)
        kind = type(value)
        whole = type(snap) is kind and (kind is list or (kind is dict and TAG not in snap)) and len(snap) == len(value)
        self.live, self.members, self.snap = value, value.copy() if whole else None, owned(snap)
        self.weight = self.measured = taker.parts
        self.plain = taker.plain
        return snap

    def _count_parts(self) -> None:
        """Replaced items stay in the weight, and would make a small value look too large to search."""
        taker = Snapshotter()
        taker.take(self.snap)
        self.weight = self.measured = taker.parts


def compare(before: Value, after: Value) -> Change | None:
    """One snapshot as a change to another, for a large value that was copied on its way, as pydantic copies."""
    if type(after) not in (list, dict) or type(before) is not type(after) or len(after) <= WORTH_A_CHANGE:
        return None
    if type(after) is list:
        middle = min(len(before), len(after)) // 2
        related = before[:1] == after[:1] or before[middle : middle + 1] == after[middle : middle + 1]
    else:
        related = TAG not in before and TAG not in after and next(iter(after)) in before
    return _by_equality(before, after) if related else None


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


def _mostly(replaced: int, value: Any) -> bool:
    """So many new objects may be copies of the old ones, which only their content can tell."""
    return replaced > WORTH_A_CHANGE and 2 * replaced > len(value)


def _same(left: Any, right: Any) -> bool:
    try:
        return type(left) is type(right) and bool(left == right)
    except Exception:
        return False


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
        fields.append({name: field for name, field in new.items() if old.get(name, ABSENT) != field})
    return Amend(fields)


def _by_equality(before: Value, after: Value) -> Change | None:
    if type(before) is list and type(after) is list:
        pieces: list[Kept | New] = []
        for index, item in enumerate(after):
            last = pieces[-1] if pieces else None
            if index < len(before) and _same(before[index], item):
                if isinstance(last, Kept):
                    last.stop += 1
                else:
                    pieces.append(Kept(index, index + 1))
            elif isinstance(last, New):
                last.items.append(item)
            else:
                pieces.append(New([item]))
        return Pieces(pieces)
    if type(before) is dict and type(after) is dict and TAG not in before and TAG not in after:
        entries = {key: item for key, item in after.items() if not _same(before.get(key, ABSENT), item)}
        return Patch(entries, list(before.keys() - after.keys()))
    return None
