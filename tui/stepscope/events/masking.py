"""Recognise secrets, by the name they are kept under and by their text."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from stepscope.events.values import MASK

MIN_SECRET_LENGTH = 8  # shorter text turns up by chance too often to be masked wherever it appears
MAX_LEARNED_SECRETS = 512  # keeps a server's memory flat

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORDS = {"password", "passwords", "passwd", "passphrase", "secret", "secrets", "credential", "credentials"}
_SECRET_ENDINGS = re.compile(
    r"(?:^|_)(?:(?:api|access|private|secret|signing|encryption|license|auth|master|session)_?keys?"
    r"|(?:access|refresh|auth|api|bearer|session)_?tokens?|token|authorization|auth|cookies?|bearer|jwt)$"
)
_ABOUT_A_SECRET = {"file", "path", "dir", "name", "id", "count", "length", "url", "type", "policy", "prompt"}
_SECRET_VARIABLE_ENDINGS = ("_KEY", "_PASS", "_PWD", "_PAT", "PASSWORD", "TOKEN", "SECRET")

URL_PASSWORD = r"(://[^/\s:@\"]{0,256}:)[^/\s\"]{1,256}@"
_URL_PASSWORD = re.compile(URL_PASSWORD)
_ASSIGNMENT = re.compile(
    r"""\b([\w-]{3,64})(['"]?(?:: ?| ?= ?))(?=('[^'\n]*'|"[^"\n]*"|(?:Bearer |Basic )?[^\s,;&)}]+))"""
)

Secrecy = Literal["none", "unless-number", "always"]


@lru_cache(maxsize=4096)
def secrecy(name: str) -> Secrecy:
    """How a value kept under this name is treated. A number under `token` is a count, under `password` a secret."""
    words = [word.lower() for word in _WORD.findall(name[-128:])]
    if not words or words[-1] in _ABOUT_A_SECRET:
        return "none"
    if words[-1] in _SECRET_WORDS:
        return "always"
    if _SECRET_ENDINGS.search("_".join(words)) or not _SECRET_WORDS.isdisjoint(words):
        return "unless-number"
    return "none"


def is_secret(name: str, value: object) -> bool:
    level = secrecy(name)
    if level == "none" or value is None or type(value) is bool:
        return False
    if type(value) in (str, list, dict) and not value:
        return False
    return level == "always" or type(value) not in (int, float)


class Secrets:
    """The secret texts seen so far, to be masked wherever they turn up again."""

    def __init__(self) -> None:
        self._from_environment: set[str] = set()
        self._learned: dict[str, None] = {}

    def read_environment(self, environment: Mapping[str, str] = os.environ) -> None:
        for name in list(environment):
            if secrecy(name) != "none" or name.endswith(_SECRET_VARIABLE_ENDINGS):
                text = environment.get(name, "")
                if len(text) >= MIN_SECRET_LENGTH:
                    self._from_environment.add(text)

    def learn(self, name: str, value: object) -> None:
        """Remember the text of a value that was found under a credential-like name."""
        parts = list(value.values()) if type(value) is dict else value if type(value) is list else [value]
        for part in parts:
            if type(part) is not str:
                continue
            text = part.removeprefix("Bearer ").removeprefix("Basic ")
            # A plain word under `token` is far more likely a model's token than a credential.
            if len(text) >= MIN_SECRET_LENGTH and not (name == "token" and text.strip().isalpha()):
                self._learned[text] = None
        for oldest in list(self._learned)[:-MAX_LEARNED_SECRETS]:
            self._learned.pop(oldest, None)

    def texts(self) -> list[str]:
        """Longest first, so that a secret that contains another is masked whole."""
        return sorted([*self._from_environment, *self._learned], key=len, reverse=True)

    def mask(self, text: str) -> str:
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
        quoted = value[0] in "'\""
        # In prose, "token: hello" assigns nothing; in source, neither does "token = fetch()".
        assigned = quoted or separator == "=" or secrecy(name) == "always" or value.startswith(("Bearer ", "Basic "))
        if assigned and match.start() >= done and is_secret(name, 0 if value.isdigit() else value.strip("'\"")):
            pieces += [text[done : match.end()], f"{value[0]}{MASK}{value[0]}" if quoted else MASK]
            done = match.end() + len(value)
    return "".join([*pieces, text[done:]])
