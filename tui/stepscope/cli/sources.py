"""Turn a TARGET into a trace, by reading it or by running it."""

import gc
from pathlib import Path

from stepscope.analysis.wording import preview
from stepscope.cli import console
from stepscope.control.batch import read_trace, run_to_end
from stepscope.control.launch import RunOptions
from stepscope.control.targets import GraphTarget, TargetError
from stepscope.events import tracefile
from stepscope.model import Trace


def obtain(source: GraphTarget | Path, options: RunOptions, save_to: Path | None = None) -> Trace:
    gc.disable()  # the model only grows, and collecting would take a third of the time
    if isinstance(source, Path):
        if save_to or options != RunOptions():
            raise TargetError(f"{source} is a trace, which is read and not run: the options for a run do not apply.")
        with console.progress("Reading") as report:
            trace = read_trace(source, report)
    else:
        trace = _run(source, options, save_to)
    for problem in trace.problems:
        console.remark(f"stepscope: {problem}")
    return trace


def _run(graph: GraphTarget, options: RunOptions, save_to: Path | None) -> Trace:
    if save_to:
        tracefile.create(save_to)  # before the run, which may cost money
    try:
        session = run_to_end(graph, options, console.pass_on)
    except TargetError:
        if save_to and save_to.is_file():
            save_to.unlink()
        raise
    if save_to:
        session.append_to(save_to)
    if session.loaded and not session.loaded.input_given and session.run and session.run.status == "error":
        console.remark(
            f"stepscope: the graph ran on an empty input. Give --input, like {preview(session.loaded.input, 200)}"
        )
    return session.trace
