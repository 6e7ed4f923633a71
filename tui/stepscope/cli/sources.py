"""Turn a TARGET into a trace, by reading it or by running it."""

import gc
import json
from pathlib import Path

from stepscope.cli import console
from stepscope.control.batch import read_trace, run_to_end
from stepscope.control.launch import RunOptions
from stepscope.control.session import Session
from stepscope.control.targets import GraphTarget, TargetError
from stepscope.events import tracefile
from stepscope.model import Trace


class Cancelled(KeyboardInterrupt):
    """Ctrl-C ended the run."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace


def obtain(source: GraphTarget | Path, options: RunOptions, save_to: Path | None = None) -> Trace:
    gc.disable()  # the model only grows, and collecting would take a third of the time
    if isinstance(source, Path):
        if save_to or options != RunOptions():
            raise TargetError(f"{source} is a trace, which is read and not run: the options for a run do not apply.")
        with console.progress("Reading") as report:
            trace = read_trace(source, report)
    else:
        session = _run(source, options, save_to)
        trace = session.trace
        if session.cancelled:
            raise Cancelled(trace)
    gc.freeze()  # or the interpreter would walk it once more on its way out
    for problem in trace.problems:
        console.remark(f"stepscope: {problem}")
    return trace


def _run(graph: GraphTarget, options: RunOptions, save_to: Path | None) -> Session:
    if save_to:
        tracefile.create(save_to)  # before the run, which may cost money
    try:
        session = run_to_end(graph, options, console.pass_on, save_to)
    except TargetError:
        if save_to and save_to.is_file():
            save_to.unlink()
        raise
    if advice := _advice(session):
        console.remark(f"stepscope: {advice}")
    return session


def _advice(session: Session) -> str | None:
    loaded, run = session.loaded, session.run
    if not loaded or not run:
        return None
    if not loaded.checkpointer and any(each.status == "interrupted" for each in session.trace.runs):
        return "the graph has no checkpointer, so it cannot be resumed. Add --checkpointer memory."
    if not loaded.input_given and run.status == "error" and len(session.trace.runs) == 1:
        return f"the graph ran on an empty input. Give --input, like '{json.dumps(loaded.input, ensure_ascii=False)}'"
    return None
