"""Runs that lose time, and runs that only seem to. The expectations are model-labelled."""

import asyncio
import threading
import time

from langgraph.graph import START
from langgraph.types import Send

from tests.analysis.harness import Log, Scene, awaits, build, compute, gives, resembles, says

ASYNC = {"modes": ("async",)}


def fanned(width, node, config=None):
    return Scene(build(Log, "", {START: lambda s: [Send("work", {}) for _ in range(width)]}, work=node), config=config)


async def blocks(_):
    time.sleep(0.12)


@gives("loop-blocked", "stuck", "waiter", says="timings.py:", timed=True, **ASYNC)
def blocking_call_in_a_subgraph():
    inner = build(Log, "^>stuck", stuck=blocks)
    return Scene(build(Log, "^>inner ^>waiter", inner=inner, waiter=awaits("w", 0.1)))


@gives("loop-blocked", "work", says="2 `work` tasks", timed=True, **ASYNC)
def blocking_call_in_sends():
    return fanned(2, blocks)


@gives("loop-blocked", "a", says="at least", timed=True, **ASYNC)
def blocking_call_in_a_child_of_gather():
    async def child():
        time.sleep(0.25)

    async def a(_):
        await asyncio.gather(child())

    return Scene(build(Log, "^>a", a=a))


@gives("loop-blocked", "wrap", timed=True, **ASYNC)
def async_node_invokes_a_subgraph_synchronously():
    inner = build(Log, "^>slow", slow=says("slow", 0.15))

    async def wrap(s):
        return inner.invoke(s)

    return Scene(build(Log, "^>wrap", wrap=wrap))


@gives("loop-blocked", "a", timed=True, **ASYNC)
def computing_on_the_loop():
    async def a(_):
        compute(0.15)

    return Scene(build(Log, "^>a", a=a))


@resembles("loop-blocked", **ASYNC)
def waiting_properly():
    async def threaded(_):
        await asyncio.to_thread(time.sleep, 0.1)

    return Scene(build(Log, "^>a ^>b ^>c", a=awaits("a", 0.1), b=threaded, c=says("c", 0.1)))


@resembles("loop-blocked", **ASYNC)
def innocent_node_beside_threads_that_hog_the_gil():
    done = threading.Event()

    def hog(_):
        while not done.is_set():
            compute(0.05)

    async def innocent(_):
        await asyncio.sleep(0.02)
        for _ in range(12):
            time.sleep(0)  # gives up the GIL, as any system call does
        done.set()

    return Scene(build(Log, "^>a ^>b ^>c ^>inner", a=hog, b=hog, c=hog, inner=build(Log, "^>x", x=innocent)))


@gives("barrier-wait", "slow", "next", says="`inner` would take about", timed=True)
def unrelated_branch_waits_in_a_subgraph():
    inner = build(Log, "^>slow ^>quick>next", slow=says("slow", 0.15), next=says("next", 0.15))
    return Scene(build(Log, "^>inner", inner=inner))


@resembles("barrier-wait")
def join_waits_for_what_it_needs():
    return Scene(build(Log, "^>slow ^>quick slow+quick>join", slow=says("slow", 0.1), join=says("join", 0.1)))


@resembles("barrier-wait", timed=True)
def slow_branch_is_the_longer_one_anyway():
    nodes = {"slow": says("slow", 0.1), "more": says("more", 0.1), "next": says("next", 0.05)}
    return Scene(build(Log, "^>slow>more ^>quick>next", **nodes))


@gives("pool-queue", "work", says="max_concurrency", timed=True)
def more_tasks_than_threads():
    return fanned(40, says("w", 0.06))


@gives("pool-queue", "a", says="does not widen", timed=True, **ASYNC)
def subgraphs_share_the_executor_whatever_the_cap():
    return fanned(40, build(Log, "^>a", a=says("a", 0.08)), {"max_concurrency": 40})


@resembles("pool-queue")
def cap_is_deliberate():
    return fanned(6, says("w", 0.04), {"max_concurrency": 2})


@resembles("pool-queue", modes=("sync",))
def pool_is_widened():
    return fanned(40, says("w", 0.06), {"max_concurrency": 40})


@gives("wide-fan-out", "work", says="60 `Send` tasks", **ASYNC)
@resembles("pool-queue", **ASYNC)
def many_async_sends():
    return fanned(60, awaits("w", 0.06))


@resembles("wide-fan-out")
def many_sends_with_a_cap():
    return fanned(60, says("w"), {"max_concurrency": 4})


@resembles("wide-fan-out")
def few_sends():
    return fanned(8, says("w"))


@gives("gil-bound", "work", timed=True)
def threads_compute():
    return fanned(3, lambda _: compute(0.04))


@resembles("gil-bound")
def threads_wait():
    return fanned(3, says("w", 0.08))


@resembles("gil-bound")
def one_thread_computes_while_another_waits():
    return Scene(build(Log, "^>a ^>b", a=lambda _: compute(0.08), b=says("b", 0.08)))
