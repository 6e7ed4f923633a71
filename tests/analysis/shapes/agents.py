"""Real agents on a scripted model. The expectations are model-labelled."""

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware, TodoListMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState

from tests.analysis.harness import THREAD, Scene, build, gives, resembles


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def script(*turns):
    """Each turn is a text, or a list of (tool, arguments)."""
    messages = []
    for at, turn in enumerate(turns):
        calls = [] if isinstance(turn, str) else turn
        calls = [{"name": name, "args": args, "id": f"{at}-{n}"} for n, (name, args) in enumerate(calls)]
        messages.append(AIMessage("" if calls else turn, tool_calls=calls))
    return Scripted(messages=iter(messages))


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return "rain"


@tool
async def tides(city: str) -> str:
    """The tides in a city."""
    return "high"


OSLO, ROME = ("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"})
TODOS = ("write_todos", {"todos": [{"content": "look", "status": "pending"}]})


def question():
    return {"messages": [("user", "Umbrella?")]}


@resembles("join-twice")
def agent_with_parallel_and_repeated_tool_calls():
    return Scene(create_agent(script([OSLO, ROME], [OSLO], [("missing", {})], "Yes."), [weather]), question())


@resembles("goto-plus-edge")
def agent_with_middleware_that_jumps():
    middleware = [TodoListMiddleware(), ModelCallLimitMiddleware(run_limit=2)]
    return Scene(create_agent(script([TODOS, OSLO], [ROME], "Yes."), [weather], middleware=middleware), question())


@resembles("state-mutated")
def agent_whose_tool_call_is_edited_by_a_human():
    middleware = [HumanInTheLoopMiddleware({"weather": True})]
    agent = create_agent(script([OSLO], "Yes."), [weather], middleware=middleware, checkpointer=InMemorySaver())
    edit = {"type": "edit", "edited_action": {"name": "weather", "args": {"city": "Rome"}}}
    return Scene(agent, question(), THREAD, resume=[{"decisions": [edit]}])


@resembles("duplicated-items")
def agents_as_nodes_over_two_turns():
    agents = {name: create_agent(script([OSLO], "Yes.", "Still."), [weather], name=name) for name in "ab"}
    graph = build(MessagesState, "^>a>b", checkpointer=InMemorySaver(), **agents)
    return Scene(graph, question(), THREAD, then=[question()])


@resembles("lost-write")
def deep_agent_with_files_and_a_subagent():
    files = [("write_file", {"file_path": f"/{name}.md", "content": name}) for name in "ab"]
    edit = ("edit_file", {"file_path": "/a.md", "old_string": "a", "new_string": "z"})
    delegate = ("task", {"description": "Look.", "subagent_type": "general-purpose"})
    model = script(files, [edit, OSLO], [delegate], [ROME], "Rain.", "Yes.", "Still.")
    return Scene(create_deep_agent(model, [weather], checkpointer=InMemorySaver()), question(), THREAD, [question()])


@gives("async-node-in-sync-run", "tools", says="tool", modes=("sync",))
def agent_with_an_async_tool():
    return Scene(create_agent(script([("tides", {"city": "Oslo"})]), [tides]), question())


@gives("recursion-limit", "model", "tools", says="still changed `messages`")
def agent_that_never_stops():
    return Scene(create_agent(script(*[[OSLO]] * 9), [weather]), question(), {"recursion_limit": 7})
