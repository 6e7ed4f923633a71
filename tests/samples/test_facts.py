"""What each sample's docstring tells the user to look for really happens."""

import os
from functools import cache
from importlib import import_module

import pytest
from langgraph.types import Command

from tests.probe.graphs import chunks_of, folds_of, nodes_by_step, observed, task_of
from tests.support import recorded, tasks_of

HOP = {"sync": "pool", "async": "executor"}
ALONE = {"sync": "caller", "async": "executor"}
POOL_SIZE = min(32, getattr(os, "process_cpu_count", os.cpu_count)() + 4)


def sample(name):
    return import_module(f"stepscope.samples.{name}")


@cache
def run_of(target, mode):
    name, _, variant = target.partition(":")
    module = sample(name)
    return observed(
        getattr(module, variant or "graph"), module.SAMPLE_INPUT, mode, getattr(module, "SAMPLE_CONFIG", None)
    )


def streamed(name, mode, stream_mode):
    module = sample(name)
    chunks, trace = recorded(lambda: chunks_of(module.graph, module.SAMPLE_INPUT, mode, stream_mode=stream_mode))
    return chunks, trace.runs[0]


def bodies(run):
    return [task for step in run.steps if not step.is_input for task in step.tasks]


def overlap(tasks):
    return max(task.start for task in tasks) < min(task.body_end for task in tasks)


def writers(step, key):
    return [fold.task.node for fold in folds_of(step, key)]


def finishing_order(step):
    return sorted(step.tasks, key=lambda task: task.rank)


def test_line_takes_the_fast_path_and_hops_only_under_astream(mode):
    run = run_of("line", mode)
    assert all(step.fast_path for step in run.steps)
    assert [task.placement for task in bodies(run)] == [ALONE[mode]] * 3
    assert all((task.thread.name == "MainThread") == (mode == "sync") for task in bodies(run))
    assert run.root.output["summary"] == "4 words"


def test_research_searches_at_once_and_merges_at_the_barrier(mode):
    run = run_of("research", mode)
    assert nodes_by_step(run.root) == [["plan"], ["manual", "ticket", "wiki"], ["rank"]]
    search = run.steps[2]
    assert not search.fast_path and {task.placement for task in search.tasks} == {HOP[mode]}
    assert all(overlap([task, task_of(run, "ticket")]) for task in search.tasks)
    assert search.last.node == "ticket" and search.merge_start >= search.last.end
    assert task_of(run, "wiki").barrier_wait > 0
    assert writers(search, "notes") == ["manual", "ticket", "wiki"]
    assert task_of(run, "rank").placement == ALONE[mode]
    assert run.root.output["answer"] == "wiki: policy on refunds"


def test_mixed_fails_under_stream_only_on_reaching_an_async_node():
    run = run_of("mixed", "sync")
    assert (task_of(run, "parse").status, run.steps[1].merged) == ("ok", True)
    assert run.root.error.type == "TypeError" and "No synchronous function" in run.root.error.message
    assert (task_of(run, "price").status, task_of(run, "price").placement) == ("error", None)


def test_mixed_overlaps_its_waits_under_astream():
    step = run_of("mixed", "async").steps[2]
    assert {task.node: task.placement for task in step.tasks} == {
        "price": "loop",
        "reviews": "loop",
        "stock": "executor",
    }
    assert overlap(step.tasks)


def test_blocking_stalls_every_task_on_the_loop():
    run = run_of("blocking", "async")
    [hold] = task_of(run, "archive").holds
    file, _, line = hold.where.rpartition(":")
    assert (file, int(line)) == (
        sample("blocking").__file__,
        sample("blocking").read_archive.__code__.co_firstlineno + 1,
    )
    assert all(task_of(run, node).start >= hold.end for node in ("news", "weather"))


def test_blocking_is_cured_by_a_thread():
    run = run_of("blocking:cured", "async")
    assert overlap(bodies(run))
    assert run.root.output == run_of("blocking", "async").root.output


@pytest.mark.parametrize("target", ["blocking", "blocking:cured"])
def test_blocking_cannot_run_under_stream(target):
    assert run_of(target, "sync").root.error.type == "TypeError"


def test_streaming_loses_the_fast_path_to_the_custom_mode(mode):
    quiet = task_of(run_of("streaming", mode), "download")
    assert (quiet.step.fast_path, quiet.placement) == (True, ALONE[mode])
    chunks, run = streamed("streaming", mode, "custom")
    heard = task_of(run, "download")
    assert (heard.step.fast_path, heard.step.obstacles, heard.placement) == (False, ("custom",), HOP[mode])
    assert [chunk["percent"] for chunk in chunks] == [25, 50, 75, 100]
    assert [line.value for line in heard.logs] == chunks


def test_conflict_fails_in_parallel_and_overwrites_in_sequence(mode):
    step = run_of("conflict", mode).steps[1]
    assert (step.error.type, writers(step, "verdict")) == ("InvalidUpdateError", ["legal", "sales"])
    assert "legal" not in step.error.message and "sales" not in step.error.message
    run = run_of("conflict:sequence", mode)
    [fold] = folds_of(run.steps[2], "verdict")
    assert (run.status, fold.before[:6], fold.after[:6]) == ("done", "reject", "accept")


def test_merge_order_is_by_name_until_the_join_sorts(mode):
    run, ordered = run_of("merge_order", mode), run_of("merge_order:ordered", mode)
    assert list(run.root.graph.nodes)[1:4] == ["intro", "body", "summary"]
    assert [task.node for task in finishing_order(run.steps[1])] == ["summary", "intro", "body"]
    assert writers(run.steps[1], "sections") == writers(ordered.steps[1], "sections") == ["body", "intro", "summary"]
    assert run.root.output["essay"] == "They dance. Meet the bees. That is all."
    assert ordered.root.output["essay"] == "Meet the bees. They dance. That is all."


def test_fan_out_merges_in_the_order_sent(mode):
    step = run_of("fan_out", mode).steps[2]
    sent = [{"name": "pricing", "score": 9}, {"name": "guide", "score": 6}, {"name": "faq", "score": 3}]
    assert [fold.task.input for fold in folds_of(step, "summaries")] == sent
    assert finishing_order(step)[0].input == sent[-1]


def test_fan_out_is_sized_by_its_input_and_breaks_ties_by_name(mode):
    run = observed(sample("fan_out").graph, {"scores": {"c": 0, "a": 0, "b": 0}, "width": 2}, mode)
    assert [task.input["name"] for task in tasks_of(run, "read")] == ["a", "b"]


def test_waves_queue_for_the_pool_within_one_unit_of_the_limit(mode):
    run = run_of("waves", mode)
    fetches = tasks_of(run, "fetch")
    assert (run.status, run.config["recursion_limit"], len(run.steps[1].tasks)) == ("done", 3, 40)
    assert len({task.thread for task in fetches}) <= POOL_SIZE
    first_end = min(task.body_end for task in fetches)
    assert sum(task.start >= first_end for task in fetches) >= 40 - POOL_SIZE


def test_waves_are_widened_by_max_concurrency_only_under_stream(mode):
    threads = {task.thread for task in tasks_of(run_of("waves:widened", mode), "fetch")}
    assert (len(threads) > POOL_SIZE) == (mode == "sync")


def test_failure_loses_the_siblings(mode):
    run = run_of("failure", mode)
    docs, forum = task_of(run, "docs"), task_of(run, "forum")
    assert (run.root.error.type, docs.status, bool(docs.writes)) == ("ConnectionError", "ok", True)
    assert not docs.step.merged and run.root.state["results"] == []
    if mode == "sync":
        assert forum.status == "ok" and forum.end <= run.root.end
    else:
        assert forum.status == "cancelled" and forum.outlived_until > run.root.end


def test_failure_as_a_value_keeps_them_and_names_the_source(mode):
    output = run_of("failure:tolerant", mode).root.output
    assert (len(output["results"]), output["failed"]) == (2, ["tickets"])
    assert output["answer"].endswith("tickets could not be searched")


@pytest.mark.parametrize(
    ("target", "seen"),
    [
        ("joins", [["draft", "photo"], ["draft", "photo", "edits"]]),
        ("joins:early", [[]]),
        ("joins:waits", [["draft", "photo", "edits"]]),
    ],
)
def test_joins_run_twice_early_or_once(target, seen, mode):
    assert [task.input["parts"] for task in tasks_of(run_of(target, mode), "publish")] == seen


def test_agent_runs_its_tools_at_once_and_counts_tokens(mode):
    run = run_of("agent", mode)
    assert nodes_by_step(run.root) == [["model"], ["tools"], ["model"]]
    first, second = task_of(run, "tools").spans
    assert {first.name, second.name} == {"weather", "trains"} and first.arguments == {"city": "Lyon"}
    assert first.thread is not second.thread and second.start < first.end
    for task in tasks_of(run, "model"):
        [span] = task.spans
        assert span.output_tokens == len(span.result["content"].split()) and span.input_tokens > 0
        assert span.first_token is None


def test_agent_streams_when_asked_for_messages(mode):
    _, run = streamed("agent", mode, "messages")
    [span] = tasks_of(run, "model")[-1].spans
    assert "".join(span.text) == run.root.output["messages"][-1]["content"]
    assert span.start < span.first_token < span.end
    assert not any(step.fast_path for step in run.steps)


@pytest.mark.parametrize(("answer", "node"), [("yes", "pay"), ("no", "decline")])
def test_approval_reruns_its_node_on_resume(answer, node, mode):
    module, config = sample("approval"), {"configurable": {"thread_id": f"{mode} {answer}"}}
    asked = observed(module.graph, module.SAMPLE_INPUT, mode, config)
    assert (asked.status, nodes_by_step(asked.root)) == ("interrupted", [["quote"], ["review"]])
    resumed = observed(module.graph, Command(resume=answer), mode, config)
    assert (resumed.status, nodes_by_step(resumed.root)) == ("done", [["review"], [node]])


def test_subgraph_nests_its_steps_in_one_task(mode):
    run = run_of("subgraph", mode)
    write = task_of(run, "write")
    [inner] = write.calls
    assert (inner.path, nodes_by_step(inner)) == (("write",), [["sketch"], ["expand"]])
    assert all(step.fast_path for step in inner.steps) and not write.step.fast_path
    assert (task_of(run, "sketch").thread is write.thread) == (mode == "sync")
    assert "outline" in inner.state and [each.key for each in write.writes] == ["text"]
