"""Colours by meaning. A style is named by words, such as "bold error", and resolved for the theme when drawn."""

from collections.abc import Iterable
from functools import lru_cache

from rich.style import Style

# Each pair is for a dark and a light background.
_MEANINGS = {
    "plain": ("#e0e0e0", "#1f2328"),
    "muted": ("#949aa5", "#5f6772"),
    "faint": ("#636a75", "#8c939d"),
    "accent": ("#6cb6ff", "#0758b8"),
    "good": ("#7bd88f", "#16702f"),
    "hop": ("#f5b357", "#9a5400"),
    "error": ("#ff7b72", "#c01d29"),
    "warning": ("#f2d05e", "#826100"),
    "hint": ("#6cb6ff", "#0758b8"),
    "merge": ("#d2a8ff", "#7440c9"),
}
_NODES = [
    ("#5ec8e5", "#0a7a99"),
    ("#f0a070", "#b8541a"),
    ("#9bd36f", "#437f14"),
    ("#c9a0f5", "#8046c7"),
    ("#e8cf6a", "#8a6d00"),
    ("#f291bf", "#b83a7c"),
    ("#6fd6b6", "#0f7f63"),
    ("#91a8ff", "#3d58cc"),
]
_BACKGROUNDS = {"cursor": ("#24405f", "#c5dcf7"), "resting": ("#2a2e35", "#e2e6eb"), "band": ("#1c1f24", "#f1f3f5")}

_node_numbers: dict[str, int] = {}


def colour_nodes(names: Iterable[str]) -> None:
    """Hand colours out in this order, so that neighbours differ and a graph looks the same on every run."""
    _node_numbers.clear()
    for name in names:
        node_style(name)


def node_style(name: str) -> str:
    if name.startswith("__"):
        return "muted"
    return f"node{_node_numbers.setdefault(name, len(_node_numbers)) % len(_NODES)}"


@lru_cache(maxsize=1024)
def resolve(words: str, background: str, dark: bool, base: Style) -> Style:
    shade = 0 if dark else 1
    style = base + Style(color=_MEANINGS["plain"][shade])
    for word in f"{words} {background}".split():
        if word in _MEANINGS:
            style += Style(color=_MEANINGS[word][shade])
        elif word in _BACKGROUNDS:
            style += Style(bgcolor=_BACKGROUNDS[word][shade])
        elif word.startswith("node"):
            style += Style(color=_NODES[int(word[4:])][shade])
        else:
            style += Style.parse(word)
    return style
