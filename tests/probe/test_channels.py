"""Every built-in channel and every kind of schema, against `stream_mode="values"`."""

import operator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph import channels
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.types import Overwrite
from pydantic import BaseModel

from stepscope.events.snapshot import snapshot
from tests.probe.graphs import (
    agreed,
    chunks_of,
    folds_of,
    line,
    observed,
    says,
    side_by_side,
    since_1_3,
    states_of,
    task_of,
)


def add_batch(before, writes):
    return [*before, *(item for write in writes for item in write)]


def through(channel, *written):
    """The writers share a step. Two more steps follow, in which the key may expire or appear."""
    schema = TypedDict("Keyed", {"key": Annotated[list, channel], "n": int})  # noqa: UP013
    writers = {f"w{at}": lambda state, value=value: {"key": value} for at, value in enumerate(written)}
    builder = side_by_side(schema, **writers)
    builder.add_sequence([("next", lambda state: {"n": 1}), ("last", lambda state: {"n": 2})])
    return builder.add_edge("w0", "next")


CHANNELS = {
    "LastValue": (channels.LastValue(list), [[1]], ["replace"]),
    "LastValueAfterFinish": (channels.LastValueAfterFinish(list), [[1]], ["replace"]),
    "AnyValue": (channels.AnyValue(list), [[1], [2]], ["batch", "batch"]),
    "EphemeralValue": (channels.EphemeralValue(list), [[1]], ["replace"]),
    "UntrackedValue": (channels.UntrackedValue(list, guard=False), [[1], [2]], ["batch", "batch"]),
    "Topic": (channels.Topic(int), [[1, 2], 3], ["batch", "batch"]),
    "Topic accumulating": (channels.Topic(int, accumulate=True), [1, 2], ["batch", "batch"]),
    "BinaryOperatorAggregate": (channels.BinaryOperatorAggregate(list, operator.add), [[1], [2]], ["reducer"] * 2),
    "DeltaChannel": (channels.DeltaChannel(add_batch), [[1], [2]], ["batch", "batch"]),
    "NamedBarrierValue": (channels.NamedBarrierValue(str, {"a", "b"}), ["a", "b"], ["batch", "batch"]),
    "NamedBarrierValueAfterFinish": (channels.NamedBarrierValueAfterFinish(str, {"a"}), ["a"], ["replace"]),
}


@pytest.mark.parametrize("name", CHANNELS)
def test_the_state_after_each_step_is_the_engines(name, mode):
    channel, written, vias = CHANNELS[name]
    graph = through(channel, *written).compile()
    run = agreed(graph, {"n": 0}, mode)
    # A write that does not show yet gives no chunk.
    changing = [state for state, _ in groupby(states_of(run))]
    assert changing == chunks_of(graph, {"n": 0}, mode, stream_mode="values")
    assert [(fold.written, fold.via) for fold in folds_of(run.steps[1], "key")] == list(zip(written, vias, strict=True))
    assert run.root.graph.keys["key"].channel == name.split()[0]
    assert all(change.change != "same" and change.cause != "mutated" for change in run.root.changes)


def test_a_write_beside_an_overwrite_is_called_dropped_only_if_it_was(mode):
    run = agreed(through(channels.DeltaChannel(add_batch), Overwrite([1]), [2]).compile(), {"key": [0]}, mode)
    assert (folds_of(run.steps[1], "key")[1].via == "dropped") == (2 not in run.root.output["key"])


@since_1_3
def test_a_transcript(mode):
    from langgraph.channels.transcript import TranscriptChannel

    graph = through(TranscriptChannel(list), [AIMessage("a", id="1")], [AIMessage("b", id="2")]).compile()
    run = agreed(graph, {"n": 0}, mode)
    assert states_of(run) == chunks_of(graph, {"n": 0}, mode, stream_mode="values")
    assert [fold.via for fold in folds_of(run.steps[1], "key")] == ["batch", "batch"]


@since_1_3
def test_a_write_that_a_transcript_ignores_is_no_output(mode):
    from langgraph.channels.transcript import TranscriptChannel

    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    assert agreed(line(Chat, a=lambda state: None).compile(), {"messages": []}, mode).root.output is None


def test_a_delta_channel_is_loaded_from_its_checkpoints(mode):
    graph = through(channels.DeltaChannel(add_batch), [1], [2]).compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    observed(graph, {"n": 0}, mode, config)
    run = observed(graph, {"n": 0}, mode, config)
    assert run.root.state_before(run.steps[0])["key"] == [1, 2]
    assert run.root.output["key"] == [1, 2, 1, 2]


class Typed(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


@dataclass
class Data:
    n: int = 0
    log: Annotated[list[str], operator.add] = field(default_factory=list)


class Model(BaseModel):
    n: int = 0
    log: Annotated[list[str], operator.add] = []


@pytest.mark.parametrize("schema", [Typed, Data, Model])
def test_each_kind_of_schema_as_input_and_as_a_return_value(schema, mode):
    graph = line(schema, a=says("a"), b=lambda state: schema(n=5, log=["b"])).compile()
    start = schema(n=1, log=["start"])
    run = agreed(graph, start, mode)
    assert states_of(run) == chunks_of(graph, start, mode, stream_mode="values")
    assert task_of(run, "b").input == {"n": 1, "log": ["start", "a"]}
    assert not task_of(run, "b").notes.unknown_keys


def test_a_value_that_fails_validation_in_the_next_step_is_located(mode):
    run = agreed(line(Model, a=lambda state: {"log": [7]}, b=says("b")).compile(), {"log": ["fine"]}, mode)
    assert run.root.error.invalid == [["log", 1]]
    assert run.steps[-1].merged and run.steps[-1].tasks[0].node == "a"


def test_private_keys_and_narrow_schemas(mode):
    class Private(TypedDict):
        draft: str

    class Output(TypedDict):
        n: int

    class Whole(Typed):
        remaining: RemainingSteps

    builder = StateGraph(Whole, output_schema=Output)
    builder.add_node("a", lambda state: {"draft": "x" * 3, "log": ["a"]})
    builder.add_node("b", lambda state: {"n": len(state["draft"])}, input_schema=Private)
    run = agreed(builder.add_edge(START, "a").add_edge("a", "b").compile(), {"n": 0}, mode)
    assert run.root.output == {"n": 3}
    assert task_of(run, "b").input == {"draft": "xxx"}


def test_a_state_that_is_one_bare_value(mode):
    run = agreed(line(Annotated[list, operator.add], a=lambda state: [len(state)]).compile(), ["x"], mode)
    assert run.root.output == ["x", 1]
    assert task_of(run, "a").input == ["x"]


@pytest.mark.parametrize("keys", ["n", ["log"]])
def test_the_callers_output_keys(keys, mode):
    run = agreed(line(a=says("a")).compile(), {"n": 1}, mode, output_keys=keys)
    assert run.root.output in (1, {"log": ["a"]})


def test_a_run_that_writes_nothing_returns_none(mode):
    assert agreed(line(a=lambda state: None).compile(), {}, mode).root.output is None


def test_a_graph_built_from_channels_alone(mode):
    graph = Pregel(
        nodes={"double": NodeBuilder().subscribe_only("a").do(lambda text: text * 2).write_to("b")},
        channels={"a": channels.EphemeralValue(str), "b": channels.LastValue(str)},
        input_channels="a",
        output_channels="b",
    )
    run = agreed(graph, "ab", mode)
    assert run.root.output == snapshot("abab")
    assert task_of(run, "double").input == "ab"
