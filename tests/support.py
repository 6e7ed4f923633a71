"""Ways to get at a real run: in this process, or through the command line."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import stepscope
from stepscope.control.batch import read_trace

ROOT = Path(__file__).parent.parent
MODES = ("sync", "async")


def call(graph, input, mode="sync", config=None, **options):
    """Plain LangGraph's answer, or the exception that it raised."""
    try:
        if mode == "sync":
            return graph.invoke(input, config, **options)
        return asyncio.run(graph.ainvoke(input, config, **options))
    except Exception as error:
        return error


def recorded(action, values=True):
    """What `action()` returned, and the trace of the graphs that it ran, read back from a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.jsonl"
        with stepscope.record(path, values=values):
            result = action()
        trace = read_trace(path)
    assert trace.problems == []
    return result, trace


def run_of(graph, input, mode="sync", config=None, **options):
    _, trace = recorded(lambda: call(graph, input, mode, config, **options))
    return trace.runs[-1]


def tasks_of(run, node):
    return [task for step in run.steps for task in step.tasks if task.node == node]


def cli(*arguments, cwd=None, env=None):
    command = [sys.executable, "-m", "stepscope", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=env, timeout=120)


def report(*arguments, cwd=None, env=None):
    """The runs of `stepscope report --json`."""
    done = cli("report", *arguments, "--json", cwd=cwd, env=env)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return json.loads(done.stdout)["runs"]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result
