"""Type some text. It is kept, with the reason, for as long as it cannot be used."""

import inspect
from collections.abc import Callable
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static, TextArea

from stepscope.control.edits import TypingError
from stepscope.ui.dialogs.frame import Dialog, framed, plain


class _Text(TextArea):
    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter" and self.document.line_count == 1 and not self.text.rstrip().endswith(("{", "[", ",")):
            event.prevent_default()
            event.stop()
            await self.screen.run_action("accept")


class Editor(Dialog):
    """`accept` uses the text, or raises TypingError."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "accept")]

    def __init__(self, title: str, about: str, text: str, accept: Callable[[str], object]) -> None:
        super().__init__()
        self._heading, self._about, self._accept = title, about, accept
        self._area = _Text(text, show_line_numbers="\n" in text, compact=True)
        self._error = Static(classes="error")
        self._accepting = False

    def compose(self) -> ComposeResult:
        yield framed(self._heading, "", self._about, self._area, self._error)

    def on_mount(self) -> None:
        self._error.display = False
        # In a long text, such as a conversation, what is latest comes last.
        if not 1 < self._area.document.line_count <= self.app.size.height - 12:
            self._area.move_cursor(self._area.document.end)
            self.call_after_refresh(self._area.scroll_cursor_visible)
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        lines = self._area.document.line_count
        self._area.styles.height = max(min(lines + 1, self.app.size.height - 12), 2)
        self.query_one(".dialog").border_subtitle = f"{'enter' if lines == 1 else 'ctrl+s'} accept · esc cancel"

    def action_accept(self) -> None:
        if not self._accepting:
            self._accepting = True
            self._try()

    @work
    async def _try(self) -> None:
        try:
            if inspect.isawaitable(outcome := self._accept(self._area.text)):
                await outcome
        except TypingError as error:
            self._error.update(plain(str(error)[:400]))
            self._error.display, self._accepting = True, False
        else:
            self.finish(True)
