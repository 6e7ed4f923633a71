"""Replace attributes, and put them back."""

from functools import update_wrapper
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []

    def __bool__(self) -> bool:
        return bool(self._made)

    def replace(self, owner: Any, name: str, replacement: Any) -> None:
        original = getattr(owner, name)
        self._made.append((owner, name, original, replacement))
        setattr(owner, name, update_wrapper(replacement, original))

    def undo(self) -> None:
        while self._made:
            owner, name, original, replacement = self._made.pop()
            # Whoever has patched on top of ours would lose their patch; ours does nothing while nothing records.
            if getattr(owner, name) is replacement:
                setattr(owner, name, original)
