"""Recognise secrets, by the name they are kept under and by their text."""

import os
import re
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Literal
from urllib.parse import quote

from stepscope.events.values import MASK

MIN_SECRET_LENGTH = 8  # shorter text turns up by chance too often to be masked wherever it appears
MAX_LEARNED_SECRETS = 512  # keeps a server's memory flat

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORDS = {"password", "passwords", "passwd", "passphrase", "secret", "secrets", "credential", "credentials"}
_CREDENTIAL = re.compile(
    r"(?:^|_)(?:(?:api|access|private|secret|signing|encryption|license|auth|master|session|subscription)_?keys?"
    r"|(?:access|refresh|auth|api|bearer|session)_?tokens?|(?:openai|anthropic|stripe)_key|db_pass|db_pwd)(?:_|$)"
)
# Ordinary data goes by these names too: a model's token, or a manager's authorization.
_EVERYDAY_ENDINGS = {"token", "authorization", "auth", "cookie", "cookies", "bearer", "jwt"}
_HARMLESS_TOKEN = re.compile(r"(?:^|_)(?:[be]os|pad|unk|sep|cls|mask|stop|first|last|next|page|per)_token$")
_ABOUT_A_SECRET = {
    *("file", "path", "dir", "directory", "name", "id", "count", "length", "url", "type", "policy", "prompt"),
    *("at", "expires", "expiry", "status", "strength", "required", "rules", "steps", "email", "error", "usage"),
}
_SECRET_VARIABLE_ENDINGS = ("_KEY", "_PASS", "_PWD", "_PAT", "PASSWORD", "TOKEN", "SECRET")
_BESIDE_A_SECRET = re.compile("user|login|host|region|scope|account|domain|ur[il]|(?:name|id|type|email|path)$", re.I)

# Digits and then a query are a port, not the start of a password.
URL_PASSWORD = r"(://[^/\s:@\"]{0,256}:)(?!\d{1,5}[?#,;])([^/\s\"]{1,4096})@"
_URL_PASSWORD = re.compile(URL_PASSWORD)
_ASSIGNMENT = re.compile(
    r"""\b([\w-]{3,64})(['"]?(?:: ?| ?= ?))(?=(b?'[^'\n]*'|b?"[^"\n]*"|(?:Bearer |Basic )?[^\s,;&)}]+))"""
)
_PIECE = re.compile(r"[!-~]{16,}")
_MAX_PIECES = 100
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_NO_VALUE = {"None": None, "null": None, "True": True, "False": False, "true": True, "false": False}

Secrecy = Literal["none", "everyday", "unless-number", "always"]


@lru_cache(maxsize=4096)
def secrecy(name: str) -> Secrecy:
    """How a value kept under this name is treated. A number under `token` is a count, under `password` a secret."""
    words = [word.lower() for word in _WORD.findall(name[-128:])]
    if not words or words[-1] in _ABOUT_A_SECRET:
        return "none"
    if words[-1] in _SECRET_WORDS:
        return "always"
    joined = "_".join(words)
    if _CREDENTIAL.search(joined) or not _SECRET_WORDS.isdisjoint(words):
        return "unless-number"
    return "everyday" if words[-1] in _EVERYDAY_ENDINGS and not _HARMLESS_TOKEN.search(joined) else "none"


def is_secret(name: str, value: object) -> bool:
    level = secrecy(name)
    if level == "none" or value is None or type(value) is bool:
        return False
    if type(value) in (str, list, dict) and not value:
        return False
    return level == "always" or type(value) not in (int, float)


def _reads_as_words(text: str) -> bool:
    return all(
        word.isalpha() and len(word) < 20 and (word[1:].islower() or word.isupper())
        for word in text.replace("_", " ").split()
    )


def _spellings(text: str) -> Iterator[str]:
    """As it is, as `repr` and URLs write it, and in the pieces that logs and streamed text break it into."""
    text = text.strip()
    if len(text) >= MIN_SECRET_LENGTH:
        yield from (text, repr(text)[1:-1], quote(text, safe="", errors="replace"))
        yield from (piece for piece in _PIECE.findall(text)[:_MAX_PIECES] if not _reads_as_words(piece))


class Secrets:
    """The secret texts seen so far, to be masked wherever they turn up again."""

    def __init__(self) -> None:
        self._environment_seen: object = None
        self._from_environment: set[str] = set()
        self._learned: OrderedDict[str, tuple[str, ...]] = OrderedDict()

    def read_environment(self, environment: Mapping[str, str] = os.environ) -> None:
        raw = dict(getattr(environment, "_data", environment))  # undecoded, and so quick to compare
        if raw == self._environment_seen:
            return
        for name in list(environment):
            text = environment.get(name, "")
            if secrecy(name) != "none" or name.endswith(_SECRET_VARIABLE_ENDINGS):
                self._from_environment.update(_spellings(text))
            elif (url := _URL_PASSWORD.search(text)) and not _reads_as_words(url[2]):
                self._from_environment.update(_spellings(url[2]))
        self._environment_seen = raw

    def learn(self, name: str, value: object) -> None:
        """Remember the text of a value that was found under a credential-like name."""
        words_too = secrecy(name) != "everyday"
        if type(value) is dict:
            words_too = False
            parts = [
                item for key, item in value.copy().items() if type(key) is str and not _BESIDE_A_SECRET.search(key)
            ]
        else:
            parts = list(value) if type(value) is list or type(value) is tuple else [value]
        for part in parts:
            if type(part) is bytes:
                part = repr(part)[2:-1]
            if isinstance(part, str):
                text = str.removeprefix(part, "Bearer ").removeprefix("Basic ")
                if len(text) >= MIN_SECRET_LENGTH and (words_too or not _reads_as_words(text)):
                    self._remember(text)

    def _remember(self, text: str) -> None:
        with suppress(KeyError):
            self._learned.move_to_end(text)  # a secret that is in use is never the oldest
            return
        self._learned[text] = tuple(set(_spellings(text)))
        if len(self._learned) > MAX_LEARNED_SECRETS:
            self._learned.popitem(last=False)

    def texts(self) -> list[str]:
        """Longest first, so that a secret that contains another is masked whole."""
        learned = list(dict.values(self._learned))  # atomic, so other threads may be learning
        return sorted(self._from_environment.union(*learned), key=len, reverse=True)

    def mask(self, text: str) -> str:
        self.read_environment()
        return mask_known(text, self.texts())


SECRETS = Secrets()


def mask_known(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text)


def mask_assignments(text: str) -> str:
    """Mask `password=...` and `'api_key': '...'` in free text, such as a log line or a traceback."""
    pieces, done = [], 0
    for match in _ASSIGNMENT.finditer(text):
        name, separator, value = match.groups()
        level = secrecy(name)
        if level == "none" or match.start() < done:
            continue
        quote_mark = value[-1] if value[-1] in "'\"" and value.lstrip("b")[0] == value[-1] else ""
        # In prose, "token: hello" assigns nothing; in source, neither does "token = fetch()".
        loose = separator.startswith(" ") or (level == "everyday" and ":" in separator and _reads_as_words(value))
        assigned = quote_mark or level == "always" or value.startswith(("Bearer ", "Basic ")) or not loose
        meant = 0 if _NUMBER.fullmatch(value) else _NO_VALUE.get(value, value.strip("'\""))
        if assigned and is_secret(name, meant):
            pieces += [text[done : match.end()], f"{quote_mark}{MASK}{quote_mark}"]
            done = match.end() + len(value)
    return "".join([*pieces, text[done:]])
