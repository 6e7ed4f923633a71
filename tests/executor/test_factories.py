import asyncio
import contextvars
from contextlib import ExitStack, asynccontextmanager, contextmanager
from types import ModuleType
from typing import Literal, TypedDict

import pytest
from langchain_core.runnables import RunnableConfig
from langgraph.func import entrypoint
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph_sdk.runtime import ServerRuntime
from pydantic import BaseModel

from stepscope.executor.builder import Builder
from stepscope.executor.finder import LoadError, find
from stepscope.executor.inputs import input_form

CONFIG = {"configurable": {"word": "config"}}
VARIABLE = contextvars.ContextVar("set_by_a_factory", default="unset")


class State(TypedDict):
    word: str


def saying(word):
    return StateGraph(State).add_node("say", lambda state: {"word": word}).add_edge(START, "say")


def word_of(thing):
    with asyncio.Runner() as runner, ExitStack() as cleanup:
        graph = Builder(runner, cleanup, CONFIG, "context", "store").build(thing, "target")
        return graph.invoke({"word": ""})["word"]


async def async_factory(config):
    return saying(config["configurable"]["word"]).compile()


def annotated(settings: RunnableConfig, anything: ServerRuntime):
    return saying(f"{settings['configurable']['word']} {anything.store} {anything.execution_runtime.context}")


def with_runtime(runtime: Runtime):
    return saying(runtime.context)


def own_kind_of_config(config: int = 3):
    return saying(str(config))


@pytest.mark.parametrize(
    ("thing", "word"),
    [
        (saying("builder"), "builder"),
        (saying("compiled").compile(), "compiled"),
        (entrypoint()(lambda state: {"word": "entrypoint"}), "entrypoint"),
        (lambda: saying("bare"), "bare"),
        (lambda config, /: saying(config["configurable"]["word"]), "config"),
        (lambda model="default", **others: saying(model), "default"),
        (async_factory, "config"),
        (annotated, "config store context"),
        (with_runtime, "context"),
        (own_kind_of_config, "3"),
    ],
)
def test_every_form_of_graph(thing, word):
    assert word_of(thing) == word


def test_what_a_factory_opens_stays_open_and_is_closed_by_the_same_task():
    log = []

    @contextmanager
    def plain():
        yield saying("plain").add_node("look", lambda state: log.append("ran")).add_edge(START, "look")
        log.append("closed")

    @asynccontextmanager
    async def awaited(config):
        task, token = asyncio.current_task(), VARIABLE.set("set")
        yield saying("").add_node("look", lambda state: log.append(VARIABLE.get())).add_edge(START, "look")
        VARIABLE.reset(token)
        log.append(task is asyncio.current_task())

    word_of(plain)
    contextvars.copy_context().run(word_of, awaited)
    assert log == ["ran", "closed", "set", True]


def test_a_factory_that_fails():
    @asynccontextmanager
    async def failing():
        raise ConnectionError("no database")
        yield

    with pytest.raises(ConnectionError, match="no database"):
        word_of(failing)
    with pytest.raises(LoadError, match="needs an argument `llm`"):
        word_of(lambda llm: saying(llm))
    with pytest.raises(LoadError, match="it gave a NoneType"):
        word_of(lambda: None)


def module_of(**members):
    module = ModuleType(__name__)
    vars(module).update(members)
    return module


def test_finding_the_graph():
    one, other = saying("one").compile(), saying("other").compile()
    assert find(module_of(builder=saying(""), app=one, alias=one), None, "f.py") is one
    assert find(module_of(inner=other, graph=one), None, "f.py") is one
    assert find(module_of(make_graph=saying), None, "f.py") is saying
    with pytest.raises(LoadError, match="several graphs: one, other") as several:
        find(module_of(one=one, other=other), None, "f.py")
    assert several.value.choices == ["one", "other"]
    with pytest.raises(LoadError, match="Did you mean `other`"):
        find(module_of(one=one, other=other), "ohter", "f.py")
    with pytest.raises(LoadError, match="has no graph"):
        find(module_of(), None, "f.py")


def test_the_input_form_follows_the_schema():
    class Address(BaseModel):
        city: str

    class Form(BaseModel):
        address: Address
        size: Literal["small", "large"]
        tags: list[str]
        limit: int = 3

    graph = StateGraph(Form).add_node("node", lambda state: {}).add_edge(START, "node").compile()
    assert input_form(graph) == {"address": {"city": ""}, "size": "small", "tags": [], "limit": 3}
