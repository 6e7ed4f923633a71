"""Where a node's body runs, for every kind of node and every way of calling the graph."""

import asyncio
import threading

import pytest
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.graph import START

from tests.probe.graphs import State, agreed, chunks_of, line, observed, says, side_by_side, since_1_3, task_of
from tests.support import recorded


def here(state):
    return {"log": [threading.current_thread().name]}


async def here_async(state):
    return here(state)


def generating(state):
    yield here(state)


async def generating_async(state):
    yield here(state)


class SyncOnly(Runnable):
    def invoke(self, input, config=None, **kwargs):
        return here(input)


class OneChunk:
    """An async iterator with no `aclose`."""

    def __init__(self, chunk):
        self.chunks = [chunk]

    def __aiter__(self):
        return self

    async def __anext__(self):
        if not self.chunks:
            raise StopAsyncIteration
        return self.chunks.pop()


class OwnStream(SyncOnly):
    async def ainvoke(self, input, config=None, **kwargs):
        return here(input)

    def astream(self, input, config=None, **kwargs):
        return OneChunk(here(input))


# The node, its kind, and its placement under astream().
NODES = {
    "def": (here, "def", "executor"),
    "async def": (here_async, "async", "loop"),
    "lambda": (RunnableLambda(here), "def", "executor"),
    "async lambda": (RunnableLambda(here_async), "async", "loop"),
    "both slots": (RunnableLambda(here, here_async), "both", "loop"),
    "with_config": (RunnableLambda(here).with_config(tags=["x"]), "def", "executor"),
    "with_retry": (RunnableLambda(here).with_retry(), "def", "executor"),
    "piped": (RunnableLambda(here) | RunnableLambda(lambda update: update), "runnable", "executor"),
    "generator": (generating, "def", "executor"),
    "async generator": (generating_async, "async", "loop"),
    "runnable": (SyncOnly(), "runnable", "executor"),
    "runnable with a stream": (OwnStream(), "runnable", "loop"),
}


@pytest.mark.parametrize("name", NODES)
def test_a_lone_node(name, mode):
    node, kind, placement = NODES[name]
    graph = line(work=node).compile()
    if mode == "sync" and kind == "async":
        run = agreed(graph, {}, mode)
        assert run.root.error.type == "TypeError"
        assert (task_of(run, "work").status, task_of(run, "work").placement) == ("error", None)
        return
    run = observed(graph, {}, mode)
    task = task_of(run, "work")
    assert [task.thread.name] == run.root.output["log"]
    assert (task.info.kind, task.placement) == (kind, placement if mode == "async" else "caller")
    assert task.step.fast_path
    assert task.step.start <= task.start <= task.body_end <= task.end <= task.step.merge_start <= task.step.end


async def events_of(graph):
    try:
        return [event async for event in graph.astream_events({})]
    except TypeError as error:
        return error


@pytest.mark.parametrize("name", NODES)
def test_a_node_under_astream_events(name):
    node, _, placement = NODES[name]
    graph = line(work=node).compile()
    plain = asyncio.run(events_of(graph))
    events, trace = recorded(lambda: asyncio.run(events_of(graph)))
    [run] = trace.runs
    assert run.root.api == "astream_events"
    if isinstance(plain, TypeError):  # LangChain cannot stream a sync generator from async code
        assert str(events) == str(plain) == run.root.error.message
        return
    assert [(e["event"], e["name"], e["tags"]) for e in events] == [(e["event"], e["name"], e["tags"]) for e in plain]
    task = task_of(run, "work")
    assert events[-1]["data"]["output"] == run.root.output == {"log": [task.thread.name]}
    assert task.placement == placement


def test_siblings_hop(mode):
    run = observed(side_by_side(a=here, b=here).compile(), {}, mode)
    step = run.steps[1]
    assert not step.fast_path
    assert [task.thread.name for task in step.tasks] == run.root.output["log"]
    assert {task.placement for task in step.tasks} == {"pool" if mode == "sync" else "executor"}


def test_the_caller_need_not_be_the_main_thread():
    def elsewhere():
        thread = threading.Thread(target=line(work=here).compile().invoke, args=({},), name="request-7")
        thread.start()
        thread.join()

    task = task_of(recorded(elsewhere)[1].runs[0], "work")
    assert (task.placement, task.thread.name) == ("caller", "request-7")


@pytest.mark.parametrize(
    ("options", "obstacles"),
    [
        ({"stream_mode": ["values", "updates", "debug", "tasks", "checkpoints"]}, ()),
        ({"stream_mode": "messages"}, ("messages",)),
        ({"stream_mode": "custom"}, ("custom",)),
        pytest.param({"stream_mode": "tools"}, ("tools",), marks=since_1_3),
        ({"subgraphs": True}, ("subgraphs",)),
    ],
)
def test_a_stream_waiter_rules_out_the_fast_path(options, obstacles, mode):
    _, trace = recorded(lambda: chunks_of(line(work=here).compile(), {}, mode, **options))
    task = task_of(trace.runs[0], "work")
    assert (task.step.obstacles, task.step.fast_path) == (obstacles, not obstacles)
    assert task.placement == ("executor" if mode == "async" else "pool" if obstacles else "caller")
    assert trace.runs[0].root.output == {"log": [task.thread.name]}


@pytest.mark.parametrize(
    ("setting", "value", "obstacle"), [("step_timeout", 30, "timeout"), ("stream_eager", True, "eager")]
)
def test_so_do_a_step_timeout_and_an_eager_stream(setting, value, obstacle, mode):
    graph = line(work=here).compile()
    setattr(graph, setting, value)
    step = observed(graph, {}, mode).steps[1]
    assert (step.obstacles, step.fast_path) == ((obstacle,), False)


def test_context_variables_follow_a_hop(mode):
    graph = side_by_side(a=lambda state: get_stream_writer()("from a"), b=says("b")).compile()
    chunks, trace = recorded(lambda: chunks_of(graph, {}, mode, stream_mode="custom"))
    assert chunks == ["from a"]
    assert task_of(trace.runs[0], "a").hopped


def test_a_routers_hop_is_not_its_nodes():
    builder = line(work=here_async).add_conditional_edges("work", lambda state: [])
    task = task_of(observed(builder.compile(), {}, "async"), "work")
    assert (task.placement, task.thread.name) == ("loop", "MainThread")


def test_a_node_is_described_by_its_slots_its_line_and_its_chain(mode):
    run = observed(line(State, work=here).compile(), {}, mode)
    task = task_of(run, "work")
    assert (task.info.sync_slot, task.info.async_slot) == ("here", "run_in_executor(here)")
    assert (task.info.file, task.info.line) == (__file__, here.__code__.co_firstlineno)
    assert [source.node for source in task.sources] == [START]
    if mode == "sync":
        assert task.chain[:4] == ["Pregel.invoke", "Pregel.stream", "PregelRunner.tick", "run_with_retry"]
        assert "" not in task.chain
    else:
        assert task.chain[:4] == ["Pregel.ainvoke", "Pregel.astream", "PregelRunner.atick", "arun_with_retry"]
        assert task.chain.count("") == 1
