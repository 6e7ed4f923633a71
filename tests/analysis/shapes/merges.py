"""Writes that are lost, doubled or made in place, and sound ones like them. The expectations are model-labelled."""

import json
import operator
import time
from dataclasses import dataclass, field
from typing import Annotated

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt
from pydantic import BaseModel

from tests.analysis.harness import THREAD, Log, Scene, build, gives, resembles, says, state

Items = state(items=list, total=int)


def fan_in(kind, reducer, *values, routed=False):
    """Nodes a, b, c... write the values to one key in one step."""
    nodes = {name: (lambda s, value=value: {"key": value}) for name, value in zip("abcdef", values, strict=False)}
    routers = dict.fromkeys(nodes, lambda s: END) if routed else None
    paths = " ".join(f"^>{name}>after" for name in nodes)
    return Scene(build(state(key=Annotated[kind, reducer]), paths, routers, after=lambda s: {}, **nodes))


def until(key, length, node="a"):
    return {node: lambda s: node if len(s[key]) < length else END}


@gives("lost-write", "b", "a", says="wrote 2")
def lambda_keeps_the_last_of_rising_numbers():
    return fan_in(int, lambda old, new: new, 1, 2)


@gives("lost-write", "b", "a", says='"apples"')
def lambda_keeps_the_last_string():
    return fan_in(str, lambda old, new: new, "apples", "pears")


@gives("lost-write", "c", "a", "b")
def lambda_keeps_the_last_list_unless_it_is_none():
    return fan_in(list, lambda old, new: old if new is None else new, ["x"], ["y"], ["z"])


@gives("lost-write", "b", "a")
def lambda_keeps_the_last_dict():
    return fan_in(dict, lambda old, new: new, {"x": 1}, {"y": 2})


@gives("lost-write", "b", "a")
def named_reducer_keeps_the_last_of_rising_numbers():
    def take_last(old, new):
        return new

    return fan_in(int, take_last, 1, 2)


@gives("lost-write", "work")
def sends_replace_each_other_in_a_subgraph():
    schema = state(key=Annotated[int, lambda old, new: new])
    inner = build(schema, "", {START: lambda s: [Send("work", n) for n in (5, 9, 2)]}, work=lambda n: {"key": n})
    return Scene(build(state(key=int), "^>inner", inner=inner))


@gives("lost-write", "b", "a", "c", says="`Overwrite`")
def overwrite_between_two_siblings():
    return fan_in(list, operator.add, ["a"], Overwrite(["fresh"]), ["c"])


@resembles("lost-write")
def overwrite_in_a_step_of_its_own():
    return Scene(build(Log, "^>a>reset>b", reset=lambda s: {"log": Overwrite([])}))


@resembles("lost-write")
def max_of_rising_numbers():
    return fan_in(int, lambda a, b: max(a, b), 1, 2, 3)


@resembles("lost-write")
def max_of_mixed_numbers():
    return fan_in(float, lambda a, b: max(a, b), 2, 0.5, 3.5)


@resembles("lost-write")
def min_of_falling_numbers():
    return fan_in(int | None, lambda a, b: b if a is None else min(a, b), 9, 5, 2)


@resembles("lost-write")
def best_by_score():
    return fan_in(dict, lambda a, b: b if b["score"] > a.get("score", 0) else a, {"score": 1}, {"score": 2})


@resembles("lost-write")
def latest_date():
    return fan_in(str, lambda a, b: max(a, b), "2026-01-01", "2026-03-01")


@resembles("lost-write")
def latest_by_timestamp():
    def latest(a, b):
        return b if b["ts"] > a.get("ts", 0) else a

    return fan_in(dict, latest, {"ts": 1, "price": 9}, {"ts": 2, "price": 7})


@resembles("lost-write")
def longer_text():
    def keep_longer(a, b):
        return max(a, b, key=len)

    return fan_in(str, keep_longer, "short", "much more")


@resembles("lost-write")
def union_of_growing_sets():
    return fan_in(set, lambda a, b: a | b, {1}, {1, 2})


@resembles("lost-write")
def dicts_are_merged():
    return fan_in(dict, lambda a, b: {**a, **b}, {"x": 1}, {"x": 1, "y": 2}, {"z": 3})


@resembles("lost-write")
def flags_are_ored():
    return fan_in(bool, lambda a, b: a or b, False, True, True)


@resembles("lost-write")
def siblings_agree():
    return fan_in(str, lambda old, new: new, "same", "same")


@resembles("lost-write")
def sum_that_starts_with_zero():
    return fan_in(int, lambda a, b: a + b, 0, 4)


@gives("duplicated-items", "b", says="1 item")
def node_returns_old_plus_new():
    return Scene(build(Log, "^>a>b", b=lambda s: Command(update={"log": [*s["log"], "b"]})))


@gives("duplicated-items", "b")
def node_returns_its_state():
    return Scene(build(Log, "^>a>b", b=lambda s: s))


@gives("duplicated-items", "a")
def loop_returns_old_plus_an_equal_item():
    return Scene(build(Log, "^>a", until("log", 9), a=lambda s: {"log": [*s["log"], "tick"]}))


class Notes(BaseModel):
    log: Annotated[list[dict], operator.add] = []


@gives("duplicated-items", "c")
def pydantic_node_returns_its_state():
    a, b = lambda s: {"log": [{"n": 1}]}, lambda s: {"log": [{"n": 2}]}
    return Scene(build(Notes, "^>a>b>c", a=a, b=b, c=lambda s: s))


class Words(BaseModel):
    log: Annotated[list[str], operator.add] = []


@gives("duplicated-items", "b")
def pydantic_node_returns_old_plus_new():
    return Scene(build(Words, "^>first>b", b=lambda s: {"log": [*s.log, "b"]}))


@gives("duplicated-items", "work")
def sends_are_given_the_state_and_hand_it_back():
    routers = {"plan": lambda s: [Send("work", s), Send("work", s)]}
    return Scene(build(Log, "^>plan", routers, work=lambda s: {"log": [*s["log"], "done"]}))


@gives("duplicated-items", "b", says="50 items")
def long_list_is_handed_back():
    return Scene(build(Log, "^>b", b=lambda s: {"log": [*s["log"], "b"]}), {"log": list(range(50))})


@gives("duplicated-items", "inner")
def subgraph_never_touches_the_key():
    return Scene(build(Log, "^>a>inner", inner=build(Log, "^>idle", idle=lambda s: {})))


@gives("duplicated-items", "inner")
def subgraph_is_resumed_from_its_checkpoint():
    inner = build(Log, "^>ask", ask=lambda s: {"log": [interrupt("?")]})
    return Scene(build(Log, "^>first>inner", checkpointer=InMemorySaver(), inner=inner), config=THREAD, resume=["yes"])


@gives("duplicated-items", "inner", says="the 5")
def subgraph_returns_a_running_total():
    schema = state(spent=Annotated[int, operator.add])
    return Scene(build(schema, "^>inner", inner=build(schema, "^>a", a=lambda s: {"spent": 1})), {"spent": 5})


@gives("duplicated-items", "__start__", says="The input")
def caller_sends_the_history_again():
    graph = build(Log, "^>reply", checkpointer=InMemorySaver())
    return Scene(graph, {"log": ["hi"]}, THREAD, then=[{"log": ["hi", "reply", "more"]}])


@resembles("duplicated-items")
def same_item_on_every_lap():
    return Scene(build(Log, "^>a", until("log", 5)))


@resembles("duplicated-items")
def same_pair_on_every_lap():
    return Scene(build(Log, "^>a", until("log", 7), a=lambda s: {"log": ["tick", "tock"]}))


@resembles("duplicated-items")
def equal_items_from_several_nodes():
    return Scene(build(Log, "^>a>b>c", a=says(1), b=says(1), c=lambda s: {"log": [1, 1, 1]}))


@resembles("duplicated-items")
def second_answer_happens_to_begin_like_the_first():
    a, b = lambda s: {"log": json.loads('["search"]')}, lambda s: {"log": json.loads('["search", "sum"]')}
    return Scene(build(Log, "^>a>b", a=a, b=b))


@resembles("duplicated-items")
def subgraph_shares_messages():
    inner = build(MessagesState, "^>a", a=lambda s: {"messages": [*s["messages"], AIMessage("hello")]})
    return Scene(build(MessagesState, "^>inner>again", inner=inner, again=inner), {"messages": [("user", "hi")]})


@resembles("duplicated-items")
def reducer_skips_what_it_has():
    schema = state(log=Annotated[list, lambda old, new: old + [item for item in new if item not in old]])
    return Scene(build(schema, "^>a>inner", inner=build(schema, "^>b")))


@resembles("duplicated-items")
def wrapper_returns_only_the_new_part():
    inner = build(Log, "^>b")
    return Scene(build(Log, "^>a>wrap", wrap=lambda s: {"log": inner.invoke(s)["log"][len(s["log"]) :]}))


def appends(key, item, returns=None):
    def node(s):
        s[key].append(item)
        return returns(s) if returns else {}

    return node


@gives("state-mutated", "b", says="7 was added to `items`")
def append_that_is_never_returned():
    return Scene(build(Items, "^>a>b>c", a=lambda s: {"items": [1]}, b=appends("items", 7), c=lambda s: {}))


@gives("state-mutated", "edit", says="of wrap")
def append_in_a_subgraph():
    inner = build(state(items=list), "^>edit", edit=appends("items", 7))
    return Scene(build(Items, "^>wrap", wrap=lambda s: {"total": len(inner.invoke(s)["items"])}), {"items": []})


@gives("state-mutated", "a", says="applied twice")
def append_and_return_the_same_item():
    return Scene(build(Log, "^>a", a=appends("log", "x", lambda s: {"log": ["x"]})), {"log": ["first"]})


@gives("state-mutated", "a", says="applied twice", also=("duplicated-items",))
def append_and_return_the_list_to_a_reducer():
    return Scene(build(Log, "^>a", a=appends("log", "x", lambda s: {"log": s["log"]})), {"log": ["first"]})


@gives("state-mutated", "a", says="A router of `a`")
def router_pops_what_its_node_wrote():
    return Scene(build(Items, "^>a", {"a": lambda s: s["items"].pop() and END}, a=lambda s: {"items": [1, 2]}))


@gives("state-mutated", "a", says="or its router")
def router_pops_from_a_queue():
    graph = build(Items, "^>a", {"a": lambda s: "a" if s["items"].pop() else END}, a=lambda s: {"total": 1})
    return Scene(graph, {"items": [0, 1, 1]})


@gives("state-mutated", "work", says="`options.seen`")
def send_task_edits_a_shared_dict():
    routers = {"plan": lambda s: [Send("work", s["options"])]}
    graph = build(state(options=dict), "^>plan", routers, plan=lambda s: {}, work=lambda job: job.update(seen=True))
    return Scene(graph, {"options": {}})


class Profile(BaseModel):
    name: str


class Account(BaseModel):
    profile: Profile


@gives("state-mutated", "rename", says='`profile.name` became "Bo"')
def field_of_a_nested_model_is_set():
    graph = build(Account, "^>rename", rename=lambda s: setattr(s.profile, "name", "Bo"))
    return Scene(graph, {"profile": Profile(name="Al")})


@dataclass
class Cart:
    items: list = field(default_factory=list)


@gives("state-mutated", "a", says="2 attempts")
def append_and_return_under_a_retry():
    def a(s):
        s.items.append("fee")
        if len(s.items) < 2:
            raise ConnectionError
        return {"items": s.items}

    policy = RetryPolicy(initial_interval=0.001, jitter=False)
    return Scene(build(Cart, "^>a", a=(a, {"retry_policy": policy})), {"items": []})


@gives("state-mutated", "edit", says="`messages[0].content`")
def message_is_edited_and_not_returned():
    def edit(s):
        s["messages"][0].content = "redacted"
        return {"messages": [AIMessage("done")]}

    return Scene(build(MessagesState, "^>edit", edit=edit), {"messages": [HumanMessage("hi")]})


@gives("state-mutated", "edit", says="`items[40].seen`")
def edit_deep_in_a_large_state():
    nodes = {
        "load": lambda s: {"items": [{"n": n} for n in range(500)]},
        "edit": lambda s: s["items"][40].update(seen=1),
    }
    return Scene(build(Items, "^>load>edit", **nodes))


def tally(old, new):
    for name, number in new.items():
        old[name] = old.get(name, 0) + number
    return old


def extend_groups(old, new):
    for name, items in new.items():
        old.setdefault(name, []).extend(items)
    return old


def update_in_place(old, new):
    old.update(new)
    return old


def two_writes(kind, reducer, first, second, routed):
    routers = {"b": lambda s: "c"} if routed else None
    nodes = {"a": lambda s: {"key": first}, "b": lambda s: {"key": second}, "c": lambda s: {}}
    return Scene(build(state(key=Annotated[kind, reducer]), "^>a>b" if routed else "^>a>b>c", routers, **nodes))


@gives("state-mutated", "b", says="`tally`")
def counting_reducer_in_place_before_a_router():
    return two_writes(dict, tally, {"n": 1}, {"n": 2}, routed=True)


@gives("state-mutated", "b", says="`extend_groups`")
def nested_reducer_in_place_before_a_router():
    return two_writes(dict, extend_groups, {"x": [1]}, {"x": [2]}, routed=True)


@gives("state-mutated", "b", says="applied twice")
def reducer_in_place_on_a_long_list_before_a_router():
    return two_writes(list, operator.iadd, list(range(500)), ["x"], routed=True)


@gives("state-mutated", "b", says="applied twice")
def reducer_in_place_with_a_router_on_one_of_two_siblings():
    schema = state(log=Annotated[list, operator.iadd])
    return Scene(build(schema, "^>a ^>b", {"b": lambda s: END}))


@gives("state-mutated", "b")
def one_of_two_siblings_sorts_in_place():
    graph = build(Items, "^>b ^>slow", b=lambda s: s["items"].sort(), slow=lambda s: time.sleep(0.2))
    return Scene(graph, {"items": [3, 1, 2]})


@gives("state-mutated", "b", says='"a" was added')
def append_of_an_item_that_was_just_written():
    return Scene(build(Log, "^>a>b", b=appends("log", "a")))


@gives("state-mutated", "a", says="`key.b` became 2")
def entry_is_set_and_another_returned():
    graph = build(
        state(key=Annotated[dict, lambda a, b: a | b]), "^>a", a=lambda s: s["key"].update(b=2) or {"key": {"c": 3}}
    )
    return Scene(graph, {"key": {"a": 1}})


@resembles("state-mutated")
def reducer_in_place_with_no_router():
    return fan_in(list, operator.iadd, ["a"], ["b"], ["a"])


@resembles("state-mutated")
def nested_reducer_in_place_on_a_large_state():
    return two_writes(dict, extend_groups, {str(n): [n] for n in range(2000)}, {"7": [2]}, routed=False)


@resembles("state-mutated")
def nested_reducer_in_place_with_no_router():
    return two_writes(dict, extend_groups, {"x": [1]}, {"x": [2]}, routed=False)


@resembles("state-mutated")
def dict_reducer_in_place_before_routers():
    return fan_in(dict, update_in_place, {"x": 1}, {"y": 2}, {"x": 1, "z": [3]}, routed=True)


@resembles("state-mutated")
def set_reducer_in_place_before_a_router():
    return two_writes(set, update_in_place, {1}, {2}, routed=True)


@resembles("state-mutated")
def append_and_return_with_no_reducer():
    node = appends("items", 1, lambda s: {"items": s["items"]})
    return Scene(build(Items, "^>a", until("items", 80), a=node), {"items": []}, {"recursion_limit": 100})


@resembles("state-mutated")
def append_and_return_in_a_subgraph():
    inner = build(Items, "^>a", a=appends("items", 1, lambda s: s))
    return Scene(build(Items, "^>inner>after", inner=inner, after=lambda s: {}), {"items": [0]})


@resembles("state-mutated")
def item_of_a_large_list_is_edited_and_the_list_returned():
    def edit(s):
        s["items"][3]["done"] = True
        return {"items": s["items"]}

    graph = build(Items, "^>edit>after", {"edit": lambda s: END}, edit=edit, after=lambda s: {})
    return Scene(graph, {"items": [{"n": n} for n in range(500)]})


def edits_a_message(length):
    def edit(s):
        message = s["messages"][-1]
        message.content = "edited"
        return {"messages": [message]}

    graph = build(MessagesState, "^>edit>after", edit=edit, after=lambda s: {"messages": [AIMessage("ok")]})
    return Scene(graph, {"messages": [HumanMessage(f"hi {n}") for n in range(length)]})


@resembles("state-mutated")
def message_is_edited_and_returned():
    return edits_a_message(2)


@resembles("state-mutated")
def message_of_a_long_conversation_is_edited_and_returned():
    return edits_a_message(200)


@resembles("state-mutated")
def message_is_appended_and_the_state_returned():
    node = appends("messages", AIMessage("hello"), lambda s: s)
    return Scene(build(MessagesState, "^>a", {"a": lambda s: END}, a=node), {"messages": [HumanMessage("hi")]})


@resembles("state-mutated")
def message_is_edited_and_returned_before_a_router():
    def edit(s):
        s["messages"][0].content += "!"
        s["messages"][0].additional_kwargs["seen"] = True
        return {"messages": s["messages"][0]}

    graph = build(MessagesState, "^>edit", {"edit": lambda s: END}, checkpointer=InMemorySaver(), edit=edit)
    return Scene(graph, {"messages": ["hi", "there"]}, THREAD, then=[{"messages": ["again"]}])


@resembles("state-mutated")
def entry_is_edited_and_returned_to_a_dict_reducer():
    def edit(s):
        s["key"]["user"]["tags"].append("new")
        return {"key": {"user": s["key"]["user"]}}

    graph = build(state(key=Annotated[dict, operator.or_]), "^>edit>after", edit=edit, after=lambda s: {})
    return Scene(graph, {"key": {"user": {"tags": []}, "other": 1}})


@resembles("state-mutated")
def model_is_edited_and_the_state_returned():
    def rename(s):
        s.profile.name = "Bo"
        return s

    return Scene(build(Account, "^>a", {"a": lambda s: END}, a=rename), {"profile": Profile(name="Al")})


@resembles("state-mutated")
def queue_is_popped_and_returned():
    def a(s):
        return {"total": s["items"].pop(0), "items": s["items"]}

    return Scene(build(Items, "^>a", {"a": lambda s: "a" if s["items"] else END}, a=a), {"items": list(range(50))})


@resembles("state-mutated")
def dict_is_edited_and_returned_before_a_router():
    def a(s):
        s["seen"][str(len(s["seen"]))] = {"at": float("nan"), "tags": {1, 2}, "api_key": "hunter2hunter2"}
        return {"seen": s["seen"]}

    return Scene(build(state(seen=dict), "^>a", until("seen", 40), a=a), {"seen": {}})


@resembles("state-mutated")
def upserting_reducer_edits_items_in_place():
    def upsert(old, new):
        for item in new:
            known = next((each for each in old if each["id"] == item["id"]), None)
            known.update(item) if known else old.append(item)
        return old

    return two_writes(list, upsert, [{"id": 1, "done": False}], [{"id": 1, "done": True}, {"id": 2}], routed=True)


@resembles("state-mutated")
def messages_are_removed():
    trim = lambda s: {"messages": [RemoveMessage(id=s["messages"][0].id)]}  # noqa: E731
    return Scene(build(MessagesState, "^>a", {"a": lambda s: END}, a=trim), {"messages": ["one", "two"]})


@resembles("state-mutated")
def message_gets_its_id_while_another_key_holds_it():
    class Chat(MessagesState):
        draft: AIMessage

    nodes = {"a": lambda s: {"draft": AIMessage("hi")}, "b": lambda s: {"messages": [s["draft"]]}, "c": lambda s: {}}
    return Scene(build(Chat, "^>a>b>c", {"b": lambda s: END}, **nodes))
