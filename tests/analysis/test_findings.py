"""How findings are gathered: live, folded, in order, cheaply, and from the command line."""

import json
import re
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START
from langgraph.types import Command, Send, interrupt

import stepscope
from stepscope.analysis.findings import SEVERITIES, Findings, codes, findings_of
from stepscope.analysis.rule import MOST_OF_A_KIND
from stepscope.analysis.rules.barrier_wait import time_without_barriers
from stepscope.analysis.rules.loop_blocked import WAITING
from stepscope.analysis.wording import duration
from stepscope.control.batch import read_trace
from tests.analysis.harness import Log, Scene, build, findings_in, raises, says, state
from tests.analysis.shapes import timings
from tests.support import MODES, ROOT, call, cli, recorded, run_of, tasks_of, wait_until


def misspelling_loop(laps, last=None):
    routers = {"a": lambda s: "a" if len(s["log"]) < laps else "last"}
    return build(Log, "^>a", routers, a=lambda s: {"log": [0], "lgo": 1}, last=last or says("last"))


def codes_in(findings):
    return [finding.code for finding in findings]


def test_the_kinds_are_those_of_the_manual():
    rows = re.findall(r"^\| \[`([a-z-]+)`\].*? \| (\w+) \|", (ROOT / "docs/findings.md").read_text("utf-8"), re.M)
    assert dict(rows) == codes()


def test_repeats_fold_into_one_finding_that_marks_every_task():
    run = run_of(misspelling_loop(5), {})
    findings = Findings(run)
    findings.update()
    [finding] = findings.all
    assert (finding.count, finding.key, finding.step.number) == (5, "lgo", 1)
    assert finding.tasks == tasks_of(run, "a")
    assert findings.by_task == {task: [finding] for task in finding.tasks}


def test_endless_distinct_subjects_are_capped_and_still_counted():
    graph = build(Log, "", {START: lambda s: [Send("work", n) for n in range(80)]}, work=lambda n: {f"item{n}": 1})
    findings = findings_of(run_of(graph, {}), ignore=["wide-fan-out"])
    assert (len(findings), sum(finding.count for finding in findings)) == (MOST_OF_A_KIND, 80)


def test_the_worst_comes_first_and_a_kind_can_be_ignored():
    run = run_of(misspelling_loop(9), {}, config={"recursion_limit": 4})
    assert codes_in(findings_of(run)) == ["recursion-limit", "unknown-key"]
    assert codes_in(findings_of(run, ignore=["recursion-limit"])) == ["unknown-key"]


def test_update_keeps_to_its_limit():
    run = run_of(misspelling_loop(3), {})
    findings, counts = Findings(run), []
    while findings.update(1):
        counts.append(sum(finding.count for finding in findings.all))
    assert counts == [0, 1, 2, 3, 3]


def test_a_finding_appears_while_the_run_goes_on(tmp_path):
    path, seen = tmp_path / "run.jsonl", []

    def look(_):
        seen.extend(wait_until(lambda: codes_in(findings_in(read_trace(path)))))

    with stepscope.record(path):
        misspelling_loop(1, look).invoke({})
    assert seen == ["unknown-key"]


def test_a_step_beside_a_pause_gives_no_timing_findings():
    for scene in (timings.blocking_call_in_sends(), timings.unrelated_branch_waits_in_a_subgraph()):
        [run] = scene.record("async")[1].runs
        assert findings_of(run)
        for step in run.steps:
            step.beside_pause = True
        assert findings_of(run) == []


def test_waiting_for_the_gil_is_excused_although_the_loop_was_held():
    [run] = timings.innocent_node_beside_threads_that_hog_the_gil().record("async")[1].runs
    [task] = tasks_of(run, "x")
    if max((hold.end - hold.start for hold in task.holds), default=0) < WAITING:
        pytest.skip("this machine handed the GIL back too quickly")
    assert "loop-blocked" not in codes_in(findings_of(run))


def test_a_rule_that_cannot_read_a_damaged_trace_is_set_aside():
    run = run_of(misspelling_loop(9), {}, config={"recursion_limit": 4})
    tasks_of(run, "a")[0].notes.unknown_keys = [None]
    findings = Findings(run)
    findings.update()
    assert codes_in(findings.all) == ["recursion-limit"]
    assert [fault.split()[0] for fault in findings.faults] == ["`unknown-key`"]


def test_a_trace_cut_at_any_line_can_be_read(tmp_path):
    whole, cut = tmp_path / "whole.jsonl", tmp_path / "cut.jsonl"
    inner = build(Log, "^>a>join ^>b>c>join", c=lambda s: s["log"].append(1))
    with stepscope.record(whole):
        call(build(Log, "^>first>inner>bad inner>good", inner=inner, bad=raises(KeyError(), 0.05)), {})
    lines = whole.read_bytes().splitlines(keepends=True)
    everything = set(codes_in(findings_in(read_trace(whole))))
    assert {"join-twice", "state-mutated", "duplicated-items"} <= everything
    for length in range(2, len(lines)):
        cut.write_bytes(b"".join(lines[:length]))
        assert set(codes_in(findings_in(read_trace(cut)))) <= everything


@pytest.mark.parametrize("mode", MODES)
def test_the_barrier_estimate_is_near_the_restructured_graphs_time(mode):
    Done = state(slow=bool, branch=bool)
    slow, quick = lambda s: time.sleep(0.3) or {"slow": True}, lambda s: time.sleep(0.03)
    then = lambda s: time.sleep(0.25) or {"branch": True}  # noqa: E731
    flat = build(Done, "^>slow ^>quick>then", slow=slow, quick=quick, then=then)
    nested = build(Done, "^>slow ^>branch", slow=slow, branch=build(Done, "^>quick>then", quick=quick, then=then))
    estimates, real = [], []
    for _ in range(5):  # a busy machine only ever adds time, so the least of each is the truest
        run = run_of(flat, {}, mode)
        estimates.append(time_without_barriers(run.root))
        began = time.perf_counter()
        assert call(nested, {}, mode) == run.root.output
        real.append((time.perf_counter() - began) * 1e6)
        if min(estimates) == pytest.approx(min(real), rel=0.2):
            break
    assert min(estimates) == pytest.approx(min(real), rel=0.2)
    [finding] = findings_of(run)
    assert f"about {duration(estimates[-1])} instead of" in finding.message
    assert "estimate" in finding.message
    assert findings_of(run_of(nested, {}, mode)) == []


class Counted(list):
    """A trace's runs, with a count of how many were looked at."""

    looks = 0

    def __getitem__(self, at):
        found = super().__getitem__(at)
        self.looks += len(found) if isinstance(at, slice) else 1
        return found


@pytest.mark.parametrize("values", [True, False])
def test_a_resume_is_matched_with_its_own_thread(values):
    def answer(s):
        return {"log": [interrupt("?")]}

    graph = build(Log, "", {START: lambda s: s["log"][0]}, checkpointer=InMemorySaver(), even=answer, odd=answer)
    threads = [{"configurable": {"thread_id": n}} for n in range(60)]

    def serve():
        for n, config in enumerate(threads):
            graph.invoke({"log": ["odd" if n % 2 else "even"]}, config)
        for config in threads:
            graph.invoke(Command(resume="yes"), config)

    runs = Counted(recorded(serve, values)[1].runs)
    found = [[finding.nodes for finding in findings_of(run, runs)] for run in runs]
    assert found == [[]] * 60 + [[["even"]], [["odd"]]] * 30
    if values:
        assert runs.looks < 15 * len(runs)


def long_loop():
    graph = build(Log, "^>a", {"a": lambda s: "a" if len(s["log"]) < 1500 else END})
    return Scene(graph, config={"recursion_limit": 2000})


def wide_send():
    return timings.fanned(1500, says("w"), {"max_concurrency": 2})


@pytest.mark.parametrize("make", [long_loop, wide_send])
def test_a_healthy_run_costs_microseconds_a_task(make):
    [run] = make().record("sync")[1].runs
    costs = []
    for _ in range(5):
        began = time.thread_time()
        assert findings_of(run) == []
        costs.append((time.thread_time() - began) * 1e6 / run.task_count)
    assert min(costs) < 10


@pytest.fixture(scope="module")
def warned(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "run.jsonl"
    with stepscope.record(path):
        misspelling_loop(1).invoke({})
    return path


@pytest.mark.parametrize(("level", "status"), zip(SEVERITIES, (0, 1, 1), strict=True))
def test_fail_on_takes_a_severity_and_anything_worse(warned, level, status):
    done = cli("report", warned, "--fail-on", level)
    assert (done.returncode, "unknown-key" in done.stdout) == (status, True)


def test_ignore_silences_a_kind(warned):
    done = cli("report", warned, "--json", "--fail-on", "hint", "--ignore", "unknown-key")
    assert (done.returncode, json.loads(done.stdout)["runs"][0]["findings"]) == (0, [])


def test_ignore_refuses_an_unknown_code(warned):
    done = cli("report", warned, "--ignore", "unknown-keys")
    assert (done.returncode, "write-conflict" in done.stderr) == (2, True)
