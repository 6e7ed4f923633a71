"""A form for a graph's input, drawn from its schema."""

from typing import Any

_BLANKS = {"string": "", "integer": 0, "number": 0.0, "boolean": False, "null": None}
_MAX_DEPTH = 4


def input_form(graph: Any) -> Any:
    try:
        schema = graph.get_input_jsonschema()
    except Exception:  # a state may hold types that have no JSON schema
        return dict.fromkeys(getattr(getattr(graph, "builder", None), "channels", ()))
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
