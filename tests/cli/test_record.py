import os
import signal
import stat
import subprocess
import sys
import venv

import pytest

import stepscope
from stepscope.control.batch import read_trace
from stepscope.events.tracefile import TraceError, files_of
from tests.cli.projects import graph_file, write
from tests.support import cli, wait_until

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or file modes")
FLOW = graph_file("""
    graph = build(lambda state: {"value": state["value"]}).compile()

    def run(word):
        return graph.invoke({"value": word})
""")
CHILDREN = """
import multiprocessing, os, subprocess, sys
from flow import run

def children():
    run("parent")
    for method in ("fork", "spawn"):
        child = multiprocessing.get_context(method).Process(target=run, args=[method])
        child.start()
        child.join()
    subprocess.run([sys.executable, "-c", "import flow; flow.run('subprocess')"], check=True)
"""


def words(trace):
    read = read_trace(trace)
    assert read.problems == []
    return [run.root.output["value"] for run in read.runs]


def record(folder, *command, env=None):
    return cli("record", "-o", "run.jsonl", "--", *command, cwd=folder, env=env)


@posix
def test_a_program_and_its_children_with_its_own_sitecustomize(tmp_path):
    main = """
if __name__ == "__main__":
    import sitecustomize
    children()
    print(sitecustomize.WORD, sys.argv[1:], [entry for entry in sys.path if entry.endswith("boot")])
    sys.exit(7)
"""
    write(tmp_path, {"flow.py": FLOW, "main.py": CHILDREN + main, "site/sitecustomize.py": "WORD = 'theirs'"})
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    done = record(tmp_path, sys.executable, "main.py", "-o", "x", env={**os.environ, "PYTHONPATH": path})
    assert (done.returncode, done.stdout, done.stderr) == (7, "theirs ['-o', 'x'] []\n", "")
    assert words(tmp_path / "run.jsonl") == ["parent", "fork", "spawn", "subprocess"]
    assert stat.S_IMODE((tmp_path / "run.jsonl").stat().st_mode) == 0o600


@posix
def test_a_with_block_follows_children_into_a_folder_and_then_stops(tmp_path):
    main = """
if __name__ == "__main__":
    import builtins, stepscope
    before = dict(os.environ), builtins.print
    run("before")
    with stepscope.record("traces"):
        children()
    run("after")
    assert (dict(os.environ), builtins.print) == before
"""
    write(tmp_path, {"flow.py": FLOW, "main.py": CHILDREN + main})
    subprocess.run([sys.executable, "main.py"], cwd=tmp_path, check=True, timeout=120)
    assert words(tmp_path / "traces") == ["parent", "fork", "spawn", "subprocess"]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files_of(tmp_path / "traces")] == [0o600] * 4


def test_a_run_goes_to_the_innermost_recording(tmp_path):
    main = """
import stepscope
with stepscope.record("inner.jsonl"):
    from flow import run
    run("inside")
run("outside")
"""
    write(tmp_path, {"flow.py": FLOW, "main.py": main})
    assert record(tmp_path, sys.executable, "main.py").stderr == ""
    assert (words(tmp_path / "inner.jsonl"), words(tmp_path / "run.jsonl")) == (["inside"], ["outside"])


def test_a_pytest_run(tmp_path):
    tests = """
from flow import build, run

def test_prints(capsys):
    build(lambda state: print("said") or {"value": "printing"}).compile().invoke({})
    assert capsys.readouterr().out == "said\\n"

def test_fails(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert run("failing") is None
"""
    write(tmp_path, {"flow.py": FLOW, "test_flow.py": tests})
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = record(tmp_path, sys.executable, "-m", "pytest", "-q", "-W", "error", env=env)
    assert (done.returncode, "1 failed, 1 passed" in done.stdout) == (1, True)
    assert words(tmp_path / "run.jsonl") == ["printing", "failing"]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["-c", "pass"], "never imported LangGraph"),
        (["-I", "-c", "pass"], "The options -I, -E and -S"),
        (["-c", "import langgraph.prebuilt"], "called no graph"),
    ],
)
def test_an_empty_trace_is_explained(tmp_path, arguments, why):
    done = record(tmp_path, sys.executable, *arguments)
    assert (done.returncode, done.stdout) == (0, "")
    assert why in done.stderr


@posix
def test_a_python_without_stepscope_is_named(tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    done = record(tmp_path, tmp_path / "other/bin/python", "-c", "print('ran')")
    assert done.stdout == "ran\n"
    assert f"Stepscope is not installed for {tmp_path}/other/bin/python" in done.stderr


@posix
def test_a_signal_reaches_the_command(tmp_path):
    script = "import pathlib, time; pathlib.Path('ready').touch(); time.sleep(60)"
    command = [sys.executable, "-m", "stepscope", "record", "-o", "run.jsonl", sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as recording:
        wait_until((tmp_path / "ready").exists)
        recording.terminate()
        assert recording.wait(30) == 128 + signal.SIGTERM


def test_a_with_block_never_overwrites(tmp_path):
    (tmp_path / "run.jsonl").write_text("precious")
    with pytest.raises(TraceError, match="exists already"), stepscope.record(tmp_path / "run.jsonl"):
        pytest.fail("the block ran")
    assert (tmp_path / "run.jsonl").read_text() == "precious"
