"""Retries, timeouts, error handlers, cancellation, and what a failure does to its siblings."""

import asyncio
import threading
from contextlib import aclosing, suppress

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, RetryPolicy

from tests.probe.graphs import PATIENCE, agreed, folds_of, line, observed, raises, says, side_by_side, task_of
from tests.support import recorded

BACK_OFF = 0.01
RETRY = RetryPolicy(max_attempts=3, initial_interval=BACK_OFF, jitter=False, retry_on=lambda e: type(e) is not KeyError)


def failing(times):
    errors = [ConnectionError(f"try {n}") for n in range(times, 0, -1)]

    def node(state):
        if errors:
            raise errors.pop()
        return {"log": ["done"]}

    return node


async def hangs(state):
    await asyncio.Event().wait()


def test_each_attempt_and_its_back_off(mode):
    task = task_of(observed(line(a=(failing(2), {"retry_policy": RETRY})).compile(), {}, mode), "a")
    assert (task.status, task.attempts, task.info.max_attempts) == ("ok", 3, 3)
    first, second = task.failures
    assert (first.error.message, second.error.message) == ("try 1", "try 2")
    assert second.start - first.end >= BACK_OFF * 1e6
    assert task.attempt_start - second.end >= 2 * BACK_OFF * 1e6
    assert task.start == first.start


@pytest.mark.parametrize(("node", "attempts"), [(raises(ConnectionError()), 3), (raises(KeyError()), 1)])
def test_retries_that_run_out_or_are_declined(node, attempts, mode):
    task = task_of(observed(line(a=(node, {"retry_policy": RETRY})).compile(), {}, mode), "a")
    assert (task.status, task.attempts, len(task.failures)) == ("error", attempts, attempts)


def test_only_the_last_attempts_writes_count_when_a_router_fails(mode):
    flaky, numbers = failing(1), iter([1, 2])
    builder = line(a=(lambda state: {"log": [next(numbers)]}, {"retry_policy": RETRY}))
    builder.add_conditional_edges("a", lambda state: flaky(state) and [])
    run = observed(builder.compile(), {}, mode)
    assert [fold.written for fold in folds_of(run.steps[1], "log")] == [[2]]


def test_an_error_points_at_the_users_line(mode):
    def bad(state):
        return {"n": 1 // 0}

    error = task_of(agreed(line(bad=bad).compile(), {}, mode), "bad").error
    assert error.where == f"{__file__}:{bad.__code__.co_firstlineno + 1}"
    assert "1 // 0" in error.traceback and "stepscope/probe" not in error.traceback


def test_a_node_timeout_is_retried_like_any_error():
    run = observed(line(a=(hangs, {"timeout": 0.02, "retry_policy": RETRY})).compile(), {}, "async")
    task = task_of(run, "a")
    assert (task.status, task.error.type, task.attempts, task.info.timeout) == ("error", "NodeTimeoutError", 3, True)
    assert [attempt.error.type for attempt in task.failures] == ["NodeTimeoutError"] * 3


def test_a_timeout_in_a_router_takes_back_the_nodes_writes():
    async def quick(state):
        return {"log": ["taken back"]}

    builder = line(a=(quick, {"timeout": 0.1, "error_handler": says("handled")}))
    run = observed(builder.add_conditional_edges("a", hangs).compile(), {}, "async")
    assert [fold.written for fold in folds_of(run.steps[1], "log")] == [run.root.output["log"]] == [["handled"]]


def test_a_step_timeout_cancels_the_task():
    graph = line(a=hangs).compile()
    graph.step_timeout = 0.3
    run = observed(graph, {}, "async")
    assert (run.root.error.type, run.steps[-1].merged) == ("TimeoutError", False)
    assert run.steps[-1].tasks[0].status == "cancelled"


def test_an_error_handler_is_a_task_of_the_same_step(mode):
    handler = lambda state: Command(update={"log": ["handled"]}, goto="after")  # noqa: E731
    builder = line(a=(raises(KeyError("k")), {"error_handler": handler})).add_node("after", says("after"))
    run = agreed(builder.compile(), {"n": 1}, mode)
    failed, handling = run.steps[1].tasks
    assert (failed.status, handling.status, handling.origin) == ("error", "ok", "handler")
    assert (handling.node, list(handling.sources)) == (failed.info.error_handler, [failed])
    assert handling.input == {"n": 1, "log": []}
    assert list(task_of(run, "after").sources) == [handling]
    assert run.root.output["log"] == ["handled", "after"]


def test_a_failure_merges_nothing_and_a_checkpointer_keeps_the_finished_siblings(mode):
    finished, flaky = threading.Event(), failing(1)
    graph = side_by_side(good=says("good"), bad=lambda state: finished.wait(PATIENCE) and flaky(state))
    graph = graph.compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1", "__pregel_node_finished": lambda n: n == "good" and finished.set()}}
    run = observed(graph, {}, mode, config)
    assert (run.steps[1].merged, run.steps[1].failed, run.root.state) == (False, True, {"log": []})
    assert (task_of(run, "good").status, task_of(run, "good").writes[0].value) == ("ok", ["good"])

    resumed = observed(graph, None, mode, config)
    good = task_of(resumed, "good")
    assert (good.status, good.notes.restored, good.placement) == ("cached", True, None)
    assert [fold.task.node for fold in folds_of(resumed.steps[0], "log")] == ["bad", "good"]
    assert resumed.steps[0].fast_path  # only one of its tasks was unfinished


def test_under_astream_a_def_sibling_outlives_the_failure():
    started, release = threading.Event(), threading.Event()

    def slow(state):
        started.set()
        return release.wait(PATIENCE) and {"log": ["lost"]}

    graph = side_by_side(slow=slow, waiting=hangs, bad=lambda state: started.wait(PATIENCE) and 1 // 0).compile()

    async def program():
        with pytest.raises(ZeroDivisionError):
            await graph.ainvoke({})
        release.set()

    [run] = recorded(lambda: asyncio.run(program()))[1].runs
    slow, waiting = task_of(run, "slow"), task_of(run, "waiting")
    assert (slow.status, slow.notes.body_running, list(slow.writes)) == ("cancelled", True, [])
    assert slow.outlived_until >= run.root.end
    assert (waiting.status, waiting.notes.body_running) == ("cancelled", False)


@pytest.mark.parametrize("nested", [False, True])
def test_a_cancelled_run(nested):
    async def program():
        reached = asyncio.Event()

        async def wait(state):
            reached.set()
            await hangs(state)

        graph = line(a=says("a"), wait=wait).compile()
        running = asyncio.create_task((line(inner=graph).compile() if nested else graph).ainvoke({}))
        await reached.wait()
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        return running.cancelled()

    cancelled, trace = recorded(lambda: asyncio.run(program()))
    [run] = trace.runs
    assert cancelled and {call.status for call in run.calls} == {"cancelled"}
    assert (task_of(run, "a").status, task_of(run, "wait").status, run.root.output) == ("ok", "cancelled", None)


def test_an_abandoned_stream(mode):
    graph = line(a=says("a"), b=says("b")).compile()

    async def first_chunk():
        async with aclosing(graph.astream({})) as chunks:
            return await anext(chunks)

    chunk, trace = recorded(lambda: next(graph.stream({})) if mode == "sync" else asyncio.run(first_chunk()))
    [run] = trace.runs
    assert (chunk, run.status) == ({"a": {"log": ["a"]}}, "cancelled")
    assert "b" not in run.root.visits


def test_ctrl_c_in_a_node_cancels_the_run():
    def program():
        with pytest.raises(KeyboardInterrupt):
            line(a=raises(KeyboardInterrupt())).compile().invoke({})

    [run] = recorded(program)[1].runs
    assert (run.status, task_of(run, "a").status) == ("cancelled", "cancelled")


@pytest.mark.parametrize(("input", "config"), [(None, None), ({}, {"recursion_limit": 0}), (Command(resume=1), None)])
def test_a_call_that_the_engine_refuses_is_a_failed_run(input, config, mode):
    run = agreed(line(a=says("a")).compile(), input, mode, config)
    assert (run.status, run.root.mode, run.steps) == ("error", mode, [])
