"""What an edit in place changed, and whether a write accounts for it."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import UNSET

from stepscope.events.changes import as_items
from stepscope.events.values import SET, Path, Value, is_message, tag_of


class Edit(NamedTuple):
    path: Path
    value: Value  # UNSET if it was removed
    added: bool = False  # an item added to the list or set at `path`


def edits_between(before: Value, after: Value, path: Path = ()) -> Iterator[Edit]:
    if before == after:
        return
    if tag_of(before) == tag_of(after) == SET:
        yield from (Edit(path, item, True) for item in after["items"] if item not in before["items"])
        if any(item not in after["items"] for item in before["items"]):
            yield Edit(path, UNSET)
    elif type(before) is dict and type(after) is dict:
        for key in dict.fromkeys([*before, *after]):
            # `add_messages` gives a message its id in place, wherever else that message is held.
            if not (key == "id" and is_message(after) and not before.get(key)):
                yield from edits_between(before.get(key, UNSET), after.get(key, UNSET), (*path, key))
    elif type(before) is list and type(after) is list and len(after) >= len(before):
        for index, (old, new) in enumerate(zip(before, after, strict=False)):
            yield from edits_between(old, new, (*path, index))
        yield from (Edit(path, item, True) for item in after[len(before) :])
    else:
        yield Edit(path, UNSET if type(before) is list and type(after) is list else after)


def part_at(value: Value, path: Path) -> Value:
    for part in path:
        try:
            value = value[part]
        except (LookupError, TypeError):
            return UNSET
    return value


def members(value: Value) -> list[Value]:
    """A collection's items, with messages stripped of the ids that a merge may have given them."""
    items = value["items"] if tag_of(value) == SET else as_items(value)
    return [{**item, "id": None} if is_message(item) else item for item in items]


def carries(written: Value, edit: Edit) -> bool:
    """Whether the write holds what the edit put into the state. An item may be at any place in its list."""
    if not edit.path:
        return members([edit.value])[0] in members(written) if edit.added else bool(written == edit.value)
    part, rest = edit.path[0], edit._replace(path=edit.path[1:])
    if isinstance(part, int):
        return any(carries(item, rest) for item in as_items(written))
    return type(written) is dict and carries(written.get(part, UNSET), rest)


def made_again(edit: Edit, before: Value, after: Value) -> bool:
    """Whether a merge from `before`, which has the edit, to `after` made it a second time."""
    old, new = part_at(before, edit.path), part_at(after, edit.path)
    if edit.added:
        item = members([edit.value])[0]
        return members(new).count(item) > members(old).count(item) > 0
    return type(old) in (int, float) and old == edit.value and new != old
