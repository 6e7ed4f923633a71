"""A value as outline items. Messages read as a conversation."""

from collections.abc import Hashable, Iterator

from stepscope.analysis.wording import count, message_text, preview, speaker
from stepscope.events.values import CUT, OPAQUE, PAIRS, SET, TAG, TEXT, Value, is_message, tag_of
from stepscope.ui.line import Line
from stepscope.ui.outline import Item, paged

SHORT_TEXT = 50
TEXT_PART = 2000
_SPEAKER_STYLES = {"user": "accent", "assistant": "good", "tool": "hop"}


def value_item(label: Line, value: Value, name: Hashable, *, open: bool = False, note: Line | None = None) -> Item:
    def draw(width: int) -> Line:
        line, ending = Line().extend(label), Line()
        if type(value) is list and len(value) > 3:
            ending.add(f"  {count(len(value), 'item')}", "muted")
        if note:
            ending.add("  ").extend(note)
        room = max(width - line.width - ending.width, 16)
        if is_message(value):
            who = speaker(value)
            line.add(f"{who}  ", f"bold {_SPEAKER_STYLES.get(who.partition(' ')[0], 'muted')}")
            line.extend(Line(message_text(value)[:room].replace("\n", "  ")).cut(room - len(who) - 2))
        else:
            line.extend(Line(preview(value, room), "warning" if tag_of(value) == CUT else "").cut(room))
        return line.extend(ending)

    children = (lambda: parts_of(value)) if has_parts(value) else None
    return Item(draw, name=name, children=children, open=open, value=value)


def named_value(name: str, value: Value, *, open: bool = False, note: Line | None = None, width: int = 0) -> Item:
    label = Line(name, "merge").pad_to(width).add("  ")
    return value_item(label, value, name, open=open or is_conversation(value), note=note)


def is_conversation(value: Value) -> bool:
    return type(value) is list and bool(value) and is_message(value[-1])


def has_parts(value: Value) -> bool:
    if type(value) is str:
        return len(value) > SHORT_TEXT or "\n" in value
    if tag_of(value) == CUT:
        return "start" in value
    return type(value) in (list, dict) and bool(value) and tag_of(value) not in (TEXT, OPAQUE)


def parts_of(value: Value) -> Iterator[Item]:
    tag = tag_of(value)
    if type(value) is str or tag == CUT:
        yield from _text(value["start"] if tag else value)
    elif type(value) is list or tag == SET:
        items = value["items"] if tag else value

        def item(index: int) -> list[Item]:
            return [value_item(Line(f"{index}  ", "muted"), items[index], index)]

        yield from paged(len(items), item, "items", tail=is_conversation(items))
    elif tag == PAIRS:
        pairs = value["items"]
        yield from paged(len(pairs), lambda at: [named_value(preview(pairs[at][0], 40), pairs[at][1])], "keys")
    else:
        if is_message(value):
            yield from _text(message_text(value))
        keys = [key for key in value if key != TAG and not (key == "content" and is_message(value))]
        yield from paged(len(keys), lambda at: [named_value(keys[at], value[keys[at]])], "keys")


def _text(text: str) -> Iterator[Item]:
    def part(index: int) -> list[Item]:
        piece = text[index * TEXT_PART : (index + 1) * TEXT_PART]
        if index < 2:
            return [Item(piece, value=text)]
        title = Line(f"from character {index * TEXT_PART:,}", "muted")
        return [Item(title, name=index, children=lambda: [Item(piece, value=text)], value=text)]

    return paged(-(-len(text) // TEXT_PART), part, "parts")


def section(title: str, value: Value, *, open: bool = True) -> Item:
    """A dict of the state's keys, or any other value, under a title."""
    if type(value) is dict and value and TAG not in value and not is_message(value):
        return Item(Line(title, "bold"), name=title, children=lambda: parts_of(value), open=open, value=value)
    return value_item(Line(f"{title}  ", "bold"), value, title, open=open and is_conversation(value))
