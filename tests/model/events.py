"""The events of a real run, to be folded in other ways than a reader folds them."""

import stepscope
from stepscope.events.reader import TraceReader
from stepscope.model import Trace


def events_of(action, folder):
    with stepscope.record(folder / "run.jsonl"):
        action()
    return read_events(folder / "run.jsonl")


def read_events(path):
    problems = []
    events = [event for batch in TraceReader(path, problems.append).read() for event in batch]
    assert problems == []
    return events


def folded(events):
    trace = Trace()
    trace.apply(events)
    trace.close()
    return trace
