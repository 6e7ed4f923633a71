"""Model and tool calls inside their tasks."""

import asyncio
import threading

import pytest
from langchain_core.language_models import BaseChatModel, FakeListLLM, GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode

from stepscope.events.snapshot import snapshot
from tests.probe.graphs import chunks_of, line, looping, observed, side_by_side, task_of
from tests.support import recorded

USAGE = {"input_tokens": 11, "output_tokens": 3, "total_tokens": 14}
HELLO = {"messages": [("user", "hello")]}


def replying(*replies):
    model = GenericFakeChatModel(messages=iter(replies))
    return lambda state: {"messages": [model.invoke(state["messages"])]}


def test_a_model_call_has_its_prompt_result_and_tokens(mode):
    graph = line(MessagesState, chat=replying(AIMessage("one two three", usage_metadata=USAGE))).compile()
    run = observed(graph, HELLO, mode)
    task = task_of(run, "chat")
    [span] = task.spans
    assert (span.kind, span.name, span.thread) == ("model", "GenericFakeChatModel", task.thread)
    assert [*span.arguments, span.result] == run.root.output["messages"]
    assert (span.input_tokens, span.output_tokens) == (11, 3)
    assert (span.first_token, span.text) == (None, [])  # watching did not turn streaming on
    assert task.start <= span.start <= span.end <= task.body_end


class Blocks(BaseChatModel):
    """Streams content blocks, as some providers do."""

    @property
    def _llm_type(self):
        return "blocks"

    def _generate(self, *args, **kwargs):
        raise NotImplementedError

    def _stream(self, *args, **kwargs):
        for text in ("one ", "two ", "three"):
            yield ChatGenerationChunk(message=AIMessageChunk([{"type": "text", "text": text, "index": 0}]))


@pytest.mark.parametrize("blocks", [False, True])
def test_a_streaming_model_has_its_text_and_first_token(blocks, mode):
    node = (lambda state: {"messages": [Blocks().invoke("hi")]}) if blocks else replying("one two three")
    graph = line(MessagesState, chat=node).compile()
    chunks, trace = recorded(lambda: chunks_of(graph, HELLO, mode, take=lambda c: c[0].text, stream_mode="messages"))
    [span] = task_of(trace.runs[0], "chat").spans
    assert "".join(span.text) == "".join(chunks) == "one two three"
    assert len(span.text) > 1
    assert span.start <= span.first_token <= span.end


def test_async_calls_of_models_keep_to_their_own_tasks():
    def asking(word):
        async def node(state):
            replies = await GenericFakeChatModel(messages=iter([word, word])).abatch([f"{word} 1", f"{word} 2"])
            return {"log": [reply.content for reply in replies]}

        return node

    run = observed(side_by_side(a=asking("a"), b=asking("b")).compile(), {}, "async")
    for word in "ab":
        spans = task_of(run, word).spans
        assert sorted(span.arguments[0]["content"] for span in spans) == [f"{word} 1", f"{word} 2"]
        assert [span.result["content"] for span in spans] == [word, word]


def test_a_growing_prompt_is_kept_as_changes_and_read_whole():
    class Chat(MessagesState):
        n: int

    reply = replying(*"abcd")
    run = observed(looping(Chat, lambda state: {**reply(state), "n": state["n"] + 1}, 4).compile(), {**HELLO, "n": 0})
    spans = [step.tasks[0].spans[0] for step in run.steps[1:]]
    assert [span.arguments for span in spans] == [run.root.output["messages"][:size] for size in (1, 2, 3, 4)]
    assert [span.base for span in spans] == [None, *spans[:-1]]


def test_a_plain_text_model(mode):
    run = observed(line(a=lambda state: {"log": [FakeListLLM(responses=["out"]).invoke("in")]}).compile(), {}, mode)
    [span] = task_of(run, "a").spans
    assert (span.arguments, span.result) == ("in", "out")


def test_a_model_that_fails(mode):
    [span] = task_of(observed(line(a=lambda state: Blocks().invoke("hi")).compile(), {}, mode), "a").spans
    assert (span.error.type, span.result) == ("NotImplementedError", None)


def test_tools_have_their_arguments_threads_results_and_errors(mode):
    @tool
    def where(fail: bool) -> str:
        """The thread's name."""
        if fail:
            raise LookupError("no such place")
        return threading.current_thread().name

    request = AIMessage("", tool_calls=[{"name": "where", "args": {"fail": f}, "id": str(f)} for f in (False, True)])
    graph = line(MessagesState, tools=ToolNode([where], handle_tool_errors=True)).compile()
    run = observed(graph, {"messages": [request]}, mode)
    good, bad = sorted(task_of(run, "tools").spans, key=lambda span: span.arguments["fail"])
    assert (good.kind, good.name, good.arguments) == ("tool", "where", snapshot({"fail": False}))
    assert good.thread.name == good.result["content"] == run.root.output["messages"][1]["content"]
    assert (bad.error.type, bad.error.message) == ("LookupError", "no such place")


def test_a_cancelled_tool_ends_with_its_task():
    reached = asyncio.Event()

    @tool
    async def hang() -> str:
        """Never answers."""
        reached.set()
        await asyncio.Event().wait()

    async def use(state):
        await hang.ainvoke({})

    async def fail(state):
        await reached.wait()
        raise KeyError

    task = task_of(observed(side_by_side(use=use, fail=fail).compile(), {}, "async"), "use")
    assert task.spans[0].start <= task.spans[0].until <= task.end
