"""The rows of the Threads view, without an app."""

import time
from itertools import pairwise
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, Send
from stepscope.samples import subgraph

from stepscope.analysis.threads import Timeline
from stepscope.ui.lanes.bars import Axis
from stepscope.ui.lanes.tracks import paint_track
from tests.support import MODES, run_of


class State(TypedDict):
    n: int


def tracks_of(run):
    timeline = Timeline(run)
    while timeline.update(3):
        pass
    return timeline.tracks


def test_a_long_task_is_drawn_though_short_ones_share_its_first_column():
    nodes = [(f"quick{number}", lambda state: {}) for number in range(3)] + [("slow", lambda state: time.sleep(0.3))]
    run = run_of(StateGraph(State).add_sequence(nodes).add_edge(START, "quick0").compile(), {"n": 0})
    axis = Axis(0, run.now, 40)
    paint_track(axis, tracks_of(run)[0], None)
    assert "slow██████" in axis.line().text


@pytest.mark.parametrize("mode", MODES)
def test_each_attempt_is_on_the_thread_that_ran_it_and_none_overlap(mode):
    def flaky(job, runtime):
        time.sleep(0.005)
        if runtime.execution_info.node_attempt == 1:
            raise ConnectionError

    builder = StateGraph(State).add_node(flaky, retry_policy=RetryPolicy(initial_interval=0.01, jitter=False))
    graph = builder.add_conditional_edges(START, lambda state: [Send("flaky", {})] * 20).compile()
    tracks = tracks_of(run_of(graph, {"n": 0}, mode))
    assert sum(len(track.stretches) for track in tracks) == 40 and {track.number for track in tracks} == {0}
    assert all(one.start <= other.start for track in tracks for one, other in pairwise(track.stretches))
    last_attempts = [[each for each in track.stretches if each.attempt] for track in tracks]
    assert all(one.end <= other.start for stretches in last_attempts for one, other in pairwise(stretches))


def test_a_subgraphs_tasks_lie_beneath_their_caller_on_its_thread():
    tracks = tracks_of(run_of(subgraph.graph, subgraph.SAMPLE_INPUT))
    (nested,) = [track for track in tracks if track.number]
    assert [stretch.task.node for stretch in nested.stretches] == ["sketch", "expand"]
