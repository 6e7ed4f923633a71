"""Subgraphs at any depth and in any place, and the functional API."""

import contextvars
import threading

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode
from langgraph.types import CachePolicy, Command, RetryPolicy, interrupt

from tests.probe.graphs import PATIENCE, agreed, line, nodes_by_step, observed, raises, says, side_by_side, task_of
from tests.support import recorded

THREAD = {"configurable": {"thread_id": "1"}}


def test_subgraphs_three_deep(mode):
    inner = line(leaf=lambda state: {"log": [threading.current_thread().name]}).compile()
    middle = line(inner=inner).compile()
    run = observed(side_by_side(middle=middle, other=lambda state: None).compile(), {}, mode)
    assert [call.path for call in run.calls] == [(), ("middle",), ("middle", "inner")]
    assert [call.parent and call.parent.node for call in run.calls] == [None, "middle", "inner"]
    leaf = task_of(run, "leaf")
    assert all(call.output == {"log": [leaf.thread.name]} for call in run.calls)
    assert leaf.step.fast_path and leaf.placement == ("caller" if mode == "sync" else "executor")
    assert task_of(run, "middle").start <= leaf.start <= leaf.end <= task_of(run, "middle").end
    [described] = task_of(run, "middle").info.subgraphs
    assert "inner" in run.process.graphs[described].nodes


def test_a_graph_called_twice_inside_a_node(mode):
    inner = line(double=lambda state: {"n": state["n"] * 2}).compile()
    run = agreed(line(outer=lambda state: inner.invoke(inner.invoke({"n": state["n"]}))).compile(), {"n": 3}, mode)
    calls = task_of(run, "outer").calls
    assert [(call.path, call.mode, call.output["n"]) for call in calls] == [(("outer",), "sync", n) for n in (6, 12)]
    assert {call.steps[1].tasks[0].thread for call in calls} == {task_of(run, "outer").thread}


def test_a_child_with_its_own_thread_id_is_still_nested(mode):
    inner = line(a=says("a")).compile(checkpointer=InMemorySaver())
    run = observed(line(outer=lambda state: inner.invoke({}, THREAD)).compile(), {}, mode)
    assert [call.path for call in run.calls] == [(), ("outer",)]


def test_graphs_called_inside_parallel_tools(mode):
    inner = line(double=lambda state: {"n": state["n"] * 2}).compile()

    @tool
    def double(n: int) -> int:
        """Twice n."""
        return inner.invoke({"n": n})["n"]

    request = AIMessage("", tool_calls=[{"name": "double", "args": {"n": n}, "id": str(n)} for n in (1, 2)])
    run = observed(line(MessagesState, tools=ToolNode([double])).compile(), {"messages": [request]}, mode)
    tools = task_of(run, "tools")
    assert sorted((call.path, call.output["n"]) for call in tools.calls) == [(("tools",), 2), (("tools",), 4)]
    assert tools.placement == ("caller" if mode == "sync" else "loop")
    assert all(span.thread is not tools.thread for span in tools.spans)


def test_a_command_to_the_parent(mode):
    inner = line(leave=lambda state: Command(graph=Command.PARENT, update={"n": 7}, goto="next")).compile()
    run = agreed(line(inner=inner).add_node("next", says("next")).compile(), {}, mode)
    assert nodes_by_step(run.root) == [["inner"], ["next"]]
    assert task_of(run, "inner").route_to("next") == "goto"
    assert [task_of(run, node).status for node in ("leave", "inner")] == ["ok", "ok"]
    assert (run.calls[1].status, run.calls[1].output) == ("done", None)


def test_a_command_to_a_parent_that_is_not_there(mode):
    run = agreed(line(leave=lambda state: Command(graph=Command.PARENT, goto="x")).compile(), {}, mode)
    assert run.root.error.type == "ParentCommand"


def test_a_failure_in_a_subgraph_fails_each_level(mode):
    run = agreed(line(inner=line(bad=raises(KeyError("k"))).compile()).compile(), {}, mode)
    assert [call.error.type for call in run.calls] == ["KeyError", "KeyError"]
    assert [task_of(run, node).status for node in ("inner", "bad")] == ["error", "error"]


def test_a_graph_that_outlives_its_node_is_a_run_of_its_own():
    inner, go = line(a=says("a")).compile(), threading.Event()
    threads = []

    def launch(state):
        later = lambda: go.wait(PATIENCE) and inner.invoke({})  # noqa: E731
        threads.append(threading.Thread(target=contextvars.copy_context().run, args=(later,)))
        threads[0].start()

    def program():
        line(launch=launch).compile().invoke({})
        go.set()
        threads[0].join()

    assert [len(run.calls) for run in recorded(program)[1].runs] == [1, 1]


def test_tasks_of_the_functional_api(mode):
    @task
    def leaf(n):
        return threading.current_thread().name

    @task
    def branch(n, *, scale):
        return [n * scale, leaf(n).result()]

    @entrypoint()
    def flow(numbers):
        return [future.result() for future in [branch(n, scale=10) for n in numbers]]

    run = observed(flow, [1, 2], mode)
    [step] = run.steps
    assert (step.fast_path, step.obstacles) == (False, ("eager",))
    assert task_of(run, "flow").input == [1, 2]
    branches = [each for each in step.tasks if each.node == "branch"]
    assert [each.input for each in branches] == [{"args": [n], "kwargs": {"scale": 10}} for n in (1, 2)]
    assert [each.value_of(each.writes[0]) for each in branches] == run.root.output
    leaves = {each.sources[0]: each for each in step.tasks if each.node == "leaf"}
    assert [leaves[each].thread.name for each in branches] == [thread for _, thread in run.root.output]
    assert {(each.origin, each.placement, each.info.kind) for each in branches} == {
        ("call", "pool" if mode == "sync" else "executor", "def")
    }


def test_async_tasks_and_a_final_value():
    @task
    async def double(n):
        return n * 2

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(n, *, previous=None):
        return entrypoint.final(value=previous, save=await double(n))

    assert observed(flow, 2, "async", THREAD).root.output is None
    run = observed(flow, 5, "async", THREAD)
    assert (run.root.output, task_of(run, "double").placement) == (4, "loop")


def test_a_task_inside_a_node_is_retried_and_then_cached(mode):
    failures = [ConnectionError()]

    @task(retry_policy=RetryPolicy(initial_interval=0, jitter=False), cache_policy=CachePolicy())
    def fetch(n):
        if failures:
            raise failures.pop()
        return n

    graph = line(a=lambda state: {"n": fetch(4).result()}).compile(cache=InMemoryCache())
    first, second = (task_of(observed(graph, {}, mode), "fetch") for _ in range(2))
    assert (first.status, first.attempts, first.info.max_attempts) == ("ok", 2, 3)
    assert (second.status, second.placement, second.value_of(second.writes[0])) == ("cached", None, 4)
    assert second.end <= task_of(second.step.call.run, "a").end


def test_a_resumed_entrypoint_restores_its_finished_tasks(mode):
    @task
    def draft():
        return "draft"

    @entrypoint(checkpointer=InMemorySaver())
    def flow(_):
        return [draft().result(), interrupt("send?")]

    assert observed(flow, 1, mode, THREAD).status == "interrupted"
    run = observed(flow, Command(resume="yes"), mode, THREAD)
    assert run.root.output == ["draft", "yes"]
    assert (task_of(run, "draft").status, task_of(run, "draft").notes.restored) == ("cached", True)
    assert observed(flow, None, mode, THREAD).steps == []


def test_each_interrupt_of_several_tasks_is_one_question(mode):
    both = threading.Barrier(2, timeout=PATIENCE)

    @task
    def ask(question):
        both.wait()
        return interrupt(question)

    @entrypoint(checkpointer=InMemorySaver())
    def flow(questions):
        futures = [ask(question) for question in questions]
        return [future.exception() for future in futures] and futures[0].result()

    run = observed(flow, "ab", mode, THREAD)
    assert [question.value for question in run.root.questions] == ["a", "b"]


@pytest.mark.parametrize("caught", [True, False])
def test_a_task_that_fails(caught, mode):
    @entrypoint()
    def flow(_):
        future = task(raises(KeyError("k")), name="bad")(None)
        return type(future.exception()).__name__ if caught else future.result()

    assert task_of(agreed(flow, 1, mode), "bad").error.type == "KeyError"
