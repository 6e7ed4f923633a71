"""Whatever the state holds, the result is plain LangGraph's, and every view of the run can be made."""

import io
import json
import operator
import re
import threading
from typing import Annotated, Any, TypedDict

import numpy as np
import pytest
from langgraph.graph import START, StateGraph

from stepscope.analysis.findings import findings_of
from stepscope.events.snapshot import MAX_TEXT
from stepscope.output import otlp, perfetto
from stepscope.output.json_report import as_json, json_report
from stepscope.output.text_report import text_report
from tests.support import MODES, call, recorded

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
NASTY = "[bold]--> \x1b[2J\x1b]0;title\x07\x9b1m\r\ud800"


class State(TypedDict):
    value: Any
    values: Annotated[list, operator.add]


class Touchy:
    def __init__(self):
        self.field = 1

    def refuse(self, *arguments):
        raise RuntimeError("do not touch")

    __repr__ = __str__ = __eq__ = __bool__ = __len__ = __iter__ = __hash__ = refuse


def cycle():
    value = {"items": []}
    value["items"].append(value)
    return value


def nested():
    value = []
    for _ in range(10_000):
        value = [value]
    return value


VALUES = {
    "cycle": cycle,
    "nested": nested,
    "numbers": lambda: [float("nan"), float("-inf"), 10**5000, -(2**70), 1j],
    "bytes": lambda: [b"\xff\x1b", bytearray(10_000)],
    "keys": lambda: {(1, 2): 1, None: 2, "\ud800": 3, "$": 4, NASTY: NASTY},
    "tags": lambda: [{"$": "!set"}, {"$": "!pairs", "items": 1}, {"role": [], "content": {}, "tool_calls": 1}],
    "lock": threading.Lock,
    "arrays": lambda: [np.zeros((300, 300)), np.array([Touchy()], dtype=object), np.float32("nan"), np.array([])],
    "touchy": lambda: [Touchy(), {"inside": Touchy()}],
}


def passing(value, name="write"):
    builder = StateGraph(State).add_edge(START, name)
    write, again = (lambda state: {"value": value, "values": [value]}), (lambda state: {"values": [state["value"]]})
    return builder.add_sequence([(name, write), ("again", again)]).compile(name=name)


def views_of(trace):
    findings = {run: findings_of(run, trace.runs) for run in trace.runs}
    documents = [as_json(json_report(findings, trace.problems, True))]
    for exporter in (perfetto, otlp):
        exporter.write(trace.runs, True, file := io.BytesIO(), lambda done, total: None)
        documents.append(file.getvalue())
    assert all(map(json.loads, documents))
    views = [text_report(findings, True), *(document.decode() for document in documents)]
    assert [CONTROL.findall(view) for view in views] == [[]] * 4
    return views


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", VALUES)
def test_a_hostile_value(kind, mode):
    graph = passing(value := VALUES[kind]())
    assert call(graph, {}, mode)["value"] is value
    result, trace = recorded(lambda: call(graph, {}, mode))
    assert [each is value for each in (result["value"], *result["values"])] == [True] * 3
    assert trace.runs[0].status == "done"
    views_of(trace)


def test_a_generator_is_never_consumed():
    graph = passing(each for each in range(3))
    result, trace = recorded(lambda: call(graph, {}))
    assert list(result["value"]) == [0, 1, 2]
    assert "<generator>" in views_of(trace)[0]


def test_a_100_mb_string_is_cut_and_marked():
    text = "x" * 100_000_000
    graph = StateGraph(State).add_node("write", lambda state: {"value": text}).add_edge(START, "write").compile()
    result, trace = recorded(lambda: call(graph, {}))
    assert result["value"] is text
    assert len(trace.runs[0].root.output["value"]["start"]) == MAX_TEXT
    assert "[cut: 100,000,000 characters in all]" in text_report({trace.runs[0]: []}, False)


def test_a_dict_that_another_thread_is_changing():
    shared, finished = {str(key): [key] for key in range(2000)}, threading.Event()

    def churn():
        while not finished.is_set():
            shared["more"] = [shared.pop("0")]
            shared["0"] = shared.pop("more")[0]

    threading.Thread(target=churn, daemon=True).start()
    try:
        results, trace = recorded(lambda: [call(passing(shared), {}) for _ in range(5)])
    finally:
        finished.set()
    assert all(result["value"] is shared for result in results)
    assert [run.root.output["value"]["1999"] for run in trace.runs] == [[1999]] * 5


def test_control_codes_in_names_and_errors_are_shown_as_text():
    class UnprintableError(Exception):
        __str__ = Touchy.refuse

    def failing(error):
        def node(state):
            raise error

        return StateGraph(State).add_node(node).add_edge(START, "node").compile()

    name = NASTY.replace("\ud800", "")
    graphs = [passing(NASTY, name), failing(ValueError(NASTY)), failing(UnprintableError())]
    _, trace = recorded(lambda: [call(graph, {}) for graph in graphs])
    assert [run.status for run in trace.runs] == ["done", "error", "error"]
    assert "ValueError: [bold]--> \\x1b[2J" in views_of(trace)[0]
