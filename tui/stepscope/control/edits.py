"""Turn what a user typed into an input, an answer, or edits to a state."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from stepscope.events.commands import Edit
from stepscope.events.topology import START, GraphInfo
from stepscope.events.values import Path, Value, format_path, is_partial, untagged

MAX_EDITABLE = 100_000  # characters of one key's JSON


class TypingError(Exception):
    """What was typed cannot be used; the message says why."""


def as_text(value: Value) -> str:
    return json.dumps(untagged(value), indent=2, ensure_ascii=False)


def is_chat(graph: GraphInfo) -> bool:
    return "messages" in graph.keys


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise TypingError(f"Not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}.") from None


def parse_input(text: str, graph: GraphInfo) -> Any:
    if is_chat(graph) and not text.lstrip().startswith("{"):
        if not text.strip():
            raise TypingError("Type a message, or a JSON object.")
        value: Any = {"messages": [{"role": "user", "content": text}]}
    else:
        value = parse_json(text)
    if is_partial(value):
        raise TypingError("Part of this input is masked or cut. Type the real value in its place.")
    if START in graph.nodes and "__root__" not in graph.keys and value is not None:
        if not isinstance(value, dict):
            raise TypingError('This graph\'s input is a JSON object, like {"key": "value"}.')
        _check_keys(value, graph)
    return value


def parse_answer(text: str) -> Any:
    """JSON if it is JSON, and otherwise the text itself."""
    try:
        return parse_json(text)
    except TypingError:
        if text.lstrip().startswith(("{", "[")):
            raise
        return text


def editable(state: dict[str, Value]) -> dict[str, Value]:
    plain = {key: untagged(value) for key, value in state.items()}
    return {key: value for key, value in plain.items() if len(json.dumps(value)) <= MAX_EDITABLE}


def edits_from(shown: dict[str, Value], text: str, graph: GraphInfo) -> list[Edit]:
    """Only what the user changed is sent, so whatever the snapshot masks or cuts stays as it really is."""
    edited = parse_json(text)
    if not isinstance(edited, dict):
        raise TypingError("The state is a JSON object.")
    _check_keys(edited, graph)
    if missing := shown.keys() - edited.keys():
        raise TypingError(f"`{min(missing)}` cannot be removed from the state; give it an empty value.")
    edits = list(_differences(shown, edited, ()))
    for edit in edits:
        if is_partial(edit.value):
            raise TypingError(
                f"{format_path(tuple(edit.path))} holds a masked or cut value. Replace it whole, or leave it."
            )
    return edits


def _check_keys(value: dict[str, Any], graph: GraphInfo) -> None:
    for key in value:
        if key not in graph.keys:
            near = difflib.get_close_matches(key, graph.keys, 1)
            raise TypingError(f"The state has no key `{key}`." + (f" Did you mean `{near[0]}`?" if near else ""))


def _differences(old: Value, new: Value, path: Path) -> Iterator[Edit]:
    if json.dumps(old) == json.dumps(new):
        return
    if type(old) is dict and type(new) is dict and "$" not in old:
        yield from (Edit([*path, key]) for key in old if key not in new)
        for key, item in new.items():
            yield from _differences(old[key], item, (*path, key)) if key in old else [Edit([*path, key], item)]
    elif type(old) is list and type(new) is list and (changes := _list_changes(old, new, path)) is not None:
        yield from changes
    else:
        yield Edit(list(path), new)


def _list_changes(old: list[Value], new: list[Value], path: Path) -> list[Edit] | None:
    """None if an item was put between others, which only replacing the whole list can say."""
    matcher = difflib.SequenceMatcher(None, [*map(json.dumps, old)], [*map(json.dumps, new)], autojunk=False)
    edits: list[Edit] = []
    # From the end, so that a removal does not move what is still to be edited.
    for _, start, stop, new_start, new_stop in reversed(matcher.get_opcodes()):
        paired = min(stop - start, new_stop - new_start)
        added = new[new_start + paired : new_stop]
        if added and stop < len(old):
            return None
        edits += [Edit([*path, stop + offset], item) for offset, item in enumerate(added)]
        edits += [Edit([*path, index]) for index in reversed(range(start + paired, stop))]
        for offset in range(paired):
            edits += _differences(old[start + offset], new[new_start + offset], (*path, start + offset))
    return edits
