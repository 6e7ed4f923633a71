"""Times, counts, names and values as short text, the same in findings, reports and on screen."""

import json
import re
from collections.abc import Iterable, Iterator

from msgspec import UNSET

from stepscope.events.values import CUT, OPAQUE, PAIRS, SET, TAG, TEXT, Value, is_message
from stepscope.model import Step

# Control characters, and those that reorder or break the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPEAKERS = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


def printable(text: str) -> str:
    """One line of text that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> list[str]:
    return [printable(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n")]


def duration(microseconds: float) -> str:
    if microseconds < 995:
        return f"{microseconds:.0f} µs"
    if microseconds < 9_950:
        return f"{microseconds / 1000:.1f} ms"
    if microseconds < 999_500:
        return f"{microseconds / 1000:.0f} ms"
    if microseconds < 99_950_000:
        return f"{microseconds / 1e6:.{2 if microseconds < 9_995_000 else 1}f} s"
    return f"{microseconds / 6e7:.1f} min"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def names(items: Iterable[str], most: int = 4) -> str:
    """ "`a`, `b` and `c`", each once."""
    quoted = [f"`{name}`" for name in dict.fromkeys(items)]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def step_name(step: Step) -> str:
    return f"step {step.number}" + (f" of {' › '.join(step.call.path)}" if step.call.path else "")


def speaker(message: Value) -> str:
    role = str(message.get("role") or message.get("type"))
    role = _SPEAKERS.get(role, role)
    return f"{role} {message['name']}" if message.get("name") else role


def message_text(message: Value) -> str:
    """What a message says, with its tool calls."""
    content = message["content"]
    blocks = content if type(content) is list else [content]
    said = [_block_text(block) for block in blocks]
    calls = message.get("tool_calls")
    for call in calls if type(calls) is list else ():
        if type(call) is dict:
            said.append(f"→ {call.get('name')}({preview(call.get('args'), 400).removeprefix('{').removesuffix('}')})")
    return "\n".join(filter(None, said))


def _block_text(block: Value) -> str:
    if type(block) is dict and type(block.get("text")) is str:
        return str(block["text"])
    if type(block) is dict and block.get("type") in ("tool_use", "tool_call"):
        return ""  # repeated in `tool_calls`
    return block if type(block) is str else "" if block is None else preview(block, 200)


def preview(value: Value, width: int = 60) -> str:
    """The start of a value on one line. Its cost follows the width, not the size of the value."""
    text = ""
    for piece in _pieces(value, width):
        text += piece
        if len(text) > width:
            return printable(text[: width - 1]) + "…"
    return printable(text)


def _pieces(value: Value, width: int) -> Iterator[str]:
    if value is UNSET:
        yield "no value"
    elif type(value) is list:
        yield from _joined("[", (_pieces(item, width) for item in value), "]")
    elif type(value) is not dict:
        yield json.dumps(value[:width] if type(value) is str else value, ensure_ascii=False)
    elif is_message(value):
        yield f"{speaker(value)}: {message_text(value)[:width].replace(chr(10), ' ')}"
    else:
        yield from _mapping_pieces(value, width)


def _mapping_pieces(value: dict[str, Value], width: int) -> Iterator[str]:
    tag = value.get(TAG)
    if tag == TEXT:
        yield f"{value.get('type')}({value.get('text')})"
    elif tag == OPAQUE:
        yield f"<{value.get('type')}>"
    elif tag == CUT:
        yield f"[cut: {value.get('why')}]" + (f" {value['start'][:width]}" if "start" in value else "")
    elif tag == SET:
        yield from _joined("{", (_pieces(item, width) for item in value["items"]), "}")
    elif tag == PAIRS:
        yield from _joined("{", (_entry(preview(key, width), ": ", item, width) for key, item in value["items"]), "}")
    elif tag:
        yield from _joined(f"{tag}(", (_entry(key, "=", item, width) for key, item in value.items() if key != TAG), ")")
    else:
        yield from _joined("{", (_entry(key, ": ", item, width) for key, item in value.items()), "}")


def _entry(key: str, separator: str, item: Value, width: int) -> Iterator[str]:
    yield key[:width] + separator
    yield from _pieces(item, width)


def _joined(opening: str, items: Iterable[Iterator[str]], closing: str) -> Iterator[str]:
    yield opening
    for index, item in enumerate(items):
        if index:
            yield ", "
        yield from item
    yield closing
