"""Checkpoints, the cache, and interrupts."""

import threading

import pytest
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import CachePolicy, Command, interrupt

from tests.probe.graphs import PATIENCE, agreed, folds_of, line, nodes_by_step, observed, says, side_by_side, task_of

THREAD = {"configurable": {"thread_id": "1"}}


def asks(question):
    return lambda state: {"log": [interrupt(question)]}


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_every_checkpoint_is_timed(durability, mode):
    graph = line(a=says("a"), b=says("b")).compile(checkpointer=InMemorySaver())
    run = observed(graph, {"n": 1}, mode, THREAD, durability=durability)
    history = list(graph.get_state_history(THREAD))
    ids = [each.config["configurable"]["checkpoint_id"] for each in reversed(history)]
    assert len(run.root.saves) == len(history)
    assert all(0 <= save.start <= save.end <= run.root.end for save in run.root.saves)
    assert (run.root.checkpointer, run.root.checkpoint) == ("InMemorySaver", ids[-1])
    if durability != "exit":
        assert [step.checkpoint for step in run.steps] == ids[:-1]


def test_a_checkpoint_that_cannot_be_saved(mode):
    class Full(InMemorySaver):
        def put(self, *args):
            raise OSError("disk full")

    run = agreed(line(a=says("a")).compile(checkpointer=Full()), {}, mode, THREAD)
    assert run.root.saves[0].error.message == run.root.error.message == "disk full"


def test_a_thread_is_continued_and_replayed(mode):
    graph = line(a=says("a"), b=says("b")).compile(checkpointer=InMemorySaver())
    first = observed(graph, {"n": 1}, mode, THREAD)
    second = observed(graph, {"n": 2}, mode, THREAD)
    assert second.root.state_before(second.steps[0]) == first.root.output
    assert [step.number for step in second.steps] == [4, 5, 6]
    assert observed(graph, None, mode, THREAD).steps == []

    before_b = {"configurable": {"thread_id": "1", "checkpoint_id": first.steps[2].checkpoint}}
    replay = observed(graph, None, mode, before_b)
    assert (nodes_by_step(replay.root), replay.root.output) == ([["b"]], first.root.output)


def test_a_cache_hit_never_runs_and_still_merges(mode):
    calls = []
    cached = (lambda state: calls.append(1) or {"log": ["a"]}, {"cache_policy": CachePolicy()})
    graph = side_by_side(a=cached, b=says("b")).add_node("c", says("c")).add_edge("a", "c")
    graph = graph.compile(cache=InMemoryCache())
    first, second = observed(graph, {}, mode), observed(graph, {}, mode)
    hit = task_of(second, "a")
    assert (len(calls), task_of(first, "a").status) == (1, "ok")
    assert (hit.status, hit.notes.restored, hit.placement, hit.attempts) == ("cached", False, None, 0)
    assert [fold.task.node for fold in folds_of(hit.step, "log")] == ["a", "b"]
    assert list(task_of(second, "c").sources) == [hit]


def test_an_interrupt_beside_a_sibling_that_finished(mode):
    graph = side_by_side(ask=asks({"may": "I?"}), other=says("other")).compile(checkpointer=InMemorySaver())
    run = observed(graph, {}, mode, THREAD)
    assert (run.status, task_of(run, "ask").status) == ("interrupted", "interrupted")
    assert [question.value for question in task_of(run, "ask").notes.questions] == [{"may": "I?"}]
    assert run.root.output["log"] == ["other"]
    resumed = observed(graph, Command(resume="yes"), mode, THREAD)
    assert [task.status for task in resumed.steps[0].tasks] == ["ok", "cached"]
    assert resumed.root.output == {"log": ["yes", "other"]}


@pytest.mark.parametrize("first", ["a", "b"])
def test_several_interrupts_are_returned_in_the_order_they_came(first, mode):
    saved = threading.Event()

    class Telling(InMemorySaver):
        def put_writes(self, config, writes, *args, **kwargs):
            if writes[0][0] == "__interrupt__":
                saved.set()
            super().put_writes(config, writes, *args, **kwargs)

    nodes = {name: lambda state, n=name: (n == first or saved.wait(PATIENCE)) and interrupt(n) for name in "ab"}
    graph = side_by_side(**nodes).compile(checkpointer=Telling())
    run = observed(graph, {"n": 1}, mode, THREAD)
    assert sorted(question.value for question in run.root.questions) == ["a", "b"]
    assert [question.id for question in run.root.questions] == [each["id"] for each in run.root.output["__interrupt__"]]
    answers = {question.id: {"log": [question.value]} for question in run.root.questions}
    assert observed(graph, Command(resume=answers), mode, THREAD).root.output["log"] == ["a", "b"]


def test_an_interrupt_in_a_subgraph(mode):
    graph = line(inner=line(a=says("a"), ask=asks("go?")).compile()).compile(checkpointer=InMemorySaver())
    run = observed(graph, {"n": 1}, mode, THREAD)
    assert [(call.status, call.questions[0].value) for call in run.calls] == [("interrupted", "go?")] * 2
    assert run.calls[1].output is None
    resumed = observed(graph, Command(resume="go"), mode, THREAD)
    assert task_of(resumed, "ask").input == {"n": 1, "log": ["a"]}


@pytest.mark.parametrize("input", [{}, {"n": 1}])
def test_an_interrupt_without_a_checkpointer(input, mode):
    run = observed(line(ask=asks("go?")).compile(), input, mode)
    assert (run.status, run.root.checkpointer) == ("interrupted", None)


@pytest.mark.parametrize("where", [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}])
def test_a_static_interrupt(where, mode):
    graph = line(a=says("a"), b=says("b")).compile(checkpointer=InMemorySaver(), **where)
    run = observed(graph, {}, mode, THREAD)
    assert (run.status, list(run.root.questions), nodes_by_step(run.root)) == ("interrupted", [], [["a"]])
    assert nodes_by_step(observed(graph, None, mode, THREAD).root) == [["b"]]
