"""Lay a run's tasks out by thread, as the run grows."""

from bisect import bisect_right
from dataclasses import dataclass, field
from operator import attrgetter

from stepscope.model import Run, Span, Step, Task
from stepscope.model.parts import Thread
from stepscope.model.run import FOREVER

Work = Task | Span
_FIRST_FIT = 8  # beyond this many tracks of one thread, they are tried in turn
start_of = attrgetter("start")


def end_of(work: Work) -> int:
    if isinstance(work, Task) and work.outlived_until:
        return work.outlived_until
    return FOREVER if work.end is None else work.end


@dataclass(eq=False)
class Track:
    """Work that does not overlap, in order. A thread has several if it runs a loop, or tasks within tasks."""

    thread: Thread
    on_loop: bool
    number: int
    work: list[Work] = field(default_factory=list)

    def take(self, work: Work) -> bool:
        items, start = self.work, start_of(work)
        at = len(items) if not items or start_of(items[-1]) <= start else bisect_right(items, start, key=start_of)
        if (at and end_of(items[at - 1]) > start) or (at < len(items) and end_of(work) > start_of(items[at])):
            return False
        items.insert(at, work)
        return True


class Timeline:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.track_of: dict[Work, Track] = {}
        self._by_thread: dict[tuple[Thread, bool], list[Track]] = {}
        self._turn = 0
        self._steps_seen = 0
        self._open: dict[Step, int] = {}  # how many of its tasks are placed
        self._unended: list[Task] = []

    @property
    def tracks(self) -> list[Track]:
        return [track for key in sorted(self._by_thread, key=lambda key: not key[1]) for track in self._by_thread[key]]

    def update(self, limit: int) -> bool:
        """Place up to about `limit` more tasks. True if some are left."""
        fresh = self.run.steps[self._steps_seen : self._steps_seen + max(limit - len(self._open), 0)]
        self._steps_seen += len(fresh)
        self._open.update(dict.fromkeys(fresh, 0))
        for step, placed in list(self._open.items()):
            for task in step.tasks[placed : placed + max(limit, 0)]:
                if task.start is None and task.end is None and step.end is None:
                    break  # tasks start in their order, near enough
                placed, limit = placed + 1, limit - 1
                if task.thread and not step.is_input:
                    self._place(task, task.thread, task.placement == "loop")
                    self._unended.append(task)
            self._open[step] = placed
            if step.end is not None and placed == len(step.tasks):
                del self._open[step]
        self._read_ended_tasks()
        return limit <= 0 or self._steps_seen < len(self.run.steps)

    def _read_ended_tasks(self) -> None:
        for task in self._unended:
            if task.end is not None:
                for span in task.spans:
                    if span.thread is not task.thread:
                        self._place(span, span.thread, False)
        self._unended = [task for task in self._unended if task.end is None]

    def _place(self, work: Work, thread: Thread, on_loop: bool) -> None:
        tracks = self._by_thread.setdefault((thread, on_loop), [])
        for track in tracks[:_FIRST_FIT]:
            if track.take(work):
                break
        else:
            self._turn += 1
            if len(tracks) <= _FIRST_FIT or not (track := tracks[self._turn % len(tracks)]).take(work):
                tracks.append(track := Track(thread, on_loop, len(tracks), [work]))
        self.track_of[work] = track
