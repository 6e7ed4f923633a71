"""Apply a user's edits to the real state at a checkpoint."""

import copy
import dataclasses
from typing import Any

from langgraph.channels.binop import BinaryOperatorAggregate
from langgraph.types import Overwrite
from msgspec import UNSET
from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from stepscope.events.commands import Edit
from stepscope.events.values import format_path


class EditError(Exception):
    pass


def edited_values(graph: Any, state: Any, edits: list[Edit]) -> dict[str, Any]:
    """The update that sets each edited key, past its reducer. What was not edited stays the real object."""
    values: dict[str, Any] = {}
    for edit in edits:
        key = str(edit.path[0])
        if key not in graph.channels:
            raise EditError(f"The state has no key `{key}`.")
        if len(edit.path) == 1 and edit.value is UNSET:
            raise EditError(f"`{key}` cannot be removed from the state; give it an empty value.")
        try:
            values[key] = _patched(values.get(key, state.get(key)), edit.path[1:], edit.value)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise EditError(f"Cannot set {format_path(tuple(edit.path))}: {error}") from None
    return {key: _as_update(graph.channels[key], _validated(graph, key, value)) for key, value in values.items()}


def _patched(value: Any, path: list[Any], new: Any) -> Any:
    if not path:
        return type(value)(new) if type(value) in (set, frozenset, tuple) and type(new) is list else new
    head, rest = path[0], path[1:]
    if isinstance(value, BaseModel):
        fields = {**dict(value), head: _patched(getattr(value, head, None), rest, new)}
        return type(value).model_validate(
            {name: item for name, item in fields.items() if item is not UNSET}, by_name=True
        )
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        if new is UNSET and not rest:
            raise ValueError("a field cannot be removed")
        return dataclasses.replace(value, **{head: _patched(getattr(value, head), rest, new)})
    if isinstance(value, tuple) and type(value) is tuple:
        return tuple(_patched(list(value), path, new))
    if not isinstance(value, dict | list):
        raise TypeError(f"the inside of a {type(value).__name__} cannot be edited")
    container = copy.copy(value)
    if new is UNSET and not rest:
        del container[head]
    elif isinstance(container, list) and head == len(container):
        container.append(new)
    else:
        container[head] = _patched(container.get(head) if isinstance(container, dict) else container[head], rest, new)
    return container


def _validated(graph: Any, key: str, value: Any) -> Any:
    channel = graph.channels[key]
    kind = channel.ValueType
    while str(getattr(kind, "__origin__", "")).endswith("Required"):
        kind = kind.__args__[0]
    if key == "messages" and isinstance(value, list):
        from langgraph.graph.message import add_messages

        try:
            return add_messages([], value)
        except (ValueError, NotImplementedError) as error:
            raise EditError(f"messages: {str(error).splitlines()[0]}") from None
    try:
        adapter: Any = TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
        checked = adapter.validate_python((value,))[0]
    except ValidationError as error:
        problem = error.errors()[0]
        raise EditError(f"{format_path((key, *problem['loc'][1:]))}: {problem['msg']}.") from None
    except PydanticUserError:  # the annotation is not one that can be checked
        return value
    # Validation drops the keys that a TypedDict does not declare.
    return value if type(value) is dict and type(checked) is dict else checked


def _as_update(channel: Any, value: Any) -> Any:
    folds = isinstance(channel, BinaryOperatorAggregate) or type(channel).__name__ in (
        "DeltaChannel",
        "TranscriptChannel",
    )
    if type(channel).__name__ == "Topic":
        raise EditError(f"`{channel.key}` is a Topic, which can only be added to.")
    return Overwrite(value) if folds else value
