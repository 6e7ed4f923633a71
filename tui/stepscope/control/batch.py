"""Get a whole trace without the app: run a graph to its end, or read a file."""

from collections.abc import Callable
from pathlib import Path

from stepscope.control.child import Child
from stepscope.control.launch import RunOptions
from stepscope.control.session import Session
from stepscope.control.targets import GraphTarget, TargetError
from stepscope.events.commands import Invocation, Resume, Start
from stepscope.events.reader import TraceReader
from stepscope.events.tracefile import TraceError
from stepscope.model import LogLine, Trace

_PATIENCE = 0.1


def run_to_end(graph: GraphTarget, options: RunOptions, on_log: Callable[[LogLine], None]) -> Session:
    """Ctrl-C cancels the run, and what was seen of it is kept."""
    session = Session(Child(options.environment_for(graph)), options.load(graph))
    passed_on: dict[int, int] = {}

    def pump_until(done: Callable[[], object]) -> None:
        while not (done() or session.ended):
            session.pump(_PATIENCE, wait=True)
            for lines in (session.trace.logs, *(run.logs for run in session.trace.runs)):
                for line in lines[passed_on.get(id(lines), 0) :]:
                    on_log(line)
                passed_on[id(lines)] = len(lines)

    try:
        pump_until(lambda: session.loaded)
        if session.failure:
            raise TargetError(session.failure.message)
        invocations: list[Invocation] = [Start(), *map(Resume, options.resumes)]
        for invocation in invocations:
            session.call(invocation)
            pump_until(lambda: not session.calls_open)
            if session.ended or not session.run or session.run.status == "error":
                break
    except KeyboardInterrupt:
        pass
    finally:
        session.child.stop()
        pump_until(lambda: False)
    return session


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
