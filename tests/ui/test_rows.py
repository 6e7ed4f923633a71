"""The rows of the Steps view and the outline, without an app."""

import operator
import random
from typing import Annotated, TypedDict

from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from rich.cells import cell_len

from stepscope.analysis.search import Query
from stepscope.model import Fan, Step, Task
from stepscope.ui.lanes.rows import WIDE, Rows
from stepscope.ui.line import Line, wrap
from stepscope.ui.outline import Item, paged
from tests.support import run_of, tasks_of


class State(TypedDict):
    lap: int
    seen: Annotated[list, operator.add]


def looping_run():
    inner = StateGraph(State).add_node("each", lambda job: {"seen": [f"<{job['n']}>"]})
    inner.add_conditional_edges(START, lambda state: [Send("each", {"n": n}) for n in range(WIDE + 1)])
    fan = inner.compile()
    outer = StateGraph(State).add_node("lap", lambda s: {"lap": s["lap"] + len(fan.invoke({})["seen"]) // WIDE})
    outer.add_edge(START, "lap").add_conditional_edges("lap", lambda state: "lap" if state["lap"] < 3 else END)
    return run_of(outer.compile(), {"lap": 0})


def listed(rows):
    return [rows[at] for at in range(len(rows))]


def test_folding_rows_that_are_settled_gives_what_building_them_folded_gives():
    run, chance = looping_run(), random.Random(0)
    rows, toggles = Rows(run), []
    while rows.update(2):
        pass
    for _ in range(60):
        toggles.append(
            chance.choice([row for row in listed(rows) if isinstance(row, Step | Fan) or getattr(row, "calls", 0)])
        )
        rows.toggle(toggles[-1])
        fresh = Rows(run)
        for row in toggles:
            fresh._toggled ^= {row}
        fresh.update(10**6)
        assert listed(rows) == listed(fresh)


def test_a_task_inside_a_folded_fan_inside_a_folded_step_can_be_exposed():
    run = looping_run()
    rows, hidden = Rows(run), tasks_of(run, "each")[WIDE + 5]
    rows.update(10**6)
    rows.toggle(run.root.steps[2])
    assert rows.find(hidden) is None
    rows.expose(hidden)
    assert rows[rows.find(hidden)] is hidden


def test_a_search_in_slices_finds_each_match_once_with_the_tasks_around_it():
    rows = Rows(looping_run(), Query("value:<40>"))
    while rows.update(7):
        pass
    assert [row.node for row in listed(rows) if isinstance(row, Task)] == ["lap", "each"] * 3


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 4000), st.booleans())
def test_paging_reaches_every_item_once_and_in_order(count, tail):
    def leaves(items):
        for item in items:
            yield from leaves(item.children()) if item.children else [item.value]

    assert list(leaves(paged(count, lambda at: [Item(value=at)], "items", tail=tail))) == list(range(count))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab 한글\n\t\x1b[]", max_size=80), st.integers(4, 30))
def test_text_is_wrapped_and_cut_to_its_width_without_control_codes(text, width):
    lines = [*wrap(text, width), Line(text).cut(width).text, Line().cell(text, width).text]
    assert all(cell_len(line) <= width and line.isprintable() for line in lines)
    assert cell_len(lines[-1]) == width
