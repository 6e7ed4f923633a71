"""The app and the reports on traces of 100,000 tasks, against traces of 100."""

import subprocess
import sys
import time

import stepscope
from stepscope.analysis.comparison import compare
from stepscope.analysis.findings import findings_of
from stepscope.control.batch import read_trace
from tests.benchmarks.figures import figure
from tests.benchmarks.live import p95, time_keys
from tests.benchmarks.workloads import WORKLOADS
from tests.terminal import STEPSCOPE, Terminal

LARGE, SMALL = 100_000, 100
PLAIN_READ = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def _trace(folder, name, size):
    """LangGraph itself needs some minutes for the wide one, so a folder that is named keeps them."""
    path = folder / f"{name}-{size}.jsonl"
    if not path.exists():
        with stepscope.record(path):
            WORKLOADS[name](size).run()
    return path


def _seconds(*command):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def _key_times(trace, name, folder):
    with Terminal(*STEPSCOPE, trace, cwd=folder) as terminal:
        first_screen = terminal.wait_for("step 1")
        terminal.wait_for("✓ done")
        terminal.settle(1)
        if name == "wide":
            time_keys(terminal, ["home", "down", "down", "down", "right"])
        moves = ["end", *["up"] * 30, "home", *["down"] * 30]
        views = {"steps": time_keys(terminal, moves)}
        for key, tab in (("2", "merge"), ("3", "state")):
            views[tab] = time_keys(terminal, [key, *moves] if tab == "state" else ["end", *["up", key] * 20])
        time_keys(terminal, ["1", "t"])
        terminal.settle(1)
        views["threads"] = time_keys(terminal, ["right", "+", "L", "right", "-"] * 12)
        time_keys(terminal, ["t"])
        terminal.settle(1)
        views["time"] = time_keys(terminal, ["right"] * 40)
        time_keys(terminal, ["t", "/"])
        terminal.settle(0.5)
        time_keys(terminal, ["value:77"])
        terminal.send("\r")
        search = terminal.settle(0.7)
    return first_screen, search, {view: p95(times) * 1000 for view, times in views.items()}


def large_traces(folder):
    for name in ("loop", "wide"):
        large, small = _trace(folder, name, LARGE), _trace(folder, name, SMALL)
        start_up, _, few = _key_times(small, name, folder)
        first_screen, search, many = _key_times(large, name, folder)
        for view in many:
            figure(f"{name}: key in {view}, 95th percentile, ms", many[view], 33.3)
            figure(f"{name}: the same / at {SMALL} tasks", many[view] / few[view], 1.5)
        plain = _seconds(sys.executable, "-c", PLAIN_READ, large)
        figure(
            f"{name}: first screen / (json.loads + start-up)",
            first_screen / (plain + start_up),
            0.5,
            f"{first_screen:.2f} s",
        )
        baseline = plain + _seconds(*STEPSCOPE, "report", small)
        for options in ([], ["--json"]):
            spent = _seconds(*STEPSCOPE, "report", large, *options)
            figure(
                f"{name}: report {''.join(options)} / (json.loads + start-up)", spent / baseline, 2, f"{spent:.2f} s"
            )
        figure(f"{name}: searching every value, s", search)
        left, right = read_trace(large).runs[0], read_trace(large).runs[0]
        for what, action in (("findings", lambda: findings_of(left)), ("compare", lambda: compare(left, right))):  # noqa: B023
            start = time.perf_counter()
            action()
            figure(f"{name}: {what}, s", time.perf_counter() - start)
