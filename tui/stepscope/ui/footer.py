"""The keys that apply now, as many as fit."""

from collections.abc import Sequence

from textual import events

from stepscope.ui.line import Line
from stepscope.ui.lines import Lines

Hint = tuple[str, str, str]  # the key, what it does, and the action that a click runs


class Footer(Lines):
    _hints: Sequence[Hint] = ()
    _kept = 0
    _actions: tuple[str, ...] = ()  # the one at each column

    def offer(self, hints: Sequence[Hint], always: int = 1) -> None:
        """The last `always` hints stay; the others give way from the end."""
        self._hints, self._kept = hints, always
        hints, width = list(hints), self.app.size.width
        gap = 3 if width >= 100 else 2
        while len(hints) > always and sum(len(key) + len(label) + 1 + gap for key, label, _ in hints) - gap >= width:
            del hints[-always - 1]
        line, actions = Line(" "), [""]
        for key, label, action in hints:
            line.add(" " * gap if line.width > 1 else "").add(key, "bold accent").add(f" {label}")
            actions += [action] * (line.width - len(actions))
        self._actions = tuple(actions)
        self.show(line)

    def on_resize(self) -> None:
        self.offer(self._hints, self._kept)

    async def on_click(self, event: events.Click) -> None:
        if event.x < len(self._actions) and self._actions[event.x]:
            await self.screen.run_action(self._actions[event.x])
