"""A compiled graph, as far as it can be known before it runs."""

from typing import Any, Literal

from msgspec import Struct

START = "__start__"
END = "__end__"

NodeKind = Literal["def", "async", "both", "subgraph", "runnable", "input"]
EdgeKind = Literal["edge", "join", "router", "goto"]


class NodeInfo(Struct, omit_defaults=True):
    name: str
    kind: NodeKind = "runnable"
    sync_slot: str | None = None
    async_slot: str | None = None
    file: str | None = None
    line: int | None = None
    reads: list[str] | None = None  # None: every key
    subgraphs: list[int] = []
    routers: list[str] = []
    max_attempts: int | None = None  # None: no retry policy
    cached: bool = False
    deferred: bool = False
    timeout: bool = False
    error_handler: str | None = None
    reads_bare: bool = False  # it is given its one key's value, not a dict


class KeyInfo(Struct, omit_defaults=True):
    channel: str = "LastValue"
    reducer: str | None = None
    default: Any = None  # the schema's default, noted only for a key with a reducer
    replaces: bool = False  # the reducer's code does nothing but return the write


class Edge(Struct, array_like=True, frozen=True):
    source: str
    target: str
    kind: EdgeKind


class GraphInfo(Struct, omit_defaults=True):
    name: str
    nodes: dict[str, NodeInfo]
    keys: dict[str, KeyInfo]
    edges: list[Edge]
    output: str | list[str]  # the key that `invoke()` returns bare, or those it returns as a dict
    has_cache: bool = False

    def node(self, name: str) -> NodeInfo:
        return self.nodes.get(name) or NodeInfo(name)

    def key(self, name: str) -> KeyInfo:
        return self.keys.get(name) or KeyInfo()
