"""Watching does not change the run."""

import asyncio
import gc
import inspect
import re
import threading
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START
from langgraph.pregel import _loop, _runner
from langgraph.types import RetryPolicy, Send, interrupt

import stepscope
from stepscope.control.batch import read_trace
from stepscope.events import tracefile
from stepscope.probe import body, call, chains, describe, merge, mirror, recording, seams, spans, state, step, task
from stepscope.probe.patches import Patches
from stepscope.probe.recorder import Recorder
from tests import support
from tests.probe.graphs import PATIENCE, chunks_of, line, observed, raises, says, side_by_side, task_of, with_nodes
from tests.support import recorded

THREAD = {"configurable": {"thread_id": "1"}}
_VARYING = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:.+]+")


class Busy:
    """A graph with a bit of everything, which notes each call of its code and the kind of thread that it was on."""

    def __init__(self):
        self.calls = []
        failures = [ConnectionError()]

        def reducer(before, write):
            self.note("reducer")
            return before + write

        def flaky(state):
            self.note("flaky")
            if failures:
                raise failures.pop()
            get_stream_writer()("progress")
            return {"log": [GenericFakeChatModel(messages=iter(["two words"])).invoke("hi").content]}

        def router(state):
            self.note("router")
            return [Send("part", n) for n in range(3)]

        class Counted(TypedDict):
            log: Annotated[list, reducer]
            n: int

        retry = {"retry_policy": RetryPolicy(initial_interval=0, jitter=False)}
        nodes = {
            "flaky": (flaky, retry),
            "part": lambda n: self.note("part") or {"log": [n]},
            "inner": line(Counted, leaf=lambda state: self.note("leaf") or {"n": 1}).compile(),
        }
        builder = with_nodes(Counted, nodes).add_edge(START, "flaky").add_edge("part", "inner")
        self.graph = builder.add_conditional_edges("flaky", router).compile(checkpointer=InMemorySaver())

    def note(self, name):
        self.calls.append((name, re.sub(r"[-_\d]", "", threading.current_thread().name)))

    def chunks(self, mode, **options):
        return chunks_of(self.graph, {"n": 0}, mode, THREAD, lambda chunk: _VARYING.sub("", repr(chunk)), **options)


@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize("stream_mode", ["values", "updates", "messages", "custom", "checkpoints", "tasks", "debug"])
def test_the_same_chunks_threads_and_calls(stream_mode, subgraphs, mode):
    plain, watched = Busy(), Busy()
    expected = plain.chunks(mode, stream_mode=stream_mode, subgraphs=subgraphs)
    chunks, _ = recorded(lambda: watched.chunks(mode, stream_mode=stream_mode, subgraphs=subgraphs))
    racing = stream_mode in ("updates", "tasks", "debug")  # siblings report from their own threads
    assert expected and (sorted(chunks) == sorted(expected) if racing else chunks == expected)
    assert Counter(watched.calls) == Counter(plain.calls)


def test_chunks_arrive_between_the_same_nodes(mode):
    def order():
        happened = []
        graph = line(**{name: lambda state, name=name: happened.append(name) or {"n": 1} for name in "abc"}).compile()
        chunks_of(graph, {"n": 0}, mode, take=happened.append, stream_mode=["values", "updates"])
        return happened

    assert recorded(order)[0] == order()


def test_callbacks_hear_the_same(mode):
    def heard():
        starts = []

        class Listener(BaseCallbackHandler):
            def on_chain_start(self, serialized, inputs, *, name, tags, **_):
                starts.append((name, *tags))

        support.call(Busy().graph, {"n": 0}, mode, {**THREAD, "callbacks": [Listener()]})
        return Counter(starts)

    assert recorded(heard)[0] == heard()


def test_the_very_exception_reaches_the_caller(mode):
    error = KeyError("k")
    result, _ = recorded(lambda: support.call(line(a=raises(error)).compile(), {}, mode))
    assert result is error
    assert (error.__cause__, error.__context__, len(error.__notes__)) == (None, None, 1)


class Payload:
    pass


def garbage_after(graph, mode):
    """What only the cycle collector can free."""
    gc.collect()
    gc.freeze()  # spares the second collection a walk through all that other tests have loaded
    gc.disable()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        support.call(graph, {"n": 0}, mode, THREAD)
        gc.collect()
        return gc.garbage[:]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()
        gc.unfreeze()


def from_packages(garbage, *packages):
    return [each for each in garbage if type(each).__module__.startswith(packages)]


def test_a_run_that_leaves_no_reference_cycles_leaves_none_when_watched(mode):
    inner = line(a=says("a"), b=(says("b"), {"retry_policy": RetryPolicy()})).compile()
    graph = line(inner=inner, c=says("c")).add_conditional_edges("c", lambda state: []).compile()
    assert from_packages(garbage_after(graph, mode), "langgraph") == []
    assert recorded(lambda: from_packages(garbage_after(graph, mode), "langgraph", "stepscope"))[0] == []


@pytest.mark.parametrize("node", [says("a"), lambda state: 1 // 0, lambda state: interrupt(1)])
def test_where_the_engine_leaves_cycles_the_probe_adds_none(node, mode):
    """It only hangs from the engine's, or from the frames of a traceback."""
    graph = side_by_side(a=node, b=says("b")).compile(InMemorySaver())
    garbage, _ = recorded(lambda: garbage_after(graph, mode))
    links = {id(each): each for each in garbage if not inspect.istraceback(each)}
    for ours in from_packages(garbage, "stepscope"):
        seen, frontier = set(), [ours]
        while frontier:
            frontier = [each for each in gc.get_referents(*frontier) if id(each) in links and id(each) not in seen]
            seen.update(map(id, frontier))
        assert id(ours) not in seen, ours


def test_the_probe_keeps_neither_the_graph_nor_its_state_alive(mode):
    def program():
        payload, graph = Payload(), side_by_side(a=says("a"), b=says("b")).compile()
        support.call(graph, {"log": [payload]}, mode)
        references = weakref.ref(payload), weakref.ref(graph)
        del payload, graph
        gc.collect()
        return [reference() for reference in references]

    assert recorded(program)[0] == [None, None]
    assert not call.CALLS and not task.PLANNED


def test_a_watched_graph_can_be_configured_and_patched_afterwards(mode):
    graph = line(a=says("a")).compile()
    observed(graph, {}, mode)
    assert support.call(graph.with_config(tags=["copy"]), {}, mode) == {"log": ["a"]}
    graph.nodes["a"].bound.func = says("patched")
    assert observed(graph, {}).root.output == {"log": ["patched"]}


def test_the_engine_is_left_as_it_was():
    owners = (_runner, _runner.PregelRunner, _loop, _loop.PregelLoop, _loop.SyncPregelLoop, _loop.AsyncPregelLoop)
    before = [dict(vars(owner)) for owner in owners]
    observed(line(a=says("a")).compile(), {})
    assert [dict(vars(owner)) for owner in owners] == before


def test_a_langgraph_that_lacks_a_seam_is_refused_untouched(monkeypatch):
    monkeypatch.delattr(_runner, "arun_with_retry")
    patches = Patches()
    with pytest.raises(seams.UnsupportedLangGraphError, match=r"1\.2 and 1\.3.*arun_with_retry"):
        seams.install(patches)
    assert not patches


FRAGILE = [
    *((call, name) for name in ("know", "_entry_functions", "_visible_config", "CallEnded")),
    *((step, name) for name in ("TaskWatch", "KeyMerge", "StepStarted", "StepEnded", "Planned")),
    *((task, name) for name in ("chain_id", "TaskStarted", "TaskEnded", "AttemptFailed", "describe_error")),
    *((merge.KeyMerge, name) for name in ("_sort", "_fold", "finish", "spy_on_reducer")),
    *((mirror.Mirror, name) for name in ("observe", "audit", "echo")),
    (state.StateWatch, "written"),
    (describe, "describe_node"),
    (chains, "ChainSeen"),
    (body, "kind_of"),
    (body, "sends_to_executor"),
    (seams, "CheckpointSaved"),
    (seams, "StepWatch"),
    (spans, "SpanStarted"),
    (spans, "SpanEnded"),
]


@pytest.mark.parametrize(("owner", "name"), FRAGILE, ids=[name for _, name in FRAGILE])
def test_a_fault_in_the_probe_never_reaches_the_graph(owner, name, monkeypatch, tmp_path):
    def broken(*args, **kwargs):
        raise RuntimeError("planted")

    assert callable(inspect.getattr_static(owner, name))
    monkeypatch.setattr(owner, name, broken)
    for mode in support.MODES:
        plain, watched = Busy(), Busy()
        expected = support.call(plain.graph, {"n": 0}, mode, THREAD)
        with stepscope.record(tmp_path / f"{mode}.jsonl"):
            assert support.call(watched.graph, {"n": 0}, mode, THREAD) == expected
        assert Counter(watched.calls) == Counter(plain.calls)
    assert any("planted" in problem for problem in read_trace(tmp_path / "async.jsonl").problems)
    assert not call.CALLS and not task.PLANNED


def test_a_stream_that_is_collected_while_the_trace_is_written(tmp_path):
    """The collector may close an abandoned stream at any allocation, even one of the recorder's own."""
    path, abandoned = tmp_path / "run.jsonl", []

    def write(process, lines):
        abandoned.clear()
        tracefile.append(path, process, lines)

    tracefile.create(path)
    recorder = Recorder(write)
    recording.start(recorder)
    try:
        with recorder._flush_lock:  # keeps the writer thread from getting there first
            abandoned.append(line(a=says("a"), b=says("b")).compile().stream({}))
            next(abandoned[0])
            recorder.flush()
    finally:
        recording.stop(recorder)
    trace = read_trace(path)
    assert (trace.problems, trace.runs[0].status) == ([], "cancelled")


def test_two_runs_at_once_are_kept_apart(mode):
    together = threading.Barrier(4, timeout=PATIENCE)

    def meet(state):
        together.wait()
        return {"log": [[state["n"], threading.current_thread().name]]}

    graph = side_by_side(a=meet, b=line(inner=meet).compile()).compile()

    async def on_one_loop():
        return await asyncio.gather(graph.ainvoke({"n": 1}), graph.ainvoke({"n": 2}))

    def on_two_threads():
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(graph.invoke, [{"n": 1}, {"n": 2}]))

    results, trace = recorded(on_two_threads if mode == "sync" else lambda: asyncio.run(on_one_loop()))
    runs = sorted(trace.runs, key=lambda run: run.root.output["n"])
    assert [run.root.output for run in runs] == results
    for n, run in enumerate(runs, 1):
        assert run.root.output["log"] == [[n, task_of(run, node).thread.name] for node in ("a", "inner")]
