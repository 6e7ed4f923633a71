import time

import psutil
import pytest

from stepscope.events.commands import INSPECTION, Continue, Fork, SetBreakpoints, Start
from tests.executor.driver import GRAPHS, driving, is_gone, nodes_run
from tests.executor.graphs import stepping
from tests.support import MODES, call, tasks_of, wait_until


@pytest.fixture(scope="module", params=MODES)
def shared(request):
    with driving(GRAPHS / "stepping.py", mode=request.param) as driver:
        assert not driver.trace.runs
        yield driver


@pytest.fixture
def driver(shared):
    yield shared
    shared.child.send(SetBreakpoints([], False))
    shared.finish(Start())
    assert shared.trace.problems == []


def beginning(*nodes, folder="", stride="run"):
    return Continue({"begin": list(nodes), "folder": str(folder)}, stride=stride)


def test_over_runs_one_step_at_a_time_to_the_plain_result(driver):
    assert driver.paused_after(Start(stride="pause")) == "a"
    assert nodes_run(driver.run) == []
    assert [driver.paused_after("over") for _ in range(4)] == ["sub", "b", "c", None]
    assert driver.run.root.output == call(stepping.graph, stepping.SAMPLE_INPUT, driver.loaded.mode)


def test_into_and_out(driver):
    assert driver.paused_after(Start(stride="into")) == "sub"
    strides = ["into", "over", "into", "out", "over"]
    assert [driver.paused_after(each) for each in strides] == ["sub/x", "sub/deep", "sub/deep/p", "sub/y", "b"]


def test_presses_ahead_each_keep_their_own_stride(driver):
    driver.paused_after(Start(stride="over"), "over", "over")
    driver.until_paused_at("c")
    driver.paused_after(Start(stride="over"), "into", "over", "over")
    driver.until_paused_at("sub/y")
    assert nodes_run(driver.run) == ["a", "sub", "x", "deep", "p", "q"]


def test_a_press_after_the_end_does_not_reach_the_next_call(driver):
    driver.finish(Start())
    assert driver.paused_after("over", "over", Start(stride="pause")) == "a"


def test_a_call_can_keep_the_last_stride(driver):
    driver.finish(Start())
    assert driver.paused_after(Start(stride="as-before")) is None
    driver.paused_after(Start(stride="over"))
    assert driver.paused_after(Start(stride="as-before")) == "a"
    assert driver.trace.runs[-2].status == "cancelled"


def test_pause_takes_effect_at_the_next_step(driver):
    driver.child.send(SetBreakpoints([], True))
    assert driver.paused_after(Start()) == "a"
    assert driver.run.paused[0].pause == INSPECTION
    assert driver.paused_after("pause", "as-before") == "sub"
    assert driver.run.paused[0].pause == "step"


def test_inspection_pauses_before_every_step(driver):
    driver.child.send(SetBreakpoints([], True))
    places = [driver.paused_after(Start())]
    while places[-1]:
        places.append(driver.paused_after("as-before"))
    assert places == ["a", "sub", "sub/x", "sub/deep", "sub/deep/p", "sub/deep/q", "sub/y", "b", "c", None]


def test_breakpoints_at_any_depth(driver):
    driver.child.send(SetBreakpoints(["a", "q", "c"], False))
    assert driver.paused_after(Start()) == "a"
    assert [driver.paused_after("over"), driver.paused_after("over")] == ["sub", "sub/deep/q"]
    assert driver.run.paused[0].pause == "breakpoint on `q`"
    assert [driver.paused_after("run"), driver.paused_after("run")] == ["c", None]


def test_parallel_subgraphs_step_together(driver):
    driver.paused_after(beginning("left", "right", stride="into"))
    driver.until_paused_at("left/first", "right/first")
    driver.send("over")
    driver.until_paused_at("left/second", "right/second")
    assert driver.finish().status == "done"


def test_siblings_go_on_beside_a_pause_which_is_subtracted(driver, tmp_path):
    sibling = "await_file" if driver.loaded.mode == "async" else "wait_for_file"
    driver.child.send(SetBreakpoints(["second"], False))
    assert driver.paused_after(beginning("left", sibling, folder=tmp_path)) == "left/second"
    began = time.monotonic()
    driver.until(lambda: time.monotonic() - began > 0.6)
    (tmp_path / "go").touch()
    driver.until(lambda: tasks_of(driver.run, sibling)[0].status == "ok")
    assert driver.run.paused
    run = driver.finish()
    wall = run.process.last_heard - run.origin
    assert tasks_of(run, "left")[0].duration <= run.now <= wall - 600_000
    assert tasks_of(run, sibling)[0].duration > 400_000
    assert tasks_of(run, sibling)[0].step.beside_pause
    assert not run.steps[0].beside_pause


def test_a_sibling_that_fails_beside_a_pause(driver, tmp_path):
    driver.child.send(SetBreakpoints(["second"], False))
    driver.paused_after(beginning("left", "fail_on_file", folder=tmp_path))
    (tmp_path / "go").touch()
    driver.until(lambda: tasks_of(driver.run, "fail_on_file")[0].status == "error")
    run = driver.finish()
    assert (run.status, run.root.error.message, run.paused) == ("error", "the sibling failed", [])


@pytest.mark.parametrize(("node", "why"), [("timed", "under a timeout"), ("on_loop", "the event loop's thread")])
def test_an_unsafe_pause_is_put_off(driver, node, why):
    if driver.loaded.mode == "sync":
        assert driver.finish(beginning(node)).status == "error"
        return
    driver.child.send(SetBreakpoints(["second"], False))
    assert driver.paused_after(beginning(node)) == "c"
    assert "breakpoint on `second`, put off" in driver.run.paused[0].pause
    assert why in driver.run.paused[0].pause


def test_a_new_call_unwinds_a_paused_subgraph(driver, tmp_path):
    driver.child.send(SetBreakpoints(["second"], False))
    assert driver.paused_after(beginning("wrapper", folder=tmp_path)) == "wrapper/second"
    paused = driver.run
    assert driver.finish(Start()).status == "done"
    assert (paused.status, paused.paused, "second" in nodes_run(paused)) == ("cancelled", [], False)
    assert (tmp_path / "tidied").exists()


def test_a_fork_needs_a_checkpointer(driver):
    driver.finish(Fork("none", []))
    assert "needs a checkpointer" in driver.refusal


@pytest.mark.parametrize(("mode", "node"), [("sync", "tidy"), ("async", "atidy"), ("async", "wrapper")])
def test_stop_lets_a_run_clean_up(mode, node, tmp_path):
    with driving(GRAPHS / "stepping.py", mode=mode) as driver:
        driver.child.send(SetBreakpoints(["second"], False))
        driver.call(beginning(node, folder=tmp_path))
        driver.until(lambda: driver.run and (driver.run.logs or driver.run.paused))
        driver.child.stop()
        driver.until(lambda: driver.ended)
        assert (tmp_path / "tidied").exists()
        assert (driver.run.status, driver.trace.problems) == ("cancelled", [])
        driver.call(Start())
        assert (driver.calls_open, "has ended" in driver.refusal) == (0, True)


def test_stop_ends_a_hung_node_and_what_it_started():
    before = set(psutil.Process().children())
    with driving(GRAPHS / "stepping.py", mode="sync") as driver:
        driver.call(beginning("hang"))
        started = int(driver.until(lambda: driver.run and driver.run.logs)[0].value)
        cpu = psutil.Process(driver.child.pid).cpu_times
        spent = cpu().user
        wait_until(lambda: cpu().user > spent + 0.1)
        began = time.monotonic()
        driver.child.stop()
        wait_until(lambda: is_gone(driver.child.pid))
        assert time.monotonic() - began < 2
        driver.until(lambda: driver.ended)
        wait_until(lambda: is_gone(started))
        assert (driver.run.status, tasks_of(driver.run, "hang")[0].status) == ("cut", "running")
    assert set(psutil.Process().children()) <= before
