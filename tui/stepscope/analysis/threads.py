"""Lay a run's tasks out by thread, as the run grows."""

from bisect import bisect_right
from dataclasses import dataclass, field
from operator import attrgetter

from stepscope.analysis.timing import body_end
from stepscope.model import Run, Span, Step, Task
from stepscope.model.parts import Thread
from stepscope.model.run import FOREVER

_FIRST_FIT = 8  # beyond this many tracks of one loop, they are tried in turn
start_of = attrgetter("start")


@dataclass(eq=False, slots=True)
class Stretch:
    """One attempt of a task, or a call that a task made on another thread."""

    work: Task | Span
    start: int
    attempt: int = 0

    @property
    def task(self) -> Task:
        return self.work if isinstance(self.work, Task) else self.work.task

    @property
    def end(self) -> int:
        work = self.work
        if isinstance(work, Span):
            return work.until
        return work.failures[self.attempt].end if self.attempt < len(work.failures) else body_end(work)

    @property
    def free_from(self) -> int:
        task = self.task
        return FOREVER if task.end is None and self.attempt >= len(task.failures) else self.end


@dataclass(eq=False)
class Track:
    """Stretches that do not overlap, in order. A thread has several if it runs a loop, or tasks within tasks."""

    thread: Thread
    on_loop: bool
    number: int
    stretches: list[Stretch] = field(default_factory=list)

    def place_for(self, stretch: Stretch) -> int:
        items = self.stretches
        return (
            len(items)
            if not items or items[-1].start <= stretch.start
            else bisect_right(items, stretch.start, key=start_of)
        )

    def has_room_for(self, stretch: Stretch) -> bool:
        items, at = self.stretches, self.place_for(stretch)
        clear_before = not at or items[at - 1].free_from <= stretch.start
        return clear_before and (at == len(items) or stretch.free_from <= items[at].start)


class Timeline:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.places: dict[Task | Span, tuple[Track, Stretch]] = {}  # of a task, its latest attempt's
        self._by_thread: dict[tuple[Thread, bool], list[Track]] = {}
        self._turn = 0
        self._steps_seen = 0
        self._open: dict[Step, int] = {}  # how many of its tasks have been taken up
        self._unended: dict[Task, int] = {}  # how many of its attempts are placed

    @property
    def tracks(self) -> list[Track]:
        threads = sorted(self._by_thread, key=lambda key: not key[1])
        return [track for key in threads for track in self._by_thread[key] if track.stretches]

    def update(self, limit: int) -> bool:
        """Place up to about `limit` more tasks. True if some are left."""
        fresh = self.run.steps[self._steps_seen : self._steps_seen + max(limit - len(self._open), 0)]
        self._steps_seen += len(fresh)
        self._open.update(dict.fromkeys(fresh, 0))
        for step, taken in list(self._open.items()):
            for task in step.tasks[taken : taken + max(limit, 0)]:
                if task.start is None and task.end is None and step.end is None:
                    break  # tasks start in their order, near enough
                taken, limit = taken + 1, limit - 1
                if task.thread and not step.is_input:
                    self._unended[task] = 0
            self._open[step] = taken
            if step.end is not None and taken == len(step.tasks):
                del self._open[step]
        for task, placed in self._unended.items():
            self._place_task(task, placed)
        self._unended = {task: task.tries for task in self._unended if task.end is None}
        return limit <= 0 or self._steps_seen < len(self.run.steps)

    def _place_task(self, task: Task, placed: int) -> None:
        for attempt in range(placed, task.tries):
            failure = task.failures[attempt] if attempt < len(task.failures) else None
            thread, start = (failure.thread, failure.start) if failure else (task.thread, task.attempt_start)
            if thread and start is not None:
                self._place(Stretch(task, start, attempt), thread, task.placement == "loop")
        for span in task.spans:
            if span.thread is not task.thread and span not in self.places and not task.failures:
                self._place(Stretch(span, span.start), span.thread, False)

    def _place(self, stretch: Stretch, thread: Thread, on_loop: bool) -> None:
        tracks = self._by_thread.setdefault((thread, on_loop), [])
        number = self._free_track(tracks, stretch) if on_loop else self._depth(stretch.task, thread)
        while len(tracks) <= number:
            tracks.append(Track(thread, on_loop, len(tracks)))
        track = tracks[number]
        track.stretches.insert(track.place_for(stretch), stretch)
        self.places[stretch.work] = (track, stretch)

    def _free_track(self, tracks: list[Track], stretch: Stretch) -> int:
        self._turn += 1
        candidates = [*tracks[:_FIRST_FIT], tracks[self._turn % len(tracks)]] if tracks else []
        return next((track.number for track in candidates if track.has_room_for(stretch)), len(tracks))

    @staticmethod
    def _depth(task: Task, thread: Thread) -> int:
        """A thread runs one thing at a time, so only a subgraph's caller can be beneath a task on it."""
        depth, outer = 0, task.step.call.parent
        while outer:
            holds_it = outer.thread is thread and outer.placement != "loop"
            depth += holds_it or any(span.thread is thread is not outer.thread for span in outer.spans)
            outer = outer.step.call.parent
        return depth
