"""Get a whole trace without the app: run a graph to its end, or read a file."""

import signal
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path

from msgspec import UNSET

from stepscope.control.child import Child
from stepscope.control.launch import RunOptions
from stepscope.control.session import Session
from stepscope.control.targets import GraphTarget, TargetError
from stepscope.events.commands import Invocation, Resume, Start
from stepscope.events.reader import TraceReader
from stepscope.events.tracefile import TraceError
from stepscope.model import LogLine, Run, Trace

_PATIENCE = 0.1


def run_to_end(
    graph: GraphTarget, options: RunOptions, on_log: Callable[[LogLine], None], save_to: Path | None = None
) -> Session:
    """Ctrl-C cancels the run, and what was seen of it is kept. `save_to` is a trace that exists."""
    session = Session(Child(options.environment_for(graph)), options.load(graph))
    passed_on: dict[Run | None, int] = {}

    def pump_until(done: Callable[[], object]) -> None:
        nonlocal save_to
        while not (done() or session.ended):
            session.pump(_PATIENCE, wait=True)
            for run in (None, *session.trace.runs):
                lines = (run or session.trace).logs
                for line in lines[passed_on.get(run, 0) :]:
                    on_log(line)
                passed_on[run] = len(lines)
            try:
                session.drain_to(save_to) if save_to else session.chunks.clear()
            except TraceError as error:
                session.trace.complain(f"{error} The run goes on, and the rest of it is not saved.")
                save_to = None

    with _cancelled_by_ctrl_c(session):
        try:
            pump_until(lambda: session.loaded)
            if session.failure:
                raise TargetError(session.failure.message)
            # An input would discard the question that a stored thread waits on.
            start = Start(unless_waiting=bool(options.resumes) and options.input is UNSET)
            invocations: list[Invocation] = [start, *map(Resume, options.resumes)]
            for invocation in invocations:
                if session.ended or session.cancelled or (session.run and session.run.status == "error"):
                    break
                session.call(invocation)
                pump_until(lambda: not session.calls_open)
                if session.refusal:
                    raise TargetError(f"{graph.target.label} was not called: {session.refusal}")
        finally:
            session.child.stop()
            pump_until(lambda: False)
    return session


@contextmanager
def _cancelled_by_ctrl_c(session: Session) -> Generator[None]:
    """By a handler, because a KeyboardInterrupt could leave a chunk of events half folded."""

    def cancel(*_: object) -> None:
        session.child.kill() if session.cancelled else session.child.stop()
        session.cancelled = True

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, cancel)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def read_trace(path: Path, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Trace:
    trace = Trace()
    reader = TraceReader(path, trace.complain)
    total = reader.size()
    for events in reader.read():
        trace.apply(events)
        on_progress(reader.bytes_read, total)
    for events in reader.finish():
        trace.apply(events)
    if not reader.recognised:
        raise TraceError(why_unreadable(reader, trace))
    trace.close()
    trace.runs.sort(key=lambda run: run.started_at)
    for number, run in enumerate(trace.runs, 1):
        run.number = number
    return trace


def why_unreadable(reader: TraceReader, trace: Trace) -> str:
    if trace.problems:
        return f"{reader.trace} cannot be read as a trace. {trace.problems[0]}"
    return (
        f"{reader.trace} holds no .jsonl files with events." if reader.trace.is_dir() else f"{reader.trace} is empty."
    )
