"""Find one's way: filter, follow, copy, and go to the source."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import UNSET
from textual.app import SuspendNotSupported

from stepscope.analysis.search import Query
from stepscope.control.edits import as_text
from stepscope.model import Call, Merge, Span, StateChange, Step
from stepscope.ui.dialogs.chooser import Choice, Chooser
from stepscope.ui.selection import task_of

if TYPE_CHECKING:
    from stepscope.ui.screen import RunScreen

_GOTO_EDITORS = ("code", "code-insiders", "codium", "cursor")


def filter_rows(screen: RunScreen) -> None:
    from stepscope.ui.dialogs.editor import Editor

    def accept(text: str) -> None:
        screen.filter(Query(text.strip()) if text.strip() else None)

    about = "Text to find in nodes, keys, values and logs. Put node:, key:, value: or log: in front to look only there."
    screen.app.push_screen(Editor("Filter", about, screen.steps.search.text if screen.steps.search else "", accept))


def follow_key(screen: RunScreen) -> None:
    def follow(key: Any) -> None:
        if key:
            screen.filter(Query(f"key:{key}"))

    item, row, run = screen.inspector.item, screen.selected, screen.feed.run
    if screen.inspector.has_focus and item and item.key:
        follow(item.key)
    elif isinstance(row, Merge | StateChange):
        follow(row.key)
    elif run:
        keys = dict.fromkeys(key for call in run.calls[:200] for key in call.graph.keys)
        screen.app.push_screen(Chooser("Follow a key through every step", [Choice(key, key) for key in keys]), follow)


def next_finding(screen: RunScreen) -> None:
    assert screen.feed.run
    found, last = screen.feed.findings(screen.feed.run).all, screen.last_finding
    screen.go_to(found[(found.index(last) + 1) % len(found) if last and last in found else 0])


def copy(screen: RunScreen) -> None:
    item = screen.inspector.item if screen.inspector.has_focus else None
    value = item.value if item else _value_of(screen)
    if value is UNSET:
        screen.tell("There is no value here to copy.")
        return
    text = value if isinstance(value, str) else as_text(value)
    screen.app.copy_to_clipboard(text)
    screen.tell(f"Copied {len(text):,} characters.")


def _value_of(screen: RunScreen) -> Any:
    row = screen.selected
    if isinstance(row, Merge):
        return row.folds[-1].after
    if isinstance(row, Step):
        return row.call.state_after(row)
    if isinstance(row, Call | Span):
        return row.output if isinstance(row, Call) else row.result
    task = task_of(row)
    return {write.key: task.value_of(write) for write in task.writes} if task else screen.feed.failure or UNSET


def open_source(screen: RunScreen) -> None:
    node, editor = screen.selected_node, os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if node is None or not node.file:
        screen.tell("Select a node that is a function first.")
    elif not os.path.isfile(node.file):
        screen.tell(f"{node.file} is not on this machine.")
    elif not editor:
        screen.tell(f"Set $EDITOR to open {node.file}:{node.line}.")
    else:
        try:
            command = editor_command(editor, os.path.abspath(node.file), node.line or 1)
            try:
                with screen.app.suspend():
                    subprocess.run(command, check=False)
            except SuspendNotSupported:
                subprocess.run(command, check=False)
        except (OSError, ValueError) as error:
            screen.tell(f"Cannot start {editor}: {error}")


def editor_command(editor: str, file: str, line: int) -> list[str]:
    words = shlex.split(editor, posix=os.name != "nt")
    if not shutil.which(words[0]):
        raise OSError("it is not on the PATH")
    return [*words, "--goto", f"{file}:{line}"] if Path(words[0]).stem in _GOTO_EDITORS else [*words, f"+{line}", file]


def show_help(screen: RunScreen) -> None:
    from stepscope.ui.dialogs.help import Help

    screen.app.push_screen(Help(screen.action_groups))
