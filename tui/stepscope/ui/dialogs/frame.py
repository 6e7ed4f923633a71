"""What all dialogs share."""

from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from stepscope.analysis.wording import printable, printable_lines


def plain(text: str) -> Content:
    return Content("\n".join(printable_lines(text)))


def framed(title: str, keys: str, about: str, *body: Widget) -> Vertical:
    frame = Vertical(*([Static(plain(about), classes="about")] if about else []), *body, classes="dialog")
    frame.border_title, frame.border_subtitle = Content(printable(title)), Content(keys)
    return frame


class Dialog(ModalScreen[Any]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close"), Binding("q", "app.quit")]

    def action_close(self) -> None:
        self.finish(None)

    def finish(self, result: Any) -> None:
        if self.is_active:  # a second key may arrive before the first has closed it
            self.dismiss(result)
