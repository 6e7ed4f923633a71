"""Folding the events of real runs: whole, piecemeal, cut short and damaged."""

import pytest
from langgraph.graph import START
from langgraph.types import RetryPolicy, Send

from stepscope.events.schema import Batch, CallEnded, GraphSeen, TaskEnded
from stepscope.model import Trace
from tests.model.events import events_of, folded
from tests.probe.graphs import State, line, says, task_of, with_nodes


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    failures = [ConnectionError()]

    def flaky(state):
        print("trying")
        if failures:
            raise failures.pop()

    nodes = {
        "flaky": (flaky, {"retry_policy": RetryPolicy(initial_interval=0, jitter=False)}),
        "part": lambda n: {"log": [n]},
        "inner": line(leaf=says("leaf")).compile(),
    }
    builder = with_nodes(State, nodes).add_edge(START, "flaky").add_edge("part", "inner")
    graph = builder.add_conditional_edges("flaky", lambda state: [Send("part", n) for n in range(3)]).compile()
    return events_of(lambda: graph.invoke({"n": 1}), tmp_path_factory.mktemp("trace"))


def read_everything(trace):
    """What a screen may ask for at any moment."""
    for run in trace.runs:
        assert run.now >= 0 and run.status
        for step in run.steps:
            assert step.start <= step.barrier <= step.until
            yield step.call.state_before(step), step.call.state_after(step), step.call.output, step.fast_path
            yield [(fold.before, fold.written, fold.after) for merge in step.merges for fold in merge.folds]
            for task in step.tasks:
                assert min(task.duration, task.barrier_wait, task.queued or 0) >= 0
                yield task.node, task.status, task.attempts, task.input


def test_reading_while_the_events_arrive_changes_nothing(events):
    live = Trace()
    for event in events:
        live.apply([event])
        list(read_everything(live))
    assert live.problems == []
    assert list(read_everything(live)) == list(read_everything(folded(events)))


def test_the_parts_of_a_run(events):
    [run] = folded(events).runs
    assert [(step.call.path, step.number) for step in run.steps] == [
        *(((), number) for number in range(4)),
        *((("inner",), number) for number in range(2)),
    ]
    assert run.task_count == sum(len(step.tasks) for step in run.steps) == 8
    assert run.root.visits == {START: 1, "flaky": 1, "part": 3, "inner": 1}
    assert run.root.crossings == {(START, "flaky"): 1, ("flaky", "part"): 3, ("part", "inner"): 3}
    assert [step.nested for step in run.root.steps] == [False, True, False, True]
    assert [line.value for line in run.logs] == ["trying", "trying"]
    assert run.closed[-1] is run.root
    fan = run.steps[2].fans["part"]
    assert (len(fan.tasks), fan.started, fan.ended, fan.failed) == (3, 3, 3, 0)
    assert (fan.start, fan.end) == (min(task.start for task in fan.tasks), max(task.end for task in fan.tasks))
    assert sorted(task.rank for task in fan.tasks) == [1, 2, 3]
    assert run.steps[2].barrier == fan.end and min(task.barrier_wait for task in fan.tasks) == 0


def test_a_trace_that_ends_anywhere_is_a_cut_run(events):
    last = max(at for at, event in enumerate(events) if isinstance(event, CallEnded))
    statuses = set()
    for length in range(last + 1):
        trace = folded(events[:length])
        list(read_everything(trace))
        assert trace.problems == []
        statuses |= {(run.status, run.root.output) for run in trace.runs}
    assert statuses == {("cut", None)}


def test_a_task_that_never_ended_is_running_until_the_last_event(events):
    ending = max(at for at, event in enumerate(events) if isinstance(event, TaskEnded))
    [run] = folded(events[:ending]).runs
    task = task_of(run, "inner")
    assert task.status == "running"
    assert task.until == run.now == run.clock(run.process.last_heard)


def test_any_one_line_may_be_missing(events):
    complaints = 0
    for missing in range(len(events)):
        trace = folded(events[:missing] + events[missing + 1 :])
        list(read_everything(trace))
        complaints += bool(trace.problems)
        assert trace.problems or not isinstance(events[missing], GraphSeen)
    assert complaints


def test_a_cut_run_whose_heartbeats_are_lost_lasts_until_its_last_step(events):
    trace = folded([event for event in events if not isinstance(event, Batch | CallEnded)])
    [run] = trace.runs
    assert (run.status, run.now) == ("cut", run.steps[-1].start)


def test_the_same_ids_in_two_processes_are_different_runs(events):
    def as_process(name):
        return [[Batch(1, name), event] for event in events if not isinstance(event, Batch)]

    trace = folded(
        event for pair in zip(as_process("a"), as_process("b"), strict=True) for part in pair for event in part
    )
    first, second = trace.runs
    assert (trace.problems, first.number, second.number) == ([], 1, 2)
    assert first.process is not second.process
    assert first.root.output == second.root.output == {"n": 1, "log": [0, 1, 2, 0, 1, 2, "leaf"]}
