import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from stepscope.control.batch import read_trace
from stepscope.events import tracefile
from stepscope.events.commands import Continue
from stepscope.executor.output import MAX_LOOSE_LINES
from stepscope.probe.logs import MAX_LINES_PER_TASK
from tests.cli.projects import graph_file, write
from tests.executor.driver import driving, is_gone
from tests.support import MODES, cli, tasks_of, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
UNRULY = Path(__file__).parent / "unruly.py"


@contextmanager
def once_ready(folder, *arguments, env=None):
    command = [sys.executable, *map(str, arguments)]
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err, env=env)
    try:
        wait_until((folder / "ready").exists, 60)
        yield process
    finally:
        process.kill()
        process.wait()


def stepscope(command, node, *options):
    return "-m", "stepscope", command, UNRULY, "--json", "--input", json.dumps({"node": node}), *options


@pytest.mark.parametrize("mode", MODES)
def test_one_process_outlives_its_unruly_nodes(mode):
    with driving(UNRULY, mode=mode) as driver:

        def run(node):
            return driver.finish(Continue({"node": node}))

        exited = run("exits")
        assert (exited.status, exited.root.error.type) == ("error", "SystemExit")
        assert run("reads").root.output["value"] == ["", ""]
        if mode == "sync":  # a fork of a worker thread has no main thread to exit from, on plain LangGraph too
            assert run("forks").root.output["value"] == 5
            assert [line.value for line in driver.trace.logs] == ["from the fork"]
        flooded = run("floods")
        assert flooded.root.output["value"] == "flooded"
        assert (len(flooded.logs), len(driver.trace.logs)) == (MAX_LINES_PER_TASK + 1, MAX_LOOSE_LINES + 1)
        assert "[cut" in flooded.logs[-1].value
        assert run("closes").root.output["value"] == "closed"
        assert run("reads").status == "done"
        assert driver.trace.problems == []


@pytest.mark.parametrize(
    ("node", "words"), [("exits_at_once", ["exited with status 3"]), ("segfaults", ["SIGSEGV", "in segfaults"])]
)
def test_a_node_that_ends_its_process(node, words):
    done = cli(*stepscope("report", node)[2:])
    (run,) = json.loads(done.stdout)["runs"]
    assert (done.returncode, run["status"]) == (0, "cut")
    assert [(task["node"], task["status"]) for task in run["steps"][-1]["tasks"]] == [(node, "running")]
    assert [word for word in words if word not in done.stderr] == []


@pytest.mark.parametrize("node", ["hangs", "endless"])
def test_ctrl_c_reports_what_was_seen(node, tmp_path):
    with once_ready(tmp_path, *stepscope("report", node, "-o", "run.jsonl")) as process:
        wait_until(lambda: b'["call"' in (tmp_path / "run.jsonl").read_bytes())
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    (run,) = json.loads((tmp_path / "out").read_text())["runs"]
    assert run["status"] == read_trace(tmp_path / "run.jsonl").runs[0].status == "cancelled"
    assert (tmp_path / "err").read_text() == ("\\x1b[2Jhanging\n" if node == "hangs" else "")


def test_ctrl_c_keeps_compare_from_its_second_run(tmp_path):
    with once_ready(tmp_path, *stepscope("compare", "hangs")) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert (tmp_path / "err").read_text().count("hanging") == 1


def test_a_killed_viewer_takes_the_graph_and_its_children_with_it(tmp_path):
    with once_ready(tmp_path, *stepscope("report", "holds_the_gil")):
        pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
        assert not any(map(is_gone, pids))
    wait_until(lambda: all(map(is_gone, pids)), 10)


def test_a_killed_program_leaves_a_cut_run_with_its_task_in_flight(tmp_path):
    trace = tmp_path / "run.jsonl"
    tracefile.create(trace)
    with once_ready(tmp_path, UNRULY, "hangs", env={**os.environ, **tracefile.recording_variables(trace, True)}):
        wait_until(lambda: b"hanging" in trace.read_bytes(), 5)
    (run,) = read_trace(trace).runs
    assert (run.status, tasks_of(run, "hangs")[0].status, tasks_of(run, "hangs")[0].placement) == (
        *("cut", "running", "caller"),
    )


def test_a_disk_that_fills_up_stops_only_the_recording(tmp_path):
    source = """
        import resource
        graph = build(lambda state: {"value": "x" * 10_000}).compile()
        resource.setrlimit(resource.RLIMIT_FSIZE, (25_000, 25_000))
        print([len(graph.invoke({})["value"]) for _ in range(5)])
    """
    write(tmp_path, {"flow.py": graph_file(source)})
    done = cli("record", "-o", "run.jsonl", sys.executable, "-B", "flow.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, f"{[10_000] * 5}\n")
    assert done.stderr.count("the recording has stopped") == 1
    trace = read_trace(tmp_path / "run.jsonl")
    assert [run.status for run in trace.runs] == ["done", "done", "cut"]
    assert "cut short" in trace.problems[0]
