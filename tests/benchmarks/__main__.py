"""Measure every figure in docs/performance.md: `uv run --group bench python -m tests.benchmarks [PART...]`."""

import gc
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

import click

from tests.benchmarks.large import large_traces
from tests.benchmarks.live import running, start_up
from tests.benchmarks.recording import growth, overhead

PARTS = {each.__name__: each for each in (overhead, growth, start_up, running, large_traces)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--folder", type=click.Path(path_type=Path, file_okay=False), help="Keep the large traces here.")
def main(parts, folder):
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"LangGraph {version('langgraph')}, Textual {version('textual')}")
    gc.set_threshold(20_000, 5, 1_000_000)  # as in the app
    with tempfile.TemporaryDirectory() as scratch:
        folder = (folder or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for name in parts or PARTS:
            print(name, flush=True)
            PARTS[name](folder)


main()
