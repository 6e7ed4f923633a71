"""Describe a compiled graph: its nodes, keys and edges."""

import dataclasses
import dis
import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from langchain_core.runnables import Runnable, RunnableBinding, RunnableLambda
from langchain_core.runnables.config import run_in_executor
from langchain_core.runnables.retry import RunnableRetry
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph.channels.base import BaseChannel
from langgraph.pregel._read import DEFAULT_BOUND
from langgraph.pregel.main import Pregel

from stepscope.events.encoding import scrub
from stepscope.events.schema import GraphSeen
from stepscope.events.snapshot import Snapshotter
from stepscope.events.topology import END, START, Edge, GraphInfo, KeyInfo, NodeInfo, NodeKind
from stepscope.probe.recorder import Recorder

SENDS = "__pregel_tasks"
_SHORTEST_CODE = 16  # bytes
BRANCH = "branch:to:"
BINDINGS = (RunnableBinding, RunnableRetry)  # what `with_config` and `with_retry` put around a runnable
# These channels keep their value until it is written again; any other may lose it at a barrier.
_LASTING = {"LastValue", "BinaryOperatorAggregate", "DeltaChannel", "UntrackedValue", "TranscriptChannel"}


@dataclasses.dataclass(slots=True)
class KnownGraph:
    """Holds no part of the graph, so that the graph can be collected."""

    id: int
    info: GraphInfo
    targets: dict[str, str]  # channel: the node that it triggers
    joins: dict[str, str]
    fleeting_keys: list[str]


def know(graph: Any, recorder: Recorder, enclosing: tuple[Any, ...] = ()) -> KnownGraph:
    known: KnownGraph | None = recorder.graphs.get(graph)
    if known:
        return known
    triggers = {channel: name for name, node in graph.nodes.items() for channel in node.triggers}
    joins = {channel: name for channel, name in triggers.items() if channel.startswith("join:")}
    targets = {channel: name for channel, name in triggers.items() if channel.startswith(BRANCH)}
    keys = {
        name: _describe_key(graph, name, channel, recorder.values)
        for name, channel in graph.channels.items()
        if isinstance(channel, BaseChannel) and name not in (SENDS, START) and name not in joins and name not in targets
    }
    nodes = {name: _describe_graph_node(graph, name, keys) for name in graph.nodes}
    for name, node in graph.nodes.items():
        inner = [sub for sub in node.subgraphs if isinstance(sub, Pregel) and sub not in (*enclosing, graph)]
        nodes[name].subgraphs = [know(sub, recorder, (*enclosing, graph)).id for sub in inner]
    output = graph.output_channels if isinstance(graph.output_channels, str) else list(graph.output_channels)
    info = GraphInfo(
        graph.get_name(), nodes, keys, sorted(set(_edges(graph)), key=repr), output, graph.cache is not None
    )

    # A server may build the same graph for each request.
    content = msgspec.json.encode(scrub(msgspec.to_builtins(info), []))
    if content not in recorder.graph_ids:
        graph_id = recorder.new_ids()
        recorder.emit(GraphSeen(graph_id, info))
        recorder.graph_ids[content] = graph_id
    fleeting = [name for name, key in keys.items() if key.channel not in _LASTING]
    known = recorder.graphs[graph] = KnownGraph(recorder.graph_ids[content], info, targets, joins, fleeting)
    return known


def name_of(function: Any) -> str:
    while isinstance(function, partial):
        function = function.func
    if hasattr(function, "_langgraph_indexed_reducer") or getattr(function, "__name__", "") == "_add_messages":
        return "add_messages"
    name: str = getattr(function, "__name__", type(function).__name__)
    return f"operator.{name}" if getattr(function, "__module__", None) == "_operator" else name


def sends_to_executor(afunc: Any) -> bool:
    """Whether this async slot is the wrapper that LangGraph puts around a `def`."""
    return type(afunc) is partial and afunc.func is run_in_executor and len(afunc.args) == 2


def _unbound(runnable: Any) -> Any:
    while type(runnable) in BINDINGS:
        runnable = runnable.bound
    return runnable


def kind_of(runnable: Any) -> NodeKind:
    runnable = _unbound(runnable)
    if isinstance(runnable, Pregel):
        return "subgraph"
    if not isinstance(runnable, RunnableCallable | RunnableLambda):
        return "runnable"
    afunc = getattr(runnable, "afunc", None)
    if getattr(runnable, "func", None) is None:
        return "async"
    return "def" if afunc is None or sends_to_executor(afunc) else "both"


def describe_node(name: str, runnable: Any) -> NodeInfo:
    if runnable is DEFAULT_BOUND:
        return NodeInfo(name, "input")
    if isinstance(runnable, RunnableSeq):
        runnable = runnable.steps[0]
    runnable = _unbound(runnable)
    info = NodeInfo(name, kind_of(runnable))
    if info.kind in ("subgraph", "runnable"):
        own_async = type(runnable).ainvoke is not Runnable.ainvoke
        info.sync_slot = f"{type(runnable).__name__}.invoke"
        info.async_slot = f"{type(runnable).__name__}.ainvoke" if own_async else f"run_in_executor({info.sync_slot})"
        return info
    func, afunc = getattr(runnable, "func", None), getattr(runnable, "afunc", None)
    info.sync_slot = _qualified(func) if func else None
    info.async_slot = f"run_in_executor({info.sync_slot})" if info.kind == "def" else _qualified(afunc)
    if isinstance(runnable, RunnableCallable) and afunc is None:  # `ainvoke` calls the function where it is
        info.async_slot = None
    source: Any = func or afunc
    while isinstance(source, partial):
        source = source.func
    source = inspect.unwrap(source)
    if code := getattr(source, "__code__", None) or getattr(type(source).__call__, "__code__", None):
        info.file, info.line = code.co_filename, code.co_firstlineno
    return info


def max_attempts(policies: Any) -> int | None:
    return min(policy.max_attempts for policy in policies) if policies else None


def _qualified(function: Any) -> str:
    return (
        f"{type(function.__self__).__name__}.{function.__name__}" if inspect.ismethod(function) else name_of(function)
    )


def _describe_graph_node(graph: Any, name: str, keys: dict[str, KeyInfo]) -> NodeInfo:
    node = graph.nodes[name]
    info = describe_node(name, node.bound)
    reads = [node.channels] if isinstance(node.channels, str) else list(node.channels)
    info.reads = None if keys.keys() <= set(reads) else reads
    info.reads_bare = isinstance(node.channels, str)
    info.max_attempts = max_attempts(node.retry_policy or graph.retry_policy)
    info.cached = bool(node.cache_policy or graph.cache_policy)
    info.timeout = node.timeout is not None
    info.error_handler = node.error_handler_node
    if builder := getattr(graph, "builder", None):
        info.routers = list(builder.branches.get(name, ()))
        info.deferred = name in builder.nodes and builder.nodes[name].defer
    return info


def _describe_key(graph: Any, name: str, channel: Any, values: bool) -> KeyInfo:
    reducer = getattr(channel, "operator", None) or getattr(channel, "reducer", None)
    if not reducer:
        return KeyInfo(type(channel).__name__)
    default = _schema_default(getattr(getattr(graph, "builder", None), "state_schema", None), name) if values else None
    return KeyInfo(
        type(channel).__name__, name_of(reducer), Snapshotter().take_named(name, default), _only_replaces(reducer)
    )


def _only_replaces(reducer: Any) -> bool:
    """Read from its code, since a reducer is never called to find out."""
    if not inspect.isfunction(reducer) or len(reducer.__code__.co_code) > _SHORTEST_CODE:
        return False
    steps = [step for step in dis.get_instructions(reducer) if step.opname not in ("RESUME", "NOP")]
    loads_the_write = steps[0].opname.startswith("LOAD_FAST") and steps[0].arg == 1
    return loads_the_write and steps[1].opname == "RETURN_VALUE"


def _schema_default(schema: Any, name: str) -> Any:
    """A default factory is the user's code, and is not called."""
    if dataclasses.is_dataclass(schema):
        default = next((field.default for field in dataclasses.fields(schema) if field.name == name), None)
        return None if default is dataclasses.MISSING else default
    field = getattr(schema, "__pydantic_fields__", {}).get(name)
    return None if field is None or field.is_required() or field.default_factory else field.default


def _edges(graph: Any) -> Iterator[Edge]:
    builder = getattr(graph, "builder", None)
    if builder is None:
        yield from (Edge(START, name, "edge") for name, node in graph.nodes.items() if START in node.triggers)
        return
    yield from (Edge(source, target, "edge") for source, target in builder.edges)
    for sources, target in builder.waiting_edges:
        yield from (Edge(source, target, "join") for source in sources)
    for source, branches in builder.branches.items():
        for branch in branches.values():
            yield from (Edge(source, target, "router") for target in (branch.ends or {}).values())
    for source, spec in builder.nodes.items():
        yield from (Edge(source, target, "goto") for target in spec.ends or () if target in (*builder.nodes, END))
