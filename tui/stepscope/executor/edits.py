"""Apply a user's edits to real values, and check the result against the state's schema."""

import copy
import dataclasses
from collections import deque
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.graph.message import add_messages
from msgspec import UNSET
from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from stepscope.events.commands import Edit
from stepscope.events.values import Path, format_path
from stepscope.probe.describe import name_of

_LENIENT = ConfigDict(arbitrary_types_allowed=True, extra="allow")


class EditError(Exception):
    pass


def edited_values(graph: Any, state: dict[str, Any], edits: list[Edit]) -> dict[str, Any]:
    """The new value of each edited key. What was not edited stays the real object."""
    values: dict[str, Any] = {}
    for edit in edits:
        key = str(edit.path[0]) if edit.path else ""
        if key not in graph.stream_channels_list:
            raise EditError(f"The state has no key `{key}`.")
        if type(graph.channels[key]).__name__ == "UntrackedValue":
            raise EditError(f"`{key}` is an UntrackedValue, which no checkpoint holds.")
        if len(edit.path) == 1 and edit.value is UNSET:
            raise EditError(f"`{key}` cannot be removed from the state; give it an empty value.")
        try:
            values[key] = _patched(values.get(key, state.get(key)), edit.path[1:], edit.value)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise EditError(f"Cannot set {format_path(tuple(edit.path))}: {why}.") from None
    values = {key: _validated(graph.channels[key], key, value, state.get(key)) for key, value in values.items()}
    _check_whole(getattr(getattr(graph, "builder", None), "state_schema", None), state, values)
    return values


def _patched(value: Any, path: list[Any], new: Any) -> Any:
    if not path:
        return type(value)(new) if type(value) in (set, frozenset, tuple) and type(new) is list else new
    head, rest = path[0], path[1:]
    if isinstance(value, BaseModel):
        fields = dict(value)
        if head not in fields and value.model_config.get("extra") != "allow":
            raise LookupError(f"{type(value).__name__} has no field `{head}`")
        return type(value).model_validate(_patched(fields, path, new), by_name=True)
    is_named_tuple = isinstance(value, tuple) and hasattr(value, "_fields")
    if is_named_tuple or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        if new is UNSET and not rest:
            raise ValueError("a field cannot be removed")
        change = {head: _patched(getattr(value, head), rest, new)}
        return value._replace(**change) if is_named_tuple else dataclasses.replace(value, **change)
    if type(value) is tuple:
        return tuple(_patched(list(value), path, new))
    if not isinstance(value, dict | list | deque):
        raise TypeError(f"the inside of a {type(value).__name__} cannot be edited")
    container = copy.copy(value)
    if new is UNSET and not rest:
        del container[head]
    elif isinstance(container, dict):
        container[head] = _patched(container.get(head), rest, new)
    elif head == len(container) and not rest:
        container.append(new)
    else:
        container[head] = _patched(container[head], rest, new)
    return container


def _holds_messages(channel: Any, before: Any) -> bool:
    return (
        name_of(getattr(channel, "operator", None)) == "add_messages"
        or type(channel).__name__ == "TranscriptChannel"
        or (isinstance(before, list) and bool(before) and all(isinstance(item, BaseMessage) for item in before))
    )


def _validated(channel: Any, key: str, value: Any, before: Any) -> Any:
    if _holds_messages(channel, before):
        try:
            return add_messages([], value)
        except (ValueError, NotImplementedError) as error:
            raise EditError(f"{key}: {str(error).splitlines()[0]}") from None
    kind = channel.ValueType
    while str(getattr(kind, "__origin__", "")).endswith("Required"):
        kind = kind.__args__[0]
    try:
        adapter: Any = TypeAdapter(tuple[kind], config=_LENIENT)  # type: ignore[valid-type]
        return adapter.validate_python((value,))[0]
    except PydanticUserError:  # the annotation is not one that can be checked
        return value
    except ValidationError:
        # The engine does not enforce a TypedDict, so the value may have broken its annotation before the edit.
        _refuse_new(_problems(adapter, (value,)), _problems(adapter, (before,)), (key,))
        return value


def _check_whole(schema: Any, state: dict[str, Any], values: dict[str, Any]) -> None:
    """A pydantic state's constraints and validators are on the model, not on its keys."""
    if values and isinstance(schema, type) and issubclass(schema, BaseModel):
        adapter = TypeAdapter(schema)
        before = {key: value for key, value in state.items() if key in schema.model_fields}
        after = before | {key: value for key, value in values.items() if key in schema.model_fields}
        _refuse_new(_problems(adapter, after), _problems(adapter, before), ())


def _problems(adapter: Any, value: Any) -> list[tuple[Path, str, int]]:
    try:
        adapter.validate_python(value)
    except ValidationError as error:
        return [
            (each["loc"], each["msg"], 0 if each["type"] == "missing" else id(each["input"])) for each in error.errors()
        ]
    return []


def _refuse_new(problems: list[tuple[Path, str, int]], earlier: list[tuple[Path, str, int]], key: Path) -> None:
    for place, message, _ in (problem for problem in problems if problem not in earlier):
        raise EditError(f"{format_path((*key, *place[len(key) :])) or 'The state'}: {message}.")
