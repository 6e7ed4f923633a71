"""Real third-party agents, driven by a scripted chat model."""

import threading

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware, ToolRetryMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.probe.graphs import PATIENCE, chunks_of, nodes_by_step, observed, states_of
from tests.support import call, recorded, tasks_of

USAGE = {"input_tokens": 20, "output_tokens": 5, "total_tokens": 25}


class Scripted(BaseChatModel):
    """Makes its tool calls, then joins their results into an answer."""

    calls: list[tuple[str, dict]]

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        results = [message.text for message in messages if message.type == "tool"]
        calls = [{"name": name, "args": args, "id": f"call-{at}"} for at, (name, args) in enumerate(self.calls)]
        reply = AIMessage(" & ".join(results), tool_calls=[] if results else calls, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def question():
    return {"messages": [HumanMessage("Plan my day", id="question")]}


def conversation(output):
    return [
        (each["type"], each["content"]) if type(each) is dict else (each.type, each.content)
        for each in output["messages"]
    ]


def spans_of(run, kind):
    return [span for step in run.steps for task in step.tasks for span in task.spans if span.kind == kind]


def travel_agent(threads, *middleware, **options):
    """Neither tool can finish unless the other is running too, and `trains` fails once first."""
    both, failures = threading.Barrier(2, timeout=PATIENCE), [ConnectionError("try again")]

    def answer(name, city):
        threads[name] = threading.current_thread().name
        both.wait()
        return f"{name} in {city}"

    @tool
    def weather(city: str) -> str:
        """The weather."""
        return answer("weather", city)

    @tool
    def trains(city: str) -> str:
        """The trains."""
        if failures:
            raise failures.pop()
        return answer("trains", city)

    model = Scripted(calls=[("weather", {"city": "Lyon"}), ("trains", {"city": "Nice"})])
    middleware = [
        ModelCallLimitMiddleware(run_limit=5),
        ToolRetryMiddleware(initial_delay=0, jitter=False),
        *middleware,
    ]
    return create_agent(model, [weather, trains], middleware=middleware, **options)


def test_create_agent_with_parallel_tools_and_middleware(mode):
    threads = {}
    run = observed(travel_agent(threads), question(), mode)
    assert conversation(run.root.output) == conversation(call(travel_agent({}), question(), mode))
    assert conversation(run.root.output)[-1] == ("ai", "weather in Lyon & trains in Nice")

    plain = chunks_of(travel_agent({}), question(), mode, take=lambda chunk: chunk, stream_mode="tasks")
    assert [node for step in nodes_by_step(run.root) for node in step] == [t["name"] for t in plain if "input" in t]
    assert any("ModelCallLimitMiddleware" in node for node in run.root.visits)

    tools = spans_of(run, "tool")
    assert {span.name: span.thread.name for span in tools if not span.error} == threads
    assert [(span.name, span.error.message) for span in tools if span.error] == [("trains", "try again")]
    assert {span.task.node for span in tools} == {"tools"}
    assert [(span.input_tokens, span.output_tokens) for span in spans_of(run, "model")] == [(20, 5)] * 2
    assert spans_of(run, "model")[-1].arguments == run.root.output["messages"][:-1]
    assert [change for change in run.root.changes if change.cause == "mutated"] == []


def test_create_agent_stops_for_approval_and_resumes(mode):
    agent = travel_agent({}, HumanInTheLoopMiddleware({"trains": True}), checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    asked = observed(agent, question(), mode, config)
    assert asked.root.questions[0].value["action_requests"][0]["name"] == "trains"
    assert spans_of(asked, "tool") == []
    resumed = observed(agent, Command(resume={"decisions": [{"type": "approve"}]}), mode, config)
    assert conversation(resumed.root.output)[-1] == ("ai", "weather in Lyon & trains in Nice")


def deep_agent():
    @tool
    def search(query: str) -> str:
        """Search the archive."""
        return f"3 papers on {query}"

    researcher = {
        "name": "researcher",
        "description": "Finds papers.",
        "system_prompt": "Find papers.",
        "tools": [search],
        "model": Scripted(calls=[("search", {"query": "tides"})]),
    }
    delegate = ("task", {"description": "Look into tides", "subagent_type": "researcher"})
    note = ("write_file", {"file_path": "/notes.md", "content": "tides"})
    return create_deep_agent(model=Scripted(calls=[delegate, note]), subagents=[researcher])


def test_deepagents_with_a_subagent(mode):
    run = observed(deep_agent(), question(), mode)
    assert conversation(run.root.output) == conversation(call(deep_agent(), question(), mode))
    assert "/notes.md" in run.root.output["files"]

    _, subagent = run.calls
    assert (subagent.path, subagent.status) == (("tools",), "done")
    assert conversation(subagent.output)[-1] == ("ai", "3 papers on tides")
    [delegation] = subagent.parent.spans
    assert delegation.name == "task" and delegation.start <= subagent.start <= subagent.end <= delegation.end
    assert {span.name: span.task.step.call for span in spans_of(run, "tool")} == {
        "task": run.root,
        "write_file": run.root,
        "search": subagent,
    }
    assert len(spans_of(run, "model")) == len(tasks_of(run, "model")) == 4


def test_the_deep_agents_state_after_each_step_is_what_it_streamed(mode):
    values, trace = recorded(lambda: chunks_of(deep_agent(), question(), mode, stream_mode="values"))
    assert states_of(trace.runs[0]) == values
