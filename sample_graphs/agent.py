"""An agent that calls two tools at once

A scripted chat model asks for the weather and the trains in one message, then answers. It needs no key or network.

Look for: model and tool calls appear inside their tasks, with arguments, results and tokens. Both tools run in one
`tools` task, each on a thread of its own. The model streams only when the run asks for messages.

Try: space to run it and read the conversation in the state. Then s to add `messages`: the text arrives word by
word, with its time to first token, and no step takes the fast path any more.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@tool
def weather(city: str) -> str:
    """Tomorrow's weather in a city."""
    time.sleep(0.15)
    return f"{city} will be sunny."


@tool
def trains(city: str) -> str:
    """The first train to a city."""
    time.sleep(0.25)
    return f"The first train to {city} leaves at 07:40."


class ScriptedModel(BaseChatModel):
    """Calls both tools, then repeats what they said. It counts a word as a token."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return generate_from_stream(self._stream(messages))

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        if isinstance(messages[-1], ToolMessage):
            text, calls = " ".join(message.text for message in messages[-2:]), []
        else:
            text = "Let me check."
            calls = [
                {"name": name, "args": json.dumps({"city": "Lyon"}), "id": f"{name}-{len(messages)}", "index": index}
                for index, name in enumerate(("weather", "trains"))
            ]
        time.sleep(0.1)
        words = text.split()
        for index, word in enumerate(words):
            time.sleep(0.02)
            yield ChatGenerationChunk(message=AIMessageChunk(f" {word}" if index else word))
        read = sum(len(message.text.split()) for message in messages)
        usage = {"input_tokens": read, "output_tokens": len(words), "total_tokens": read + len(words)}
        last = AIMessageChunk("", tool_call_chunks=calls, usage_metadata=usage, chunk_position="last")
        yield ChatGenerationChunk(message=last)


chat = ScriptedModel()


def model(state: MessagesState) -> dict:
    return {"messages": [chat.invoke(state["messages"])]}


builder = StateGraph(MessagesState)
builder.add_node(model)
builder.add_node("tools", ToolNode([weather, trains]))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
graph = builder.compile(name="agent")

SAMPLE_INPUT = {"messages": [{"role": "user", "content": "Is tomorrow a good day to visit Lyon?"}]}
