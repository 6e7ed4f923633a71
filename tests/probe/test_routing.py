"""What triggered each task: edges, routers, Command, Send, joins and deferred nodes."""

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.types import Command, Send

from tests.probe.graphs import State, agreed, line, looping, nodes_by_step, observed, says, side_by_side, task_of


def test_each_way_to_trigger_a_node_is_told_apart(mode):
    builder = line(a=lambda state: Command(update={"n": 1}, goto=["by_goto", Send("by_send", "payload")]))
    for name in ("by_edge", "by_router", "by_goto", "by_send", "by_join"):
        builder.add_node(name, says(name))
    builder.add_edge("a", "by_edge").add_edge(["a"], "by_join").add_conditional_edges("a", lambda state: "by_router")
    run = agreed(builder.compile(), {}, mode)
    source = task_of(run, "a")
    assert {task.node: source.route_to(task.node) for task in run.steps[2].tasks} == {
        f"by_{kind}": kind for kind in ("edge", "router", "goto", "send", "join")
    }
    assert all(list(task.sources) == [source] for task in run.steps[2].tasks)
    assert task_of(run, "by_send").input == "payload"
    assert task_of(run, "by_goto").input == {"n": 1, "log": []}


def test_what_the_engine_ignores_is_noted(mode):
    graph = line(
        a=lambda state: {"n": 1, "lgo": []}, b=lambda state: Command(update={"m": 1}, goto="nowhere")
    ).compile()
    run = agreed(graph, {"typo": 1}, mode)
    assert [task_of(run, node).notes.unknown_keys for node in (START, "a", "b")] == [["typo"], ["lgo"], ["m"]]
    assert task_of(run, "b").notes.gotos == ["nowhere"]


def test_several_commands_from_one_node_are_several_writes(mode):
    run = agreed(line(a=lambda state: [Command(update={"log": [n]}) for n in (1, 2)]).compile(), {}, mode)
    assert [(fold.task.node, fold.after) for fold in run.steps[1].merges[0].folds] == [("a", [1]), ("a", [1, 2])]


def test_a_deferred_node_runs_once_after_everything_else(mode):
    builder = side_by_side(short=says("short"), long=says("long"))
    builder.add_node("longer", says("longer")).add_node("last", says("last"), defer=True)
    builder.add_edge("long", "longer").add_edge("short", "last").add_edge("longer", "last")
    run = agreed(builder.compile(), {}, mode)
    assert nodes_by_step(run.root) == [["long", "short"], ["longer"], ["last"]]
    assert task_of(run, "last").info.deferred
    assert [source.node for source in task_of(run, "last").sources] == ["short", "longer"]


def test_a_join_that_still_waits_at_the_end(mode):
    builder = line(a=says("a")).add_node("never", says("never")).add_node("join", says("join"))
    [waiting] = agreed(builder.add_edge(["a", "never"], "join").compile(), {}, mode).root.waiting
    assert (waiting.node, waiting.arrived, waiting.missing) == ("join", ["a"], ["never"])


def test_a_loop_meets_the_recursion_limit(mode):
    graph = looping(State, lambda state: {"n": state["n"] + 1}, 100).compile()
    run = agreed(graph, {"n": 0}, mode, {"recursion_limit": 4})
    assert run.root.error.type == "GraphRecursionError"
    assert [step.number for step in run.steps] == [0, 1, 2, 3, 4]
    assert (run.root.visits["work"], run.root.crossings["work", "work"], run.config["recursion_limit"]) == (4, 3, 4)


def test_a_command_as_the_input(mode):
    graph = line(a=says("a"), b=says("b")).compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    observed(graph, {"n": 1}, mode, config)
    run = observed(graph, Command(update={"log": ["added"]}, goto="b"), mode, config)
    assert task_of(run, "b").input == {"n": 1, "log": ["a", "b", "added"]}
    assert [change.key for change in run.root.changes if change.cause == "input"] == ["log"]
