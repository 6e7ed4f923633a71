"""Build small graphs, run them for real, and read their findings."""

import asyncio
import operator
import time
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from stepscope.analysis.findings import Findings
from stepscope.analysis.rules.gil_bound import ONE_CORE
from tests.support import MODES, call, recorded

THREAD = {"configurable": {"thread_id": "one"}}
SHAPES = []


class Log(TypedDict):
    log: Annotated[list, operator.add]


def state(**keys):
    return TypedDict("State", keys)


def says(word, seconds=0):
    def node(_):
        time.sleep(seconds)
        return {"log": [word]}

    return node


def awaits(word, seconds):
    async def node(_):
        await asyncio.sleep(seconds)
        return {"log": [word]}

    return node


def raises(error, seconds=0):
    def node(_):
        time.sleep(seconds)
        raise error

    return node


def compute(cpu_seconds):
    until = time.thread_time() + cpu_seconds
    while time.thread_time() < until:
        sum(range(1000))


def build(schema, paths, routers=None, checkpointer=None, cache=None, **nodes):
    """`paths` is like "^>a>b ^>c a+c>d", where ^ is START and $ is END. A node may be (function, options).

    A node that is named only in `paths` logs its name.
    """
    builder = StateGraph(schema)
    ends = {"^": START, "$": END}
    for name in dict.fromkeys([*nodes, *paths.replace(">", " ").replace("+", " ").split()]):
        if name not in ends:
            node = nodes.get(name) or says(name)
            function, options = node if isinstance(node, tuple) else (node, {})
            builder.add_node(name, function, **options)
    for path in paths.split():
        stops = [stop.split("+") if "+" in stop else ends.get(stop, stop) for stop in path.split(">")]
        for at in range(len(stops) - 1):
            builder.add_edge(stops[at], stops[at + 1])
    for source, router in (routers or {}).items():
        builder.add_conditional_edges(source, router)
    return builder.compile(checkpointer=checkpointer, cache=cache)


@dataclass
class Scene:
    """A graph and the calls to make of it: one with `input`, one for each of `then`, one for each answer."""

    graph: object
    input: object = field(default_factory=dict)
    config: dict | None = None
    then: tuple = ()
    resume: tuple = ()

    def play(self, mode):
        inputs = [self.input, *self.then, *(Command(resume=answer) for answer in self.resume)]
        return [call(self.graph, each, mode, self.config) for each in inputs]

    def record(self, mode, values=True):
        return recorded(lambda: self.play(mode), values)


@dataclass
class Shape:
    make: object
    code: str
    nodes: tuple | None  # None: a healthy look-alike
    says: str = ""
    modes: tuple = MODES
    also: tuple = ()  # other errors and warnings that are true of it
    raises: bool = False
    timed: bool = False


def gives(code, *nodes, **options):
    """The scene has this finding, which names these nodes, the first one first."""
    return lambda make: SHAPES.append(Shape(make, code, nodes, **options)) or make


def resembles(code, **options):
    """The scene looks as if it had this finding, and has neither that nor any error or warning."""
    return lambda make: SHAPES.append(Shape(make, code, None, **options)) or make


def findings_in(trace):
    found = []
    for run in trace.runs:
        findings = Findings(run, trace.runs)
        findings.update()
        assert findings.faults == []
        found += findings.all
    return found


def skip_if_denied_a_core(trace):
    """Threads that a busy machine keeps off the CPU cannot be told from threads that wait."""
    step = trace.runs[-1].steps[-1]
    if sum(task.cpu for task in step.tasks) < ONE_CORE[0] * step.duration:
        pytest.skip("the machine gave the computing threads less than half a core")


def alarms(findings):
    return {finding.code for finding in findings if finding.severity != "hint"}
