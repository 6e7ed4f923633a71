"""Sizes of one workload's trace and model. Run as a module, in a process of its own; prints JSON."""

import json
import random
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import psutil

import stepscope
from stepscope.control.batch import read_trace
from stepscope.ui.lanes.rows import Rows
from tests.benchmarks.workloads import WORKLOADS, loop


def of_workload(name, size, path):
    with stepscope.record(path):
        output = WORKLOADS[name](size).run()
    tracemalloc.start()
    run = read_trace(path).runs[0]
    rows = Rows(run)
    rows.update(10**9)
    memory = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    opening = []
    for step in random.Random(0).sample(run.steps, min(len(run.steps), 200)):
        start = time.perf_counter()
        step.call.state_after(step)
        opening.append((time.perf_counter() - start) * 1000)
    values = sum(len(message.model_dump_json()) for message in output.get("messages", ()))
    return {"trace": path.stat().st_size, "memory": memory, "values": values, "state_ms": max(opening)}


def of_server(runs, path):
    """Each request builds its graph anew, as many servers do."""
    resident = []
    with stepscope.record(path):
        for number in range(1, runs + 1):
            loop(3, "async").run("async")
            if number in (runs // 10, runs):
                resident.append(psutil.Process().memory_info().rss)
    return resident


if __name__ == "__main__":
    name, size = sys.argv[1], int(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "run.jsonl"
        print(json.dumps(of_server(size, trace) if name == "server" else of_workload(name, size, trace)))
