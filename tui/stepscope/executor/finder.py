"""Find the graph, or the function that builds it, in a module."""

import difflib
import inspect
import re
from operator import attrgetter
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

_FACTORY_NAME = re.compile(r"(make|build|create|get)_?\w*(graph|agent|workflow)$")


class LoadError(Exception):
    def __init__(self, message: str, choices: list[str] | None = None) -> None:
        super().__init__(message)
        self.choices = choices or []


def find(module: ModuleType, name: str | None, label: str) -> Any:
    members = vars(module)
    compiled = [key for key, value in members.items() if isinstance(value, Pregel)]
    builders = [key for key, value in members.items() if isinstance(value, StateGraph)]
    factories = [
        key
        for key, value in members.items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and _FACTORY_NAME.match(key)
    ]
    found = compiled or builders or factories
    if name:
        try:
            return attrgetter(name)(module)
        except AttributeError:
            near = difflib.get_close_matches(name, [*compiled, *builders, *factories], 1)
            advice = f" Did you mean `{near[0]}`?" if near else f" It has: {', '.join(found)}." if found else ""
            raise LoadError(f"{label}: the module has no `{name}`.{advice}", found) from None
    if "graph" in (*compiled, *builders) or inspect.isfunction(members.get("graph")):
        return members["graph"]
    if len({id(members[key]) for key in found}) == 1:
        return members[found[0]]
    if found:
        raise LoadError(f"{label} has several graphs: {', '.join(found)}. Name one, as in {label}:{found[0]}", found)
    raise LoadError(f"{label} has no graph at its top level. If a function builds it, name that: {label}:FUNCTION")
