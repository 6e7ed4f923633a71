"""Match tasks and merges against what the user typed."""

from typing import Any

import msgspec

from stepscope.model import Merge, Task

FIELDS = ("node", "key", "value", "log")
_encode = msgspec.json.Encoder().encode


class Query:
    """Text to look for anywhere, or with `node:`, `key:`, `value:` or `log:` in front, only there."""

    def __init__(self, text: str) -> None:
        self.text = text
        field, colon, rest = text.partition(":")
        self._fields = (field,) if colon and field in FIELDS else FIELDS
        self._typed = text if self._fields == FIELDS else rest.strip()
        self._wanted = self._typed.casefold()
        self._in_json = _encode(self._wanted).decode()[1:-1]

    @property
    def followed_key(self) -> str | None:
        return self._typed if self._fields == ("key",) else None

    def matches_task(self, task: Task) -> bool:
        fields, wanted = self._fields, self._wanted
        if "node" in fields and wanted in task.node.casefold():
            return True
        if "value" in fields:
            values: list[Any] = [task.payload]
            for write in task.writes:
                values.append(write.base.change if write.base else write.value)
            for span in task.spans:
                values += (span.name, span.result)
            if self._holds(values) or (task.notes.error and wanted in task.notes.error.message.casefold()):
                return True
        return "log" in fields and bool(task.logs) and self._holds([line.value for line in task.logs])

    def matches_merge(self, merge: Merge) -> bool:
        if self.followed_key in merge.step.call.graph.keys:
            return merge.key == self.followed_key
        return "key" in self._fields and self._wanted in merge.key.casefold()

    def _holds(self, values: list[Any]) -> bool:
        return self._in_json in _encode([value for value in values if value is not None]).decode().casefold()
