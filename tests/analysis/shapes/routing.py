"""Joins, gotos, keys and settings that go astray, and sound ones like them. The expectations are model-labelled."""

import operator
from dataclasses import dataclass
from typing import Annotated

from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import END, START
from langgraph.types import CachePolicy, Command, Send, interrupt
from pydantic import BaseModel

from tests.analysis.harness import THREAD, Log, Scene, build, gives, resembles, says, state

DEFERRED = {"defer": True}


def goes(target, **options):
    return lambda s: Command(goto=target, **options)


def laps(node, times, back):
    return {node: lambda s: back if s["log"].count(node) < times else END}


@gives("join-twice", "join", "c", "a", says='add_edge(["a", "c"], "join")')
def uneven_branches_in_a_subgraph():
    return Scene(build(Log, "^>inner", inner=build(Log, "^>a>join ^>b>b2>c>join")))


@gives("join-twice", "join", "c")
def uneven_branches_of_commands_and_routers():
    return Scene(build(Log, "^>a ^>b>c", {"c": lambda s: "join"}, a=goes("join"), join=says("join")))


@gives("join-twice", "join", "extra")
def one_send_takes_a_detour():
    routers = {START: lambda s: [Send("work", n) for n in range(3)]}
    return Scene(build(Log, "extra>join", routers, work=lambda n: Command(goto="join" if n else "extra")))


@resembles("join-twice")
def even_branches():
    return Scene(build(Log, "^>a>join ^>b>join"))


@resembles("join-twice")
def uneven_branches_with_one_join_edge_in_a_loop():
    return Scene(build(Log, "^>fork>a fork>b>c a+c>join", laps("join", 3, "fork")))


@resembles("join-twice")
def uneven_branches_with_a_deferred_join():
    return Scene(build(Log, "^>a>join ^>b>c>join", join=(says("join"), DEFERRED)))


@resembles("join-twice")
def loop_beside_another_branch():
    return Scene(build(Log, "^>agent tools>agent ^>x>y>z", laps("agent", 3, "tools")))


@resembles("join-twice")
def every_stage_of_a_loop_reports_to_a_side_node():
    graph = build(Log, "^>a>b a>audit b>audit", laps("b", 2, "a"))
    return Scene(graph)


@resembles("join-twice")
def supervisor_sends_out_different_workers_on_each_lap():
    laps = [END, ["b", "c"], ["a", "b"]]
    return Scene(build(Log, "^>boss a>boss b>boss c>boss", {"boss": lambda s: laps.pop()}))


@resembles("join-twice")
def branch_retries_itself_beside_another():
    return Scene(build(Log, "^>a ^>b>c>d", laps("a", 3, "a")))


@resembles("join-twice")
def branch_is_redone_after_a_check_beside_another():
    return Scene(build(Log, "^>write>check ^>b>c>d>e", laps("check", 2, "write")))


@resembles("join-never")
def only_one_branch_runs_and_has_its_own_edge():
    return Scene(build(Log, "a>join b>join", {START: lambda s: "a"}))


@gives("join-never", "join", "b", says="never ran")
def goto_skips_a_branch_in_a_subgraph():
    return Scene(build(Log, "^>inner", inner=build(Log, "^>pick a+b>join", pick=goes("a"))))


@gives("join-never", "review", "b", says="did not run again")
def only_one_branch_is_redone():
    return Scene(build(Log, "^>a ^>b a+b>review", laps("review", 2, "a")))


@resembles("join-never")
def one_of_two_joins_fires():
    return Scene(build(Log, "^>a a+b>join a+c>join", {START: lambda s: "b"}))


@resembles("join-never")
def join_waits_through_an_interrupt():
    graph = build(Log, "^>a ^>b>ask a+ask>join", checkpointer=InMemorySaver(), ask=lambda s: {"log": [interrupt("?")]})
    return Scene(graph, config=THREAD, resume=["yes"])


@resembles("join-never")
def loop_is_left_before_its_join():
    return Scene(build(Log, "^>a a+b>join join>a", laps("a", 2, "b")))


class Price(BaseModel):
    discount: int = 0


@gives("unknown-key", "a", says="Did you mean `discount`?")
def misspelt_key_in_a_command_on_pydantic_state():
    return Scene(build(Price, "^>a", a=lambda s: Command(update={"discont": 1})))


@gives("unknown-key", "work", says="Did you mean `log`?")
def misspelt_key_in_sends():
    return Scene(build(Log, "", {START: lambda s: [Send("work", {"n": 1})] * 3}, work=lambda job: {"logs": [1]}))


@gives("unknown-key", "a", says="Add `score`")
def subgraph_node_writes_a_key_of_the_parent():
    return Scene(build(state(log=list, score=int), "^>inner", inner=build(Log, "^>a", a=lambda s: {"score": 1})))


@gives("unknown-key", "inner", says="`lgo`")
def misspelt_key_in_a_command_to_the_parent():
    inner = build(Log, "^>a", a=goes("b", update={"lgo": [1]}, graph=Command.PARENT))
    return Scene(build(Log, "^>inner", inner=inner, b=says("b")))


@gives("unknown-key", "__start__", says="The input has `discuont`")
def misspelt_key_in_the_input():
    return Scene(build(state(discount=int), "^>a", a=lambda s: {}), {"discuont": 1})


@resembles("unknown-key")
def private_keys_of_parent_and_subgraph():
    inner = build(state(answer=str, scratch=str), "^>a", a=lambda s: {"answer": "x", "scratch": "y"})
    graph = build(state(answer=str, answers=int), "^>inner>wrap", inner=inner, wrap=lambda s: inner.invoke(s))
    return Scene(graph, {"answers": 1, "request_id": 7})


@resembles("unknown-key")
def send_task_hands_back_its_payload():
    return Scene(build(Log, "", {START: lambda s: [Send("work", {"n": 1})]}, work=lambda job: {**job, "log": [1]}))


@gives("unknown-goto", "a", says="A router of `a` chose `shpi`")
def router_names_no_node():
    return Scene(build(Log, "^>a", {"a": lambda s: "shpi"}, ship=says("ship")))


@gives("unknown-goto", "a", says="Did you mean `worker`?")
def send_names_no_node():
    return Scene(build(Log, "^>a", a=goes([Send("workers", 1)]), worker=says("w")))


@gives("unknown-goto", "a", says="Command.PARENT")
def goto_names_a_node_of_the_parent():
    return Scene(build(Log, "^>inner", inner=build(Log, "^>a", a=goes("outer")), outer=says("outer")))


@gives("unknown-goto", "a", says="constant `END`")
def goto_spells_out_end():
    return Scene(build(Log, "^>a", a=goes("END")))


@resembles("unknown-goto")
def goto_the_parent_and_then_the_end():
    inner = build(Log, "^>a>never", a=goes("outer", graph=Command.PARENT, update={"log": ["a"]}))
    return Scene(build(Log, "^>inner", inner=inner, outer=goes(END)))


@gives("goto-plus-edge", "a", "b", says="`END`")
def goto_end_does_not_stop_the_edge():
    return Scene(build(Log, "^>a>b", a=goes(END)))


@gives("goto-plus-edge", "inner", "b", "c")
def goto_from_a_subgraph_whose_node_has_an_edge():
    return Scene(build(Log, "^>inner>b", inner=build(Log, "^>a", a=goes("c", graph=Command.PARENT)), c=says("c")))


@resembles("goto-plus-edge")
def goto_with_an_edge_to_the_end_or_to_the_same_node():
    return Scene(build(Log, "^>a>$ b>c", a=goes("b"), b=goes("c")))


@resembles("goto-plus-edge")
def command_that_only_updates():
    return Scene(build(Log, "^>a>b", a=lambda s: Command(update={"log": ["a"]})))


@resembles("goto-plus-edge")
def sends_with_an_edge_to_a_deferred_node():
    return Scene(build(Log, "^>a>sum", a=goes([Send("work", 1)]), work=says("w"), sum=(says("sum"), DEFERRED)))


@gives("ignored-setting", says="`recursion_limit=50` is inside `configurable`")
def recursion_limit_in_configurable():
    return Scene(build(Log, "^>a"), config={"configurable": {"recursion_limit": 50}})


@gives("ignored-setting", says='"max_concurrency": 2')
def misspelt_setting():
    return Scene(build(Log, "^>a"), config={"max_concurency": 2})


@resembles("ignored-setting")
def settings_in_their_places():
    return Scene(build(Log, "^>a"), config={"max_concurrency": 2, "configurable": {"max_retries": 3, "user": "al"}})


class Budget(BaseModel):
    left: Annotated[int, operator.add] = 10


@dataclass
class Plain:
    left: int = 10
    spent: Annotated[int, operator.add] = 0


@gives("ignored-setting", says="`left` started as 0, not as its default 10")
def default_of_a_key_with_a_reducer():
    return Scene(build(Budget, "^>a", a=lambda s: {"left": -1}))


@resembles("ignored-setting")
def default_is_replaced_by_the_input():
    return Scene(build(Budget, "^>a", a=lambda s: {"left": -1}), {"left": 5})


@resembles("ignored-setting")
def defaults_that_hold():
    return Scene(build(Plain, "^>a", a=lambda s: {"spent": s.left}))


Query = state(city=str, request=int, answer=str)


def looks_up(policy=None, cache=InMemoryCache, paths="^>look", routers=None, **nodes):
    look = (lambda s: {"answer": s["city"].upper()}, {"cache_policy": policy or CachePolicy()})
    return build(Query, paths, routers, cache=cache and cache(), look=look, **nodes)


def looks_up_in_a_loop(**options):
    routers = {"next": lambda s: "look" if s["request"] < 4 else END}
    graph = looks_up(paths="^>look>next", routers=routers, next=lambda s: {"request": s["request"] + 1}, **options)
    return Scene(graph, {"city": "Oslo", "request": 0})


@gives("cache-miss", "look", says="differed in `request`")
def request_id_defeats_the_cache_across_runs():
    first, *rest = ({"city": "Oslo", "request": n} for n in range(3))
    return Scene(looks_up(), first, then=rest)


@gives("cache-miss", "look", says="no cache")
def cache_policy_without_a_cache():
    return looks_up_in_a_loop(cache=None)


@resembles("cache-miss")
def key_func_picks_the_key():
    return looks_up_in_a_loop(policy=CachePolicy(key_func=lambda s: s["city"]))


@resembles("cache-miss")
def different_questions():
    first, *rest = ({"city": city, "request": 1} for city in ("Oslo", "Rome", "Lima", "Baku"))
    return Scene(looks_up(), first, then=rest)


def asks(_):
    return {"log": [interrupt("?")]}


@gives("replayed-node", "ask", says="of inner")
def interrupt_in_a_subgraph():
    graph = build(Log, "^>inner", checkpointer=InMemorySaver(), inner=build(Log, "^>a>ask", ask=asks))
    return Scene(graph, config=THREAD, resume=["yes"])


@gives("replayed-node", "work")
def interrupt_in_a_send_task():
    graph = build(Log, "", {START: lambda s: [Send("work", 1)]}, checkpointer=InMemorySaver(), work=asks)
    return Scene(graph, config=THREAD, resume=["yes"])


@gives("replayed-node", "flow", modes=("sync",))
def interrupt_in_an_entrypoint():
    @entrypoint(checkpointer=InMemorySaver())
    def flow(_):
        return interrupt("?")

    return Scene(flow, config=THREAD, resume=["yes"])


@resembles("replayed-node")
def pause_between_nodes():
    graph = build(Log, "^>a>b").builder.compile(checkpointer=InMemorySaver(), interrupt_before=["b"])
    return Scene(graph, config=THREAD, then=[None])


@resembles("replayed-node")
def new_input_instead_of_an_answer():
    return Scene(build(Log, "^>ask", checkpointer=InMemorySaver(), ask=asks), config=THREAD, then=[{}])
