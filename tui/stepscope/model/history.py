"""One key's values through a call, kept as changes and replayed on demand."""

from bisect import bisect_right
from operator import attrgetter
from typing import Protocol

from msgspec import UNSET

from stepscope.events.changes import Change, apply, cites_write, owned, stands_alone
from stepscope.events.values import Value

_REMEMBERED = 12
_STRIDE = 256  # a long replay leaves a value this far back, since the cursor often moves that way next


class Version(Protocol):
    @property
    def change(self) -> Change: ...
    @property
    def moment(self) -> int: ...
    @property
    def written(self) -> Value: ...


class History:
    """Version 0 is no value; version n is the value after n changes."""

    __slots__ = ("_known", "versions")

    def __init__(self) -> None:
        self.versions: list[Version] = []
        self._known: dict[int, Value] = {}

    def version_at(self, moment: int) -> int:
        return bisect_right(self.versions, moment, key=attrgetter("moment"))

    def value(self, version: int) -> Value:
        """The snapshot, or UNSET. It is shared: do not change it."""
        known, versions = self._known, self.versions
        version = min(version, len(versions))
        if version in known:
            return known[version]
        start = version
        while start and start not in known and not stands_alone(versions[start - 1].change):
            start -= 1
        value = owned(known.get(start, UNSET))
        for at in range(start if start in known or not start else start - 1, version):
            entry = versions[at]
            try:
                value = apply(entry.change, value, entry.written if cites_write(entry.change) else None)
            except (TypeError, AttributeError, ValueError):
                value = {"$": "!cut", "why": "an earlier change is missing from the trace"}
            if at + 1 == version - _STRIDE:
                self._remember(at + 1, owned(value))
        self._remember(version, value)
        return value

    def _remember(self, version: int, value: Value) -> None:
        self._known[version] = value
        if len(self._known) > _REMEMBERED:
            del self._known[next(iter(self._known))]
