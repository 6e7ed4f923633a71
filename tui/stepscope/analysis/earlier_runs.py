"""Find the earlier runs on a run's checkpointer thread, without a scan of the trace for each."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

from stepscope.analysis.evidence import configurable
from stepscope.model import Run


class _Index:
    """Holds positions and no runs, so that it keeps no trace alive."""

    def __init__(self) -> None:
        self.read = 0
        self.positions: dict[str, list[int]] = {}


@lru_cache(maxsize=8)
def _index_of(_trace: Hashable) -> _Index:
    return _Index()


def thread_of(run: Run) -> str:
    return str(configurable(run).get("thread_id"))


def position_of(run: Run, runs: Sequence[Run]) -> int:
    """How many of the runs began before this one."""
    return bisect_left(runs, run.number, key=attrgetter("number"))


def earlier_on_thread(run: Run, runs: Sequence[Run]) -> Iterator[Run]:
    """Latest first."""
    own = position_of(run, runs)
    if not own:
        return
    index = _index_of((id(runs), id(runs[0]), runs[0].started_at))
    for position in range(index.read, own):
        index.positions.setdefault(thread_of(runs[position]), []).append(position)
    index.read = max(index.read, own)
    positions = index.positions.get(thread_of(run), [])
    for at in reversed(range(bisect_left(positions, own))):
        yield runs[positions[at]]
