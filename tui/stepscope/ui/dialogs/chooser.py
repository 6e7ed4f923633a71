"""Pick one of a list, or tick several."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stepscope.ui.dialogs.frame import Dialog, framed
from stepscope.ui.line import Line
from stepscope.ui.lines import LineList


@dataclass(frozen=True)
class Choice:
    label: str
    value: Any
    note: str = ""


class _Choices(LineList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "tick")]

    def __init__(self, chooser: "Chooser") -> None:
        super().__init__()
        self._chooser = chooser
        self._label_width = min(max((Line(choice.label).width for choice in chooser.choices[:100]), default=0), 44)

    def line(self, index: int, width: int) -> Line:
        choice, ticked = self._chooser.choices[index], self._chooser.ticked
        line = Line("" if ticked is None else "[x] " if choice.value in ticked else "[ ] ", "accent")
        return (
            line.add(choice.label).pad_to(self._label_width + 4 * (ticked is not None)).add(f"  {choice.note}", "muted")
        )

    def action_tick(self) -> None:
        if self._chooser.ticked is not None:
            self._chooser.ticked ^= {self._chooser.choices[self.cursor].value}
            self.refresh()

    def clicked(self, column: int, again: bool) -> None:
        self.action_open() if self._chooser.ticked is None else self.action_tick()

    def action_open(self) -> None:
        choices, ticked = self._chooser.choices, self._chooser.ticked
        if ticked is not None:
            self._chooser.finish([choice.value for choice in choices if choice.value in ticked])
        elif choices:
            self._chooser.finish(choices[self.cursor].value)


class Chooser(Dialog):
    """Gives the chosen value, or with `ticked` a list of them."""

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        about: str = "",
        ticked: Collection[Any] | None = None,
        start: int = 0,
    ) -> None:
        super().__init__()
        self.choices = choices
        self.ticked = None if ticked is None else set(ticked)
        self._heading, self._about, self._start = title, about, start

    def compose(self) -> ComposeResult:
        choices = _Choices(self)
        choices.styles.height = max(min(len(self.choices), self.app.size.height - 8), 1)
        choices.cursor = self._start
        choices.set_count(len(self.choices))
        keys = "enter choose · esc cancel" if self.ticked is None else "space tick · enter apply · esc cancel"
        yield framed(self._heading, keys, self._about, choices)
