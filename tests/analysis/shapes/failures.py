"""Runs that fail, and runs that only come close. The expectations are model-labelled."""

import operator
import threading
from typing import Annotated

from langchain_core.runnables import RunnableLambda
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START
from langgraph.types import CachePolicy, Command, Overwrite, RetryPolicy, Send
from pydantic import BaseModel

from tests.analysis.harness import THREAD, Log, Scene, awaits, build, gives, raises, resembles, says, state

Verdict = state(verdict=str, topic=str)
QUICK_RETRY = {"retry_policy": RetryPolicy(max_attempts=3, initial_interval=0.001, jitter=False)}


@gives("write-conflict", "b", "a", says="`b` only handed back")
def sibling_returns_the_whole_state():
    graph = build(Verdict, "^>a ^>b", a=lambda s: {"verdict": "new"}, b=lambda s: {**s, "topic": "cats"})
    return Scene(graph, {"verdict": "old"})


@gives("write-conflict", "work", says="3 `work` tasks all wrote `verdict`")
def sends_write_one_key():
    routers = {START: lambda s: [Send("work", n) for n in "xyz"]}
    return Scene(build(Verdict, "", routers, work=lambda job: {"verdict": job}))


@gives("write-conflict", "a", "b", says="of inner")
def commands_conflict_in_a_subgraph():
    inner = build(Verdict, "^>a ^>b", a=lambda s: Command(update={"verdict": "x"}), b=lambda s: {"verdict": "y"})
    return Scene(build(Verdict, "^>inner", inner=inner))


@gives("write-conflict", "left", "right", says="output_schema")
def parallel_subgraphs_echo_their_input():
    inner = build(Verdict, "^>a", a=lambda s: {})
    return Scene(build(Verdict, "^>left ^>right", left=inner, right=inner), {"topic": "cats"})


@gives("write-conflict", "a", says="2 times")
def one_node_writes_twice_before_its_router():
    both = [Command(update={"verdict": "x"}), Command(update={"verdict": "y"})]
    return Scene(build(Verdict, "^>a", {"a": lambda s: END}, a=lambda s: both))


@gives("write-conflict", "a", "b", says="`Overwrite`")
def two_overwrites():
    return Scene(build(Log, "^>a ^>b", a=lambda s: {"log": Overwrite([1])}, b=lambda s: {"log": Overwrite([2])}))


@resembles("write-conflict")
def one_key_written_in_consecutive_steps():
    return Scene(build(Verdict, "^>a>b", a=lambda s: {"verdict": "x"}, b=lambda s: {"verdict": "y"}))


@gives("async-node-in-sync-run", "fetch", says="`store` would fail", modes=("sync",))
@resembles("async-node-in-sync-run", modes=("async",))
def async_node_late_in_a_subgraph():
    inner = build(Log, "^>plan>fetch>store", fetch=awaits("f", 0), store=awaits("s", 0))
    return Scene(build(Log, "^>inner", inner=inner))


@gives("async-node-in-sync-run", "a", says="router", modes=("sync",))
def async_router():
    async def route(_):
        return END

    return Scene(build(Log, "^>a", {"a": route}))


@gives("async-node-in-sync-run", "fetch", says="Make `wrap` an `async def`", modes=("async",))
def def_node_invokes_an_async_subgraph():
    inner = build(Log, "^>fetch", fetch=awaits("f", 0))
    return Scene(build(Log, "^>wrap", wrap=lambda s: inner.invoke(s)))


@resembles("async-node-in-sync-run")
def node_with_both_sides_and_an_async_one_never_reached():
    return Scene(build(Log, "^>a", a=RunnableLambda(says("a"), awaits("a", 0)), spare=awaits("spare", 0)))


@resembles("async-node-in-sync-run", raises=True)
def ordinary_type_error():
    return Scene(build(Log, "^>a", a=raises(TypeError("no"))))


def once_done(function):
    """A node, and one that fails after it has finished."""
    done = threading.Event()

    def succeed(value):
        done.set()
        return function(value)

    def fail(value):
        done.wait(10)
        raises(RuntimeError("closed"), 0.1)(value)

    return succeed, fail


@gives("siblings-lost", "bad", "good", says="`log`")
def failure_beside_a_sibling_in_a_subgraph():
    good, bad = once_done(says("good"))
    return Scene(build(Log, "^>inner", inner=build(Log, "^>good ^>bad", good=good, bad=bad)))


@gives("siblings-lost", "work")
def one_send_fails():
    good, bad = once_done(says("good"))
    routers = {START: lambda s: [Send("work", n) for n in range(3)]}
    return Scene(build(Log, "", routers, work=lambda n: bad(n) if n == 2 else good(n)))


@resembles("siblings-lost", raises=True)
def checkpointer_keeps_the_finished_write():
    good, bad = once_done(says("good"))
    return Scene(build(Log, "^>good ^>bad", checkpointer=InMemorySaver(), good=good, bad=bad), config=THREAD)


@resembles("siblings-lost")
def failure_in_a_subgraph_is_handled_outside():
    good, bad = once_done(says("good"))
    inner = build(Log, "^>good ^>bad", good=good, bad=bad)
    return Scene(build(Log, "^>inner", inner=(inner, {"error_handler": says("fallback")})))


@resembles("siblings-lost", modes=("sync",))
def entrypoint_catches_a_failed_task():
    good, bad = task(says("good"), name="good"), task(raises(RuntimeError()), name="bad")

    @entrypoint()
    def flow(_):
        futures = [good(0), bad(0)]
        return [future.exception() is None for future in futures]

    return Scene(flow)


@gives("recursion-limit", "ask", "check", says="`ask` → `check` → `ask`. The state had stopped changing")
def commands_bounce_in_a_subgraph():
    ask, check = lambda s: Command(goto="check", update={"verdict": "no"}), lambda s: Command(goto="ask")
    inner = build(Verdict, "^>ask", ask=ask, check=check)
    return Scene(build(Verdict, "^>inner", inner=inner), config={"recursion_limit": 9})


@gives("recursion-limit", "b", "c", says="still changed `log`")
def static_cycle_that_keeps_growing():
    return Scene(build(Log, "^>a>b>c>b"), config={"recursion_limit": 10})


@gives("recursion-limit", "b", says="No node ran twice")
def path_longer_than_the_limit():
    return Scene(build(Log, "^>a>b>c>d"), config={"recursion_limit": 2})


@gives("recursion-limit", "a", says="came from the cache")
def cache_hit_replays_the_router():
    node = (says("a"), {"cache_policy": CachePolicy(key_func=lambda s: "one")})
    graph = build(Log, "^>a", {"a": lambda s: "a" if len(s["log"]) < 3 else END}, cache=InMemoryCache(), a=node)
    return Scene(graph, config={"recursion_limit": 8})


@resembles("recursion-limit")
def loop_that_ends_within_the_limit():
    return Scene(build(Log, "^>a", {"a": lambda s: "a" if len(s["log"]) < 6 else END}), config={"recursion_limit": 8})


class Line(BaseModel):
    grams: int


class Order(BaseModel):
    lines: Annotated[list[Line], operator.add] = []
    total: int | None = None


def adds_line(grams):
    return lambda s: {"lines": [{"grams": grams}]}


@gives("bad-write", "b", "read", says='"heaps" at `lines[1].grams`')
def one_of_three_writes_is_invalid():
    nodes = {"a": adds_line(1), "b": adds_line("heaps"), "c": adds_line(3), "read": lambda s: {}}
    return Scene(build(Order, "^>a>read ^>b ^>c", **nodes))


@gives("bad-write", "a", says="its router")
def router_meets_the_invalid_value():
    return Scene(build(Order, "^>a", {"a": lambda s: END}, a=lambda s: Command(update={"total": "lots"})))


@gives("bad-write", "a", "read")
def subgraph_rejects_what_its_parent_wrote():
    inner = build(Order, "^>read", read=lambda s: {})
    return Scene(build(state(total=int), "^>a>b>inner", a=lambda s: {"total": "lots"}, b=lambda s: {}, inner=inner))


@gives("bad-write", "connect", says="`lock` at `session.guards[0]`")
def value_that_no_checkpoint_can_hold():
    nodes = {"connect": lambda s: {"session": {"guards": [threading.Lock()]}}, "use": lambda s: {}}
    return Scene(build(state(session=dict), "^>connect>use", checkpointer=InMemorySaver(), **nodes), config=THREAD)


@gives("bad-write", "connect", says="`Client` at `client`")
def own_class_that_no_checkpoint_can_hold():
    class Client:
        def __init__(self):
            self.host = "here"

    graph = build(
        state(client=object), "^>connect", checkpointer=InMemorySaver(), connect=lambda s: {"client": Client()}
    )
    return Scene(graph, config=THREAD)


@gives("bad-write", "b", says="`operator.add` raised `TypeError`")
def reducer_rejects_a_write():
    return Scene(build(Log, "^>a ^>b ^>c", b=lambda s: {"log": "bare"}))


@resembles("bad-write")
def value_that_pydantic_coerces():
    return Scene(build(Order, "^>a>b", a=lambda s: {"total": "12"}, b=adds_line(1)))


@resembles("bad-write", raises=True)
def node_fails_its_own_validation():
    return Scene(build(Order, "^>a>b", a=lambda s: {"total": 1}, b=lambda s: Order(total="lots")))


@gives("retry-declined", "call", says="attempt 2 of 3")
def second_failure_is_of_another_kind():
    errors = [KeyError("gone"), ConnectionError()]
    inner = build(Log, "^>call", call=(lambda s: raises(errors.pop())(s), QUICK_RETRY))
    return Scene(build(Log, "^>inner", inner=inner))


@gives("retry-declined", "parse", modes=("sync",))
def functional_task_is_not_retried():
    parse = task(raises(ValueError()), name="parse", **QUICK_RETRY)

    @entrypoint()
    def flow(_):
        return parse(0).result()

    return Scene(flow)


@resembles("retry-declined", raises=True)
def every_attempt_is_used():
    return Scene(build(Log, "^>call", call=(raises(ConnectionError()), QUICK_RETRY)))


@resembles("retry-declined")
def handler_takes_what_the_policy_leaves():
    return Scene(build(Log, "^>call", call=(raises(ValueError()), {**QUICK_RETRY, "error_handler": says("spare")})))
