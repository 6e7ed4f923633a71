"""A pause is taken out of the run's clock, and what ran beside it is marked."""

import threading
import time
from concurrent.futures import Future
from functools import partial

import pytest

from stepscope.events import tracefile
from stepscope.events.schema import CallEnded, CallStarted, Paused, Resumed
from stepscope.probe import recording
from stepscope.probe.recorder import Recorder
from tests.model.events import folded, read_events
from tests.probe.graphs import PATIENCE, line, says, side_by_side, task_of
from tests.support import MODES, call

PAUSE = 0.05


class Before:
    """A gate that pauses before one node, for as long as `meanwhile` takes."""

    def __init__(self, node, meanwhile):
        self.node, self.meanwhile = node, meanwhile

    def arrive(self, nodes, lineage, hazard):
        if self.node not in nodes:
            return None
        pause = Future()
        threading.Thread(target=lambda: (self.meanwhile(), pause.set_result(None))).start()
        return "breakpoint", pause


def paused_events(graph, mode, gate, folder):
    path = folder / "run.jsonl"
    tracefile.create(path)
    recorder = Recorder(partial(tracefile.append, path), gate=gate)
    recording.start(recorder)
    try:
        call(graph, {}, mode)
    finally:
        recording.stop(recorder)
    return read_events(path)


def times(events, kind):
    return [event.t for event in events if isinstance(event, kind)]


@pytest.mark.parametrize("mode", MODES)
def test_a_pause_is_subtracted_from_the_run_and_the_enclosing_task(mode, tmp_path):
    graph = line(inner=line(a=says("a"), b=says("b")).compile()).compile()
    events = paused_events(graph, mode, Before("b", partial(time.sleep, PAUSE)), tmp_path)
    [run] = folded(events).runs
    paused = times(events, Resumed)[0] - times(events, Paused)[0]
    assert paused > 0
    assert run.now == times(events, CallEnded)[-1] - times(events, CallStarted)[0] - paused
    assert task_of(run, "inner").duration <= run.now
    assert task_of(run, "b").step.fast_path and not any(step.beside_pause for step in run.steps)


def test_the_clock_stands_still_while_paused(tmp_path):
    events = paused_events(line(a=says("a")).compile(), "sync", Before("a", partial(time.sleep, PAUSE)), tmp_path)
    resumed = next(at for at, event in enumerate(events) if isinstance(event, Resumed))
    [run] = folded(events[:resumed]).runs
    assert (run.paused, run.steps[1].pause) == ([run.steps[1]], "breakpoint")
    run.process.last_heard += 10**9
    assert run.now == times(events, Paused)[0] - run.origin


@pytest.mark.parametrize("mode", MODES)
def test_a_sibling_that_runs_on_is_marked_and_keeps_its_own_time(mode, tmp_path):
    started, go, done = threading.Event(), threading.Event(), threading.Event()

    def sibling(state):
        started.set()
        go.wait(PATIENCE)
        time.sleep(PAUSE)
        done.set()

    inner = line(a=lambda state: started.wait(PATIENCE) and None, b=says("b")).compile()
    gate = Before("b", lambda: (go.set(), done.wait(PATIENCE)))
    [run] = folded(paused_events(side_by_side(inner=inner, sibling=sibling).compile(), mode, gate, tmp_path)).runs
    assert task_of(run, "sibling").step.beside_pause
    assert task_of(run, "sibling").duration >= PAUSE * 1e6
    assert task_of(run, "inner").unseen == 0


def test_an_edit_found_at_a_pause_is_part_of_the_next_input(tmp_path):
    def meddle(state):
        state["log"][0]["seen"] = True

    graph = line(fill=lambda state: {"log": [{"id": n} for n in range(20_000)]}, meddle=meddle, b=says("b")).compile()
    [run] = folded(paused_events(graph, "sync", Before("b", lambda: None), tmp_path)).runs
    assert task_of(run, "b").input["log"][0] == {"id": 0, "seen": True}
    assert task_of(run, "meddle").input["log"][0] == {"id": 0}
