"""A form for a graph's input, drawn from its schema."""

from collections.abc import Callable
from functools import partial
from typing import Any, NotRequired, Required, get_args, get_origin

from pydantic import TypeAdapter

_BLANKS = {"string": "", "integer": 0, "number": 0.0, "boolean": False, "null": None}
_MAX_DEPTH = 4


def input_form(graph: Any) -> Any:
    form = _form(graph.get_input_jsonschema)
    builder = getattr(graph, "builder", None)
    if form is not None or builder is None:
        return form
    # One key's type may have no JSON schema, and before Python 3.12 neither has a `typing.TypedDict`.
    keys = [key for key in builder.schemas[builder.input_schema] if key in builder.channels]
    return {key: _form(partial(_schema_of, builder.channels[key].ValueType)) for key in keys}


def _schema_of(kind: Any) -> dict[str, Any]:
    while get_origin(kind) in (Required, NotRequired):
        kind = get_args(kind)[0]
    return TypeAdapter(kind).json_schema()


def _form(schema_of: Callable[[], dict[str, Any]]) -> Any:
    try:
        schema = schema_of()
    except Exception:
        return None
    return _blank(schema, schema.get("$defs", {}), 0)


def _blank(schema: dict[str, Any], definitions: dict[str, Any], depth: int) -> Any:
    if schema.get("default") is not None:
        return schema["default"]
    if depth > _MAX_DEPTH:
        return None
    if "$ref" in schema:
        return _blank(definitions.get(schema["$ref"].rpartition("/")[2], {}), definitions, depth + 1)
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return _blank(schema["anyOf"][0], definitions, depth + 1)
    kind = str(schema.get("type"))
    if kind == "object":
        return {name: _blank(field, definitions, depth + 1) for name, field in schema.get("properties", {}).items()}
    return [] if kind == "array" else _BLANKS.get(kind)
