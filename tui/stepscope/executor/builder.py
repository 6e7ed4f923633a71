"""Build a graph that is a factory, or not yet compiled."""

import asyncio
import contextvars
import inspect
import re
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime

from stepscope.executor.finder import LoadError

_CONFIG_NAMES = ("", "c", "cfg", "conf", "config", "configuration")
_FITS_A_CONFIG = re.compile(r"inspect\._empty|RunnableConfig|\b([Dd]ict|Mapping|Any)\b")


class Builder:
    """What a factory opens stays open until `cleanup` is closed."""

    def __init__(self, runner: asyncio.Runner, cleanup: ExitStack, config: Any, context: Any, store: Any) -> None:
        self.used_loop = False
        self._runner = runner
        self._cleanup = cleanup
        self._config, self._context, self._store = config, context, store

    def build(self, thing: Any, label: str) -> Any:
        if callable(thing) and not isinstance(thing, Pregel | StateGraph):
            thing = self._call(thing, label)
        if inspect.isawaitable(thing):
            thing = self._wait(thing)
        if isinstance(thing, AbstractAsyncContextManager):
            thing = self._enter(thing)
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

    def _enter(self, manager: AbstractAsyncContextManager[Any]) -> Any:
        """One task enters and leaves it, as task groups and context variables require."""
        loop = self._runner.get_loop()
        entered, finished = loop.create_future(), asyncio.Event()

        async def hold() -> None:
            async with manager as thing:
                entered.set_result((thing, contextvars.copy_context()))
                await finished.wait()

        holder = loop.create_task(hold())
        self._wait(asyncio.wait([entered, holder], return_when=asyncio.FIRST_COMPLETED))
        if not entered.done():
            holder.result()
        self._cleanup.callback(self._wait, holder)
        self._cleanup.callback(finished.set)
        thing, context = entered.result()
        for variable, value in context.items():
            variable.set(value)
        return thing

    def _call(self, factory: Any, label: str) -> Any:
        positional, named = [], {}
        for name, parameter in inspect.signature(factory).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            annotation = str(parameter.annotation)
            required = parameter.default is parameter.empty
            named_config = name == "config" or (required and name.strip("_") in _CONFIG_NAMES)
            if name.strip("_") == "runtime" or "Runtime" in annotation:
                argument = self._runtime(annotation)
            elif "RunnableConfig" in annotation or (named_config and _FITS_A_CONFIG.search(annotation)):
                argument = {"configurable": {}, **self._config}
            elif required:
                raise LoadError(
                    f"{label} needs an argument `{parameter}`. "
                    "A factory may take only `config`, a RunnableConfig, and `runtime`."
                )
            else:
                argument = parameter.default
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(argument)
            else:
                named[name] = argument
        return factory(*positional, **named)

    def _runtime(self, annotation: str) -> Any:
        if "Runtime" in annotation and not re.search("ServerRuntime|ExecutionRuntime", annotation):
            return Runtime(context=self._context, store=self._store)
        from langgraph_sdk.runtime import _ExecutionRuntime

        return _ExecutionRuntime(access_context="threads.create_run", store=self._store, context=self._context)
