"""Find the graph in a module, and build it if it is a factory or not yet compiled."""

import asyncio
import difflib
import inspect
import re
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack
from operator import attrgetter
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime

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


class Builder:
    """What a factory opens stays open until `cleanup` is closed."""

    def __init__(self, runner: asyncio.Runner, cleanup: ExitStack, config: Any, context: Any, store: Any) -> None:
        self.used_loop = False
        self._runner = runner
        self._cleanup = cleanup
        self._config, self._context, self._store = config, context, store

    def build(self, thing: Any, label: str) -> Any:
        if callable(thing) and not isinstance(thing, Pregel | StateGraph):
            thing = thing(**self._arguments(thing, label))
        if inspect.isawaitable(thing):
            thing = self._wait(thing)
        if isinstance(thing, AbstractAsyncContextManager):
            manager, thing = thing, self._wait(thing.__aenter__())
            self._cleanup.callback(lambda: self._wait(manager.__aexit__(None, None, None)))
        elif isinstance(thing, AbstractContextManager):
            thing = self._cleanup.enter_context(thing)
        if isinstance(thing, StateGraph):
            thing = thing.compile()
        if not isinstance(thing, Pregel):
            raise LoadError(
                f"{label} is not a graph, nor a function that builds one: it gave a {type(thing).__name__}."
            )
        return thing

    def _wait(self, awaitable: Any) -> Any:
        async def wait() -> Any:
            return await awaitable

        self.used_loop = True
        return self._runner.run(wait())

    def _arguments(self, factory: Any, label: str) -> dict[str, Any]:
        arguments = {}
        for name, parameter in inspect.signature(factory).parameters.items():
            annotation = str(parameter.annotation)
            required = parameter.default is parameter.empty and parameter.kind not in (
                parameter.VAR_POSITIONAL,
                parameter.VAR_KEYWORD,
            )
            if name == "runtime" or "Runtime" in annotation:
                arguments[name] = self._runtime(annotation)
            elif (
                name == "config"
                or "RunnableConfig" in annotation
                or (required and name.strip("_") in ("", "cfg", "config"))
            ):
                arguments[name] = {"configurable": {}, **self._config}
            elif required:
                raise LoadError(f"{label} needs an argument `{name}`. A factory may take only `config` and `runtime`.")
        return arguments

    def _runtime(self, annotation: str) -> Any:
        if "Runtime" in annotation and not re.search("ServerRuntime|ExecutionRuntime", annotation):
            return Runtime(context=self._context, store=self._store)
        from langgraph_sdk.runtime import _ExecutionRuntime

        return _ExecutionRuntime(access_context="threads.create_run", store=self._store, context=self._context)
