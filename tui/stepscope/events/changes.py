"""How a key's value differs from the one before, so that a trace need not repeat a growing state."""

from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct

from stepscope.events.values import Value


class _Change(Struct, array_like=True, gc=False):
    pass


class Put(_Change, tag="put"):
    value: Any


class Kept(_Change, tag="kept"):
    start: int
    stop: int


class New(_Change, tag="new"):
    items: list[Any]


class Pieces(_Change, tag="pieces"):
    """A list made of stretches of the old one and of new items."""

    pieces: list[Kept | New]


class Amend(_Change, tag="amend"):
    """The write's items were appended, each with these fields set on it, as `add_messages` sets ids."""

    fields: list[dict[str, Any]]


class Patch(_Change, tag="patch"):
    entries: dict[str, Any]
    removed: list[str]


class Extend(_Change, tag="extend"):
    text: str


# "write": the value is the write. "append": its items were added. "update": its entries were set.
Change: TypeAlias = Literal["same", "unset", "write", "append", "update"] | Put | Pieces | Amend | Patch | Extend


def as_items(written: Value) -> list[Value]:
    return written if type(written) is list else [written]


def stands_alone(change: Change) -> bool:
    """Whether the change gives the whole value, whatever came before."""
    return change == "write" or change == "unset" or type(change) is Put


def cites_write(change: Change) -> bool:
    return change in ("write", "append", "update") or type(change) is Amend


def owned(value: Value) -> Value:
    """A copy that `apply` may change."""
    return value.copy() if type(value) in (list, dict) else value


def apply(change: Change, before: Value, written: Value = None) -> Value:
    """The value after the change. To keep a long replay linear, `before` is changed in place where that is cheaper."""
    match change:
        case "append":
            before += as_items(written)
        case "write":
            return owned(written)
        case "update":
            before.update(written)
        case "unset":
            return UNSET
        case Put(value):
            return owned(value)
        case Amend(fields):
            before += [{**item, **extra} for item, extra in zip(as_items(written), fields, strict=True)]
        case Pieces([Kept(0, stop), New(items)]) if stop == len(before):
            before += items
        case Pieces(pieces):
            after: list[Value] = []
            for piece in pieces:
                after += piece.items if isinstance(piece, New) else before[piece.start : piece.stop]
            return after
        case Patch(entries, removed):
            before.update(entries)
            for key in removed:
                before.pop(key, None)
        case Extend(text):
            return before + text
    return before
