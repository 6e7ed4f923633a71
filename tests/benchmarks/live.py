"""The app with a live graph, on a real pseudo-terminal."""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from stepscope.control.batch import read_trace
from tests.benchmarks.figures import figure
from tests.terminal import STEPSCOPE, Terminal

GRAPHS = Path(__file__).with_name("live_graphs.py")
ROUNDS = 7
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("drawn")
Empty().run()
"""
SPARE_READY = 3  # seconds; the spare process is importing LangGraph until then


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


def _opened(name, folder):
    terminal = Terminal(*STEPSCOPE, f"{GRAPHS}:{name}", cwd=folder)
    terminal.wait_for("paused at the start")
    terminal.settle(SPARE_READY)
    return terminal


def start_up(folder):
    starts = {
        "empty": ([sys.executable, "-c", EMPTY_APP], "drawn"),
        "the picker": (STEPSCOPE, "Look for"),
        "a sample": ([*STEPSCOPE, "research"], "loading"),
    }
    times = {name: [] for name in (*starts, "import")}
    for _ in range(ROUNDS):
        for name, (command, text) in starts.items():
            with Terminal(*command, cwd=folder) as terminal:
                times[name].append(terminal.wait_for(text))
                terminal.send("\x11")  # ctrl+q
                terminal.exit_status()
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import os, langgraph.graph; os._exit(0)"], check=True)
        times["import"].append(time.perf_counter() - start)
    middle = {name: statistics.median(each) for name, each in times.items()}
    for name in ("the picker", "a sample"):
        figure(f"first frame of {name} / an empty app's", middle[name] / middle["empty"], 1.3, f"{middle[name]:.2f} s")

    with Terminal(*STEPSCOPE, "research", cwd=folder) as terminal:
        terminal.wait_for("paused at the start")
        restarts = []
        for key in "rmrmrm":
            terminal.send("n")
            terminal.wait_for("paused before step 2")
            terminal.settle(SPARE_READY)
            terminal.send(key)
            restarts.append(terminal.wait_for("paused at the start"))
        restart = statistics.median(restarts)
        figure("restart or toggle / a cold import of LangGraph", restart / middle["import"], 0.2, f"{restart:.3f} s")

        terminal.send("n")
        terminal.settle(SPARE_READY)
        family = [terminal.process, *terminal.process.children()]
        used = -sum(sum(each.cpu_times()[:2]) for each in family)
        terminal.settle(10)
        used += sum(sum(each.cpu_times()[:2]) for each in family)
        figure("paused: percent of a core, all processes", used / 10 * 100, 1)


def running(folder):
    walls = {"bare": [], "watched": []}
    for _ in range(3):
        subprocess.run([sys.executable, GRAPHS], cwd=folder, check=True)
        walls["bare"].append(float((folder / "wall").read_text()))
        with _opened("paced", folder) as terminal:
            terminal.send(" ")
            terminal.wait_for("✓ done")
        walls["watched"].append(float((folder / "wall").read_text()))
    figure("20 ms nodes: wall time under the app / bare", min(walls["watched"]) / min(walls["bare"]), 1.02)

    with _opened("stamping", folder) as terminal:
        terminal.send(" ")
        delays = []
        for number in range(40):
            terminal.wait_for(f"stamp{number}=")
            drawn = time.perf_counter()
            terminal.read(0.005)
            delays.append(drawn - float(re.search(rb"stamp%d=([\d.]+)s" % number, terminal.output)[1]))
    figure("event to screen, 95th percentile, ms", p95(delays) * 1000, 50)

    with _opened("flood", folder) as terminal:
        terminal.send(" ")
        terminal.wait_for("running step")
        delays = []
        for key, tab in [("2", "[2 Merge]"), ("3", "[3 State]")] * 30:
            terminal.send(key)
            delays.append(terminal.wait_for(tab, 5))
            time.sleep(0.04)
        figure("a key during a flood of events, 95th percentile, ms", p95(delays) * 1000, 50)
        terminal.wait_for("✓ done")
        terminal.send("w")
        terminal.wait_for("Save the trace")
        terminal.send("\r")
        terminal.wait_for("Saved")
    saved = max(folder.glob("live_graphs-*.jsonl"))
    figure("tasks of the flood's 50,000 that were dropped", 50_001 - read_trace(saved).runs[0].task_count, 0)

    with Terminal(*STEPSCOPE, f"{GRAPHS}:many_nodes", cwd=folder) as terminal:
        ready = terminal.wait_for("paused at the start")
        figure("a graph of 200 nodes is drawn after, s", terminal.wait_for("node1") - ready)
        terminal.settle(SPARE_READY)
        terminal.send(" ")
        terminal.wait_for("✓ done")
        terminal.settle(0.5)
        figure("200 nodes: a key in the lanes, 95th percentile, ms", p95(time_keys(terminal, ["up"] * 60)) * 1000, 33.3)

    with _opened("large_value", folder) as terminal:
        terminal.send(" ")
        terminal.wait_for("✓ done")
        terminal.settle(0.5)
        slowest = max(time_keys(terminal, ["3", "\r", "down", "down", "right", "pagedown", "end", "right"]))
        figure("a 10 MB value in the inspector: slowest key, ms", slowest * 1000)


def time_keys(terminal, keys):
    """Until the last of the drawing that each key causes."""
    times = []
    for key in keys:
        terminal.send(key)
        if terminal.read(1):
            first = time.perf_counter() - terminal.since
            times.append(max(first, terminal.settle(0.06)))
    return times
