"""Copy a live value into plain JSON without disturbing it.

No iterator is advanced and no `repr` of the user's is called: either can change the run or never return.
"""

import dataclasses
import datetime
import decimal
import enum
import fractions
import math
import pathlib
import types
import uuid
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from stepscope.events.masking import SECRETS, is_secret, secrecy
from stepscope.events.values import CUT, MASK, OPAQUE, PAIRS, SET, TAG, TEXT, Value

MAX_TEXT = 16_000_000  # characters in one string
MAX_ALL_TEXT = 128_000_000  # in the long strings of one value together; a list may hold one many times
MAX_PARTS = 1_000_000  # items, at every depth together, in one value
SEARCHED_PARTS = 1_000  # of a value that is only searched for secrets
MAX_DEPTH = 64
MAX_BINARY = 1_000  # bytes, or numbers of an array
MAX_OBJECT_DEPTH = 3  # objects with no declared fields are often clients, which lead on to half the process
MAX_INTEGER = 10**1000

_SHORT_TEXT = 1_000
_KNOWN_BY_TEXT = (
    *(datetime.datetime, datetime.date, datetime.time, datetime.timedelta),
    *(decimal.Decimal, fractions.Fraction, complex, range, uuid.UUID, pathlib.PurePath),
)
_CODE = (type, types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.ModuleType)


class Snapshotter:
    """Takes snapshots within one shared limit on size, and notes what they cost."""

    __slots__ = ("_objects", "_path", "_text", "parts", "plain")

    def __init__(self) -> None:
        self.parts = 0
        self.plain = True  # the snapshots compare equal to the live values
        self._path: list[int] = []
        self._objects = self._text = 0

    def take(self, value: Any) -> Value:
        kind: Any = type(value)
        if kind is str:
            if len(value) <= _SHORT_TEXT:
                return value
            if (text := self._text + len(value)) > MAX_TEXT:
                return _string(self, value)
            self._text = text
            return value
        if kind is int:
            if -MAX_INTEGER < value < MAX_INTEGER:
                return value
        elif value is None or kind is bool or (kind is float and math.isfinite(value)):
            return value
        path = self._path
        if id(value) in path:
            return self._cut("refers to itself")
        if len(path) >= MAX_DEPTH:
            return self._cut(f"nested deeper than {MAX_DEPTH}")
        path.append(id(value))
        try:
            if kind is list:
                return self._items(value)
            if kind is dict:
                return self._mapping(value)
            self.plain = False
            return _reader_for(kind)(self, value)
        except Exception:
            self.plain = False
            return _opaque(self, value)
        finally:
            path.pop()

    def take_named(self, name: str, value: Any) -> Value:
        if is_secret(name, value):
            SECRETS.learn(name, value)
            self.take(value)  # finds the secrets inside it
            self.plain = False
            return MASK
        return self.take(value)

    def _cut(self, why: str, **kept: Value) -> Value:
        self.plain = False
        return {TAG: CUT, "why": why, **kept}

    def _items(self, items: list[Any]) -> Value:
        room = MAX_PARTS - self.parts
        take = self.take
        self.parts += len(items)
        if len(items) <= room:
            return [*map(take, items[:])]
        self.parts -= len(items) - max(room, 0)
        return [*map(take, items[: max(room, 0)]), self._cut(f"{len(items):,} items in all")]

    def _mapping(self, mapping: dict[Any, Any]) -> Value:
        copy = mapping.copy()  # atomic, so another thread may be changing the original
        if len(copy) > MAX_PARTS - self.parts or TAG in copy:
            return self._pairs(copy)
        for key in copy:
            if type(key) is not str:
                return self._pairs(copy)
        self.parts += len(copy)
        for key, item in copy.items():
            copy[key] = self.take(item) if secrecy(key) == "none" else self.take_named(key, item)
        return copy

    def _pairs(self, mapping: dict[Any, Any]) -> Value:
        self.plain = False
        room = max(MAX_PARTS - self.parts, 0)
        self.parts += min(len(mapping), room)
        pairs: list[Value] = [
            [self.take(key), self.take_named(key, item) if isinstance(key, str) else self.take(item)]
            for key, item in islice(mapping.items(), room)
        ]
        if len(mapping) > room:
            pairs.append([self._cut(f"{len(mapping):,} keys in all"), None])
        return {TAG: PAIRS, "items": pairs}

    def _record(self, value: object, fields: dict[str, Any]) -> Value:
        return {TAG: type(value).__name__, **self._mapping(fields)}


def snapshot(value: Any) -> Value:
    return Snapshotter().take(value)


def learn_secrets(value: Any) -> None:
    """Look through a value that is not recorded, so that its secrets are masked if a node prints or writes them."""
    taker = Snapshotter()
    taker.parts = MAX_PARTS - SEARCHED_PARTS
    taker.take(value)


def _text(value: object, text: str) -> Value:
    return {TAG: TEXT, "type": type(value).__name__, "text": text}


def _opaque(_: Snapshotter, value: Any) -> Value:
    return {TAG: OPAQUE, "type": type(value).__name__}


def _string(taker: Snapshotter, value: str) -> Value:
    text = str.__str__(value)
    room = min(MAX_TEXT, max(MAX_ALL_TEXT - taker._text, _SHORT_TEXT))
    taker._text += min(len(text), room)
    if len(text) <= room:
        return text
    # Masked before it is cut, or the cut could leave the first half of a secret.
    return taker._cut(f"{len(text):,} characters in all", start=SECRETS.mask(text[: room + 10_000])[:room])


def _integer(taker: Snapshotter, value: int) -> Value:
    number = int.__int__(value)
    return number if abs(number) < MAX_INTEGER else taker._cut(f"an integer of {number.bit_length():,} bits")


def _real(_: Snapshotter, value: float) -> Value:
    number = float.__float__(value)
    return number if math.isfinite(number) else _text(number, repr(number))


def _binary(taker: Snapshotter, value: bytes) -> Value:
    if len(value) <= MAX_BINARY:
        return _text(value, repr(bytes(value)))
    return taker._cut(
        f"{len(value):,} bytes in all", start=SECRETS.mask(repr(bytes(value[: 2 * MAX_BINARY])))[:MAX_BINARY]
    )


def _set(taker: Snapshotter, value: set[Any]) -> Value:
    # Sorted, because a set's order differs between processes and would make equal states look different.
    return {TAG: SET, "items": sorted(taker._items(list(value)), key=repr)}


def _array(taker: Snapshotter, value: Any) -> Value:
    if value.shape == ():
        return taker.take(value.item())
    items = taker.take(value.flat[:MAX_BINARY].tolist())
    if value.size > MAX_BINARY:
        items.append(taker._cut(f"{value.size:,} numbers in all"))
    return {TAG: "ndarray", "shape": list(value.shape), "dtype": str(value.dtype), "items": items}


def _secret(_: Snapshotter, value: Any) -> Value:
    SECRETS.learn("secret", value.get_secret_value())
    return MASK


def _message(taker: Snapshotter, value: Any) -> Value:
    fields = {TAG: type(value).__name__}
    for name, item in value.__dict__.copy().items():
        # Most of a message's fields are empty, and would double the size of a conversation.
        if item or name == "content":
            fields[name] = item if type(item) is str and len(item) <= _SHORT_TEXT else taker.take(item)
    taker.parts += len(fields)
    return fields


def _model(taker: Snapshotter, value: Any) -> Value:
    return taker._record(value, {**value.__dict__, **(value.__pydantic_extra__ or {})})


def _named(names: Iterable[str]) -> "Reader":
    return lambda taker, value: taker._record(value, {name: getattr(value, name, None) for name in names})


@lru_cache(maxsize=1024)
def _slots_of(kind: type) -> list[tuple[str, Any]]:
    members = (member for base in kind.__mro__ if "__slots__" in vars(base) for member in vars(base).items())
    return [(name, slot) for name, slot in members if type(slot) is types.MemberDescriptorType]


def _object(taker: Snapshotter, value: Any) -> Value:
    fields = dict(vars(value)) if type(value).__dictoffset__ else {}
    for name, slot in _slots_of(type(value)):  # type: ignore[arg-type]
        with suppress(AttributeError):
            fields[name] = slot.__get__(value)
    fields = {name: item for name, item in fields.items() if not name.startswith("_")}
    if not fields or taker._objects >= MAX_OBJECT_DEPTH:
        return _opaque(taker, value)
    taker._objects += 1
    try:
        return taker._record(value, fields)
    finally:
        taker._objects -= 1


Reader = Callable[[Snapshotter, Any], Value]

_READERS: list[tuple[type | tuple[type, ...], Reader]] = [
    (str, _string),
    (int, _integer),
    (float, _real),
    (enum.Enum, lambda _, value: _text(value, str(value._name_))),
    ((bytes, bytearray), _binary),
    (dict, lambda taker, value: taker._mapping(dict(dict.items(value)))),
    (list, lambda taker, value: taker._items(list.copy(value))),
    (tuple, lambda taker, value: taker._items(list(tuple.__iter__(value)))),
    (deque, lambda taker, value: taker._items(list(deque.__iter__(value)))),
    ((set, frozenset), _set),
    ((types.MappingProxyType, ChainMap), lambda taker, value: taker._mapping(dict(value))),
    ((UserDict, UserList), lambda taker, value: taker.take(value.data)),
    (BaseException, lambda taker, value: taker._record(value, {"args": value.args})),
    (_CODE, lambda _, value: {TAG: OPAQUE, "type": f"{type(value).__name__} {value.__name__}"}),
]
# By name, so that this module imports none of these libraries.
_READERS_BY_ANCESTOR: dict[tuple[str, str], Reader] = {
    ("langchain_core", "BaseMessage"): _message,
    ("langchain_core", "Runnable"): _opaque,
    ("langgraph", "Send"): _named(("node", "arg")),
    ("pydantic", "BaseModel"): _model,
    ("pydantic", "_SecretBase"): _secret,
    ("pydantic", "_BaseUrl"): lambda _, value: _text(value, str(value._url)),
    ("numpy", "ndarray"): _array,
    ("numpy", "generic"): _array,
}


@lru_cache(maxsize=1024)
def _reader_for(kind: Any) -> Reader:
    ancestors = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    for ancestor, reader in _READERS_BY_ANCESTOR.items():
        if ancestor in ancestors:
            return reader
    if dataclasses.is_dataclass(kind):
        return _named([field.name for field in dataclasses.fields(kind)])
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return _named(kind._fields)
    for base in _KNOWN_BY_TEXT:
        if issubclass(kind, base):
            as_text: Callable[[Any], str] = base.__str__
            return lambda _, value: _text(value, as_text(value))
    return next((reader for bases, reader in _READERS if issubclass(kind, bases)), _object)
