"""A graph that puts what it is given in every place that a trace has."""

import logging
import sys
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Command, RetryPolicy, Send, interrupt


@dataclass
class Context:
    api_key: str


class State(TypedDict):
    holder: Any  # where the secret is first seen
    api_key: str
    said: str
    messages: Annotated[list, add_messages]


@tool
def echo(text: str) -> str:
    """Says it again."""
    return text


def leaky_graph(text):
    def speak(state, runtime):
        print("out", text)
        print("err", text, file=sys.stderr)
        logging.getLogger("leaky").warning("log %r", text)
        runtime.stream_writer({"chunk": text})
        answer = GenericFakeChatModel(messages=iter([f"I heard {text} just now"])).invoke(f"Say {text}")
        return Command(update={"said": echo.invoke(text), "messages": [answer]}, goto=Send("ask", {"said": text}))

    def ask(state):
        return {"said": interrupt({"question": text})}

    def fail(state):
        error = ConnectionError(f"cannot use {text}")
        error.add_note(text)
        raise error from ValueError({"cause": text})

    inner = StateGraph(State).add_node(speak).add_node(ask).add_edge(START, "speak").compile()
    builder = StateGraph(State).add_node("inner", inner).add_edge(START, "inner").add_edge("inner", "fail")
    builder.add_node(fail, retry_policy=RetryPolicy(max_attempts=2, initial_interval=0, jitter=False))
    return builder.compile(checkpointer=InMemorySaver())


def leak(text, input=None, configurable=None, context=None):
    graph = leaky_graph(text)
    config = {"configurable": {"thread_id": "thread", "note": text, **(configurable or {})}}
    for each in ({"said": text, **(input or {})}, Command(resume=text)):
        try:
            list(graph.stream(each, config, context=context, stream_mode=["messages", "custom"], subgraphs=True))
        except ConnectionError:
            return
    raise AssertionError("the graph did not reach its last node")
