"""Follow one call's state: what was loaded, what tasks write, and what changes behind the engine's back."""

import threading
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from stepscope.events.changes import apply, owned
from stepscope.events.masking import secrecy
from stepscope.events.schema import Base, StateCause, StateChanged, Written
from stepscope.events.snapshot import Snapshotter
from stepscope.events.values import Value
from stepscope.probe.context import now
from stepscope.probe.mirror import ABSENT, IMMUTABLE, SMALL, WORTH_A_CHANGE, Mirror, compare
from stepscope.probe.recorder import Recorder

if TYPE_CHECKING:
    from stepscope.probe.merge import KeyMerge

# A state that is not small is searched for edits only this often: a few percent of the run's own time.
MICROSECONDS_PER_PART = 60
_weight = attrgetter("weight")


def _is_brief(value: Any) -> bool:
    """Whether it is its own snapshot, and too short to give as a change."""
    kind = type(value)
    return value.bit_length() < 64 if kind is int else len(value) <= WORTH_A_CHANGE if kind is str else kind is bool


def current_value(channel: Any) -> Any:
    return channel.get() if channel.is_available() else ABSENT


class StateWatch:
    __slots__ = ("_audited", "_lock", "_not_before", "call_id", "mirrors", "mutable", "outer", "recorder")

    def __init__(self, call_id: int, recorder: Recorder, outer: "StateWatch | None") -> None:
        self.call_id = call_id
        self.recorder = recorder
        self.outer = outer
        self.mirrors: dict[str, Mirror] = {}
        self.mutable: dict[str, Mirror] = {}
        self._audited = now()
        self._not_before = 0
        self._lock = threading.Lock()

    def mirror(self, key: str) -> Mirror:
        mirror = self.mirrors.get(key)
        if mirror is None:
            mirror = self.mirrors[key] = Mirror(key)
        return mirror

    def classify(self, mirror: Mirror) -> None:
        if type(mirror.live) in IMMUTABLE or mirror.live is ABSENT:
            self.mutable.pop(mirror.key, None)
        else:
            self.mutable[mirror.key] = mirror

    def notice(self, key: str, channel: Any, cause: StateCause) -> None:
        """Report the key's value, if it is no longer the one that was last seen."""
        value = current_value(channel)
        if not self.recorder.values or (value is ABSENT and key not in self.mirrors):
            return
        mirror = self.mirror(key)
        if value is mirror.live and not mirror.resized():
            return
        change, t = mirror.observe(value), now()
        self.classify(mirror)
        if change == "same":  # a Topic hands out a new list each time
            mirror.version -= 1
        else:
            self.recorder.emit(StateChanged(self.call_id, t, key, cause, change, t))

    def written(self, key: str, value: Any, from_outer: bool) -> tuple[Written, Value]:
        """A write as the trace keeps it, and as a whole snapshot."""
        mirror = self.mirrors.get(key)
        if _is_brief(value) and (not mirror.secret if mirror else secrecy(key) == "none"):
            return Written(key, value, "same" if mirror and value is mirror.live else "no"), value
        taker = Snapshotter()
        # Nodes often hand back a whole conversation with one more message, and subgraphs are handed one.
        source = self.outer if from_outer else self
        base = source.mirrors.get(key) if source else None
        echo = mirror.echo(value) if mirror else "no"
        if source and base and type(value) in (list, dict, str) and len(value) > WORTH_A_CHANGE and not base.secret:
            with source._lock:
                if not base.edited_inside() and (change := base.difference(value, taker)):
                    snap = apply(change, owned(base.snap))
                else:
                    snap = taker.take(value)
                    change = compare(base.snap, snap)
                if change:
                    return Written(key, None, echo, Base(source.call_id, base.version, change)), snap
        else:
            snap = taker.take(value) if mirror and not mirror.secret else taker.take_named(key, value)
        return Written(key, snap, echo), snap

    def audit_before_merge(self, merges: "dict[str, KeyMerge]") -> None:
        """An edit to a key that is about to be merged would otherwise be taken for the reducer's work, or missed."""
        if self.audit_if_due(now()):
            return
        for key, merge in merges.items():
            mirror = self.mutable.get(key)
            if mirror and (mirror.resized() or (mirror.plain and not merge.only_adds and mirror.edited_inside())):
                with self._lock:
                    self._audit(mirror)

    def audit_if_due(self, t: int) -> bool:
        if t < self._not_before:
            return False
        weight = sum(map(_weight, list(self.mutable.values())))
        self._not_before = 0 if weight <= SMALL else self._audited + weight * MICROSECONDS_PER_PART
        due = t >= self._not_before
        if due:
            self.audit()
        return due

    def audit(self) -> None:
        with self._lock:
            began = now()
            for mirror in list(self.mutable.values()):
                self._audit(mirror)
            self._audited = began

    def _audit(self, mirror: Mirror) -> None:
        if change := mirror.audit():
            self.recorder.emit(StateChanged(self.call_id, now(), mirror.key, "mutated", change, self._audited))
