"""Events as lines. All that leaves the graph's process passes through here, where known secrets are masked."""

import re
from typing import Any, get_args

import msgspec
import msgspec.inspect

from stepscope.events import schema
from stepscope.events.masking import SECRETS, URL_PASSWORD, mask_known
from stepscope.events.schema import Event

_ENCODER = msgspec.json.Encoder()
_URL_PASSWORD = re.compile(URL_PASSWORD.encode())


def _vocabulary(kind: msgspec.inspect.Type, words: set[str]) -> set[str]:
    """The format's own words, which stay as they are even if someone's password is "executor"."""
    if isinstance(kind, msgspec.inspect.LiteralType):
        words.update(map(str, kind.values))
    elif isinstance(kind, msgspec.inspect.StructType):
        words.add(str(kind.tag))
        for field in kind.fields:
            words.add(field.name)
            _vocabulary(field.type, words)
    for inner in (*getattr(kind, "types", ()), getattr(kind, "item_type", None), getattr(kind, "value_type", None)):
        if inner is not None:
            _vocabulary(inner, words)
    return words


def encode(events: list[Event]) -> bytes:
    SECRETS.read_environment()
    secrets = SECRETS.texts()
    needles = [_ENCODER.encode(_encodable(secret))[1:-1] for secret in secrets]

    # Searching the encoded bytes is many times cheaper than searching each string, and seldom finds anything.
    def clean_lines(some: list[Event]) -> bytes | None:
        try:
            lines = _ENCODER.encode_lines(some)
        except UnicodeEncodeError:
            return None
        return None if _URL_PASSWORD.search(lines) or any(needle in lines for needle in needles) else lines

    return clean_lines(events) or b"".join(
        clean_lines([event]) or _ENCODER.encode(scrub(msgspec.to_builtins(event), secrets)) + b"\n" for event in events
    )


def scrub(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, str):
        return value if value in _VOCABULARY else _encodable(mask_known(value, secrets))
    if isinstance(value, dict):
        return {scrub(key, secrets): scrub(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub(item, secrets) for item in value]
    return value


def _encodable(text: str) -> str:
    """JSON has no way to write a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()


_VOCABULARY = {
    word for event in get_args(schema.Event) for word in _vocabulary(msgspec.inspect.type_info(event), set())
}
