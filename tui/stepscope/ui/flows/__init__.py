"""What each action does, where that takes more than one call."""

from stepscope.ui.flows.breaking import edit_breakpoints, toggle_breakpoint
from stepscope.ui.flows.finding import copy, filter_rows, follow_key, next_finding, open_source, show_help
from stepscope.ui.flows.running import (
    advance,
    answer,
    choose_graph,
    choose_streams,
    edit_input,
    fork,
    restart,
    send_further,
    toggle_mode,
)
from stepscope.ui.flows.runs import choose_run, compare, compare_with, save

__all__ = [
    "advance",
    "answer",
    "choose_graph",
    "choose_run",
    "choose_streams",
    "compare",
    "compare_with",
    "copy",
    "edit_breakpoints",
    "edit_input",
    "filter_rows",
    "follow_key",
    "fork",
    "next_finding",
    "open_source",
    "restart",
    "save",
    "send_further",
    "show_help",
    "toggle_breakpoint",
    "toggle_mode",
]
