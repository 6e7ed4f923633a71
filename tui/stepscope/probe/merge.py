"""Watch the engine fold one step's writes, through the very reducer calls that it makes."""

import operator
from typing import TYPE_CHECKING, Any

from langgraph.channels import binop
from langgraph.channels.binop import BinaryOperatorAggregate
from langgraph.channels.last_value import LastValue

from stepscope.events.changes import Change
from stepscope.events.schema import Folded, Merged, Via
from stepscope.events.values import Value
from stepscope.probe.context import guarded
from stepscope.probe.mirror import ABSENT
from stepscope.probe.state import StateWatch, current_value

if TYPE_CHECKING:
    from stepscope.probe.task import TaskWatch

PER_EVENT = 500  # keeps each line quick to read and to fold
_COMBINING = ("Topic", "TranscriptChannel")
_NEVER_EDIT_ITEMS = ("_operator", "langgraph.graph.message")  # the reducers of these modules

# Task id, index among its writes, the live value, and its snapshot if a change may cite it.
Write = tuple[int, int, Any, Value]


class KeyMerge:
    """The merge of one key. Its reducer is replaced only while the engine applies several writes to it."""

    __slots__ = ("channel", "folded", "key", "order", "reducer", "slot", "state", "was_empty", "writes")

    def __init__(self, key: str, channel: Any, state: StateWatch, first: Write) -> None:
        self.key = key
        self.channel = channel
        self.state = state
        self.writes = [first]
        self.folded: list[Folded] = []
        self.was_empty = type(channel) is not LastValue and not channel.is_available()
        self.slot: str | None = None
        self.reducer: Any = None
        self.order: list[TaskWatch] | None = None

    @property
    def only_adds(self) -> bool:
        return getattr(self.channel, "operator", None) is operator.add

    def spy_on_reducer(self, order: "list[TaskWatch]") -> None:
        self.order = order
        if isinstance(self.channel, BinaryOperatorAggregate):
            self.slot = "_indexed_reducer" if getattr(self.channel, "_idx", None) is not None else "operator"
            self.reducer = getattr(self.channel, self.slot)
            setattr(self.channel, self.slot, self._reduce)

    def restore_reducer(self) -> None:
        setattr(self.channel, self.slot or "", self.reducer)

    def _reduce(self, current: Any, update: Any, *index: Any) -> Any:
        if not self.folded:
            self._before_first_call(current)
        result = self.reducer(current, update, *index)
        self._after_call(current, result[0] if index else result)
        return result

    @guarded
    def _before_first_call(self, current: Any) -> None:
        self._sort()
        if self.was_empty:
            self._fold("first", current)

    @guarded
    def _after_call(self, current: Any, result: Any) -> None:
        # `+` on lists can only append, which spares comparing a wide step's growing list once for each write.
        self._fold("reducer", result, self.reducer is operator.add and type(current) is list)

    def _sort(self) -> None:
        if self.order:
            ranks = {watch.id: rank for rank, watch in enumerate(self.order)}
            self.writes.sort(key=lambda write: ranks[write[0]])
            self.order = None

    def _fold(self, via: Via, after: Any, appended: bool = False) -> None:
        task, index, _, snap = self.writes[len(self.folded)]
        change: Change = "same"
        state, kind = self.state, type(after)
        if state.recorder.values:
            mirror = state.mirrors.get(self.key) or state.mirror(self.key)
            # A reducer of the user's own may have edited old items, as a deep merge does.
            edited = (
                not appended and via != "replace" and self._has_own_reducer() and mirror.edited_inside(thorough=True)
            )
            was = type(mirror.live)
            change = mirror.observe(after, snap, appended, edited)
            if kind is not was or kind is object:
                state.classify(mirror)
        self.folded.append(Folded(task, index, via, change, len(after) if kind is list or kind is dict else None))

    def _has_own_reducer(self) -> bool:
        reducer = getattr(self.channel, "operator", None) or getattr(self.channel, "reducer", None)
        return reducer is not None and getattr(reducer, "__module__", None) not in _NEVER_EDIT_ITEMS

    def _skip(self, via: Via) -> None:
        task, index, _, _ = self.writes[len(self.folded)]
        if self.state.recorder.values:
            self.state.mirror(self.key).version += 1
        self.folded.append(Folded(task, index, via, "same"))

    def finish(self, step: int, refused: bool) -> None:
        """Account for the writes that no reducer call showed, and report them all."""
        if self.order:
            self._sort()
        channel, folded = self.channel, self.folded
        if refused:
            while len(folded) < len(self.writes):
                self._skip("refused")
        elif type(channel) is LastValue:
            self._fold("replace", channel.value)
        elif len(folded) < len(self.writes):
            self._fold_rest(self.writes[len(folded) :], current_value(channel))
        while len(folded) > PER_EVENT:
            self.state.recorder.emit(Merged(step, self.key, folded[:PER_EVENT]))
            del folded[:PER_EVENT]
        self.state.recorder.emit(Merged(step, self.key, folded))

    def _fold_rest(self, rest: list[Write], after: Any) -> None:
        channel = self.channel
        one_by_one = isinstance(channel, BinaryOperatorAggregate)
        combines = not one_by_one and (hasattr(channel, "reducer") or type(channel).__name__ in _COMBINING)
        overwrite = None
        for at, write in enumerate(rest if one_by_one or combines else ()):
            if type(write[2]) is not list and binop._get_overwrite(write[2])[0]:
                overwrite = at
                break
        if combines and overwrite is not None and _grew(binop._get_overwrite(rest[overwrite][2])[1], after):
            overwrite = None  # LangGraph 1.2.0 folds the other writes in on top of it
        for at, write in enumerate(rest):
            if one_by_one and self.was_empty and not self.folded:
                self._fold("first", after if len(rest) == 1 else write[2])
            elif overwrite is not None:
                self._fold("overwrite", after) if at == overwrite else self._skip("dropped")
            elif one_by_one:
                self._fold("reducer", after, channel.operator is operator.add and type(after) is list)
            elif at < len(rest) - 1:
                self._skip("batch")
            else:
                self._fold("batch" if combines or len(rest) > 1 else "replace", after)


def _grew(written: Any, after: Any) -> bool:
    return type(written) is type(after) and type(after) in (list, dict) and len(written) != len(after)


def failed_key(error: BaseException, merges: dict[str, KeyMerge]) -> str | None:
    """The key whose channel was being updated when the merge failed, read off the traceback."""
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_name == "update":
            channel = entry.tb_frame.f_locals.get("self", ABSENT)
            return next((key for key, merge in merges.items() if merge.channel is channel), None)
        entry = entry.tb_next
    return None
