"""The shape of a snapshot: a value as plain JSON, with a `$` key on whatever JSON cannot say.

An object is its fields beside `{"$": "ClassName"}`. The other tags start with `!`, which no class name does.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

Value: TypeAlias = Any
Path: TypeAlias = tuple[str | int, ...]

TAG = "$"
SET = "!set"  # items
PAIRS = "!pairs"  # items: a mapping whose keys JSON cannot hold
TEXT = "!text"  # a type and a text: a value known by how it is written, such as a date or NaN
OPAQUE = "!opaque"  # only a type: a value that cannot be looked into without disturbing it
CUT = "!cut"  # why, and perhaps `start`: what fitted within the limits

MASK = "[masked]"


def tag_of(value: Value) -> str | None:
    return value.get(TAG) if type(value) is dict else None


def is_message(value: Value) -> bool:
    return type(value) is dict and "content" in value and ("role" in value or (TAG in value and "type" in value))


def walk(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Yield the value and everything inside it, each with its path."""
    yield path, value
    if type(value) is dict:
        for key, item in value.items():
            if key != TAG:
                yield from walk(item, (*path, key))
    elif type(value) is list:
        for index, item in enumerate(value):
            yield from walk(item, (*path, index))


def is_partial(value: Value) -> bool:
    """Whether some of the real value is missing from this snapshot, which so cannot stand in for it."""
    return any(tag_of(part) in (CUT, OPAQUE) or (type(part) is str and MASK in part) for _, part in walk(value))


def untagged(value: Value) -> Value:
    """The snapshot as a person would type it: objects as their fields, sets as lists."""
    if type(value) is list:
        return [untagged(item) for item in value]
    if type(value) is not dict:
        return value
    tag = value.get(TAG)
    if tag == SET:
        return untagged(value["items"])
    if tag == TEXT:
        return value["text"]
    if tag in (CUT, OPAQUE, PAIRS):
        return value
    return {key: untagged(item) for key, item in value.items() if key != TAG}


def format_path(path: Path) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
