"""Chrome's trace JSON, which Perfetto opens: a track for each thread, steps as slices, and hops as flows."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, BinaryIO

from stepscope.model import Process, Run
from stepscope.model.parts import Thread
from stepscope.output.intervals import Interval, intervals_of
from stepscope.output.json_report import as_json

_EVENTS_PER_WRITE = 2_000
Event = dict[str, Any]
Timed = tuple[int, Interval]  # with the start of its run, on the clock of the export


@dataclass(slots=True)
class _Slice:
    track: int
    end: int
    free_from: int  # where the last slice inside it ends


class _Tracks:
    """Slices on a track must nest. So a slice goes inside its own parent, or else on a track that is free.

    Tasks that share the event loop overlap on one thread, and that thread then gets as many tracks as it needs.
    """

    def __init__(self, ids: Iterator[int]) -> None:
        self.of_thread: dict[Thread | None, list[int]] = defaultdict(list)  # None: runs and steps
        self.slices: dict[Interval, _Slice] = {}
        self._ids = ids
        self._busy: dict[Thread | None, list[tuple[int, int]]] = defaultdict(list)
        self._free: dict[Thread | None, list[int]] = defaultdict(list)

    def place(self, interval: Interval, start: int, end: int) -> int:
        """Call it in order of start."""
        around = interval.parent
        while around and around.thread is not interval.thread:
            around = around.parent
        outer = self.slices.get(around) if around else None
        if outer and outer.free_from <= start and end <= outer.end:
            track, outer.free_from = outer.track, end
        else:
            track = self._free_track(interval.thread, start, end)
        self.slices[interval] = _Slice(track, end, start)
        return track

    def _free_track(self, thread: Thread | None, start: int, end: int) -> int:
        busy, free = self._busy[thread], self._free[thread]
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(next(self._ids))
            self.of_thread[thread].append(free[0])
        track = heapq.heappop(free)
        heapq.heappush(busy, (end, track))
        return track


def write(runs: Sequence[Run], values: bool, file: BinaryIO, on_progress: Callable[[int, int], None]) -> None:
    origin = min(run.started_at for run in runs)
    by_process: dict[Process, list[Timed]] = defaultdict(list)
    for run in runs:
        offset = round((run.process.info.epoch - origin) * 1e6) + run.origin
        by_process[run.process] += ((max(offset, 0), interval) for interval in intervals_of(run, values))
    total, done, ids = sum(map(len, by_process.values())), 0, count(1)
    events = (event for process, timed in by_process.items() for event in _events(process, timed, values, ids))
    separator = b'{"displayTimeUnit":"ms","traceEvents":[\n'
    while some := list(islice(events, _EVENTS_PER_WRITE)):
        file.write(separator + as_json(some)[1:-2])
        separator = b",\n"
        done += sum(event["ph"] == "X" for event in some)
        on_progress(done, total)
    file.write(b"\n]}\n")


def _events(process: Process, timed: list[Timed], values: bool, ids: Iterator[int]) -> Iterator[Event]:
    # Numbered afresh, since two hosts may have used the same pid.
    pid, info, tracks = next(ids), process.info, _Tracks(ids)
    yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": f"{info.program} {info.pid}@{info.host}"}}
    for offset, interval in sorted(timed, key=lambda each: each[0] + each[1].start):
        start, end = offset + interval.start, offset + max(interval.end, interval.start)
        place = {"pid": pid, "tid": tracks.place(interval, start, end), "ts": start}
        args = _arguments(interval, values)
        yield {"ph": "X", "name": interval.name, "cat": interval.kind, **place, "dur": end - start, "args": args}
        if interval.hop_from is not None and interval.parent in tracks.slices:
            flow = {"name": "hop", "cat": "hop", "id": next(ids), "pid": pid}
            yield {"ph": "s", **flow, "tid": tracks.slices[interval.parent].track, "ts": offset + interval.hop_from}
            yield {"ph": "f", "bp": "e", **flow, **place}
    position = count()
    for thread, own in tracks.of_thread.items():
        name = thread.name if thread else "steps"
        for number, track in enumerate(own, 1):
            about = {"ph": "M", "pid": pid, "tid": track}
            yield {**about, "name": "thread_name", "args": {"name": name if number == 1 else f"{name} ({number})"}}
            yield {**about, "name": "thread_sort_index", "args": {"sort_index": next(position)}}


def _arguments(interval: Interval, values: bool) -> dict[str, Any]:
    facts = {name: fact for name, fact in interval.facts.items() if fact is not None}
    if error := interval.error:
        facts["error"] = f"{error.type}: {error.message}" if values else error.type
    return {**facts, **interval.values}
