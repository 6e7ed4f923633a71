"""What the viewer tells the executor, one JSON line each."""

from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from stepscope.events.schema import Mode

CLEANUP_SECONDS = 1.5  # how long a cancelled run may clean up before its process is killed
INSPECTION = "inspection"  # the reason for a pause in which the viewer checks its own breakpoints


class Target(Struct, frozen=True):
    """Where a graph is. Either `file` or `module` is set."""

    label: str
    file: str | None = None
    module: str | None = None
    name: str | None = None
    search_path: tuple[str, ...] = ()
    folder: str | None = None  # the working directory, if not the viewer's
    served: bool = False  # from a langgraph.json: the server would supply a checkpointer and a store


class _Command(Struct, tag=True):
    pass


class Load(_Command):
    target: Target
    mode: Mode | None = None
    input: Any | UnsetType = UNSET
    config: dict[str, Any] | None = None
    context: Any = None
    stream_modes: list[str] = []
    subgraphs: bool = False
    checkpointer: str | None = None


Stride = Literal["run", "pause", "over", "into", "out", "as-before"]


class Advance(_Command):
    stride: Stride


class SetBreakpoints(_Command):
    nodes: list[str]
    inspect_every_step: bool


class _Invocation(_Command, kw_only=True):
    stride: Stride = "run"


class Start(_Invocation):
    """Call the graph with the input that it was loaded with."""

    unless_waiting: bool = False  # make no call if the thread is a stored one that waits for an answer


class Resume(_Invocation):
    """Call the graph with `Command(resume=answer)`, or with None to pass a static interrupt."""

    answer: Any | UnsetType = UNSET


class Continue(_Invocation):
    """Call the graph with a further input, on the same thread."""

    input: Any


class Edit(Struct):
    path: list[str | int]
    value: Any | UnsetType = UNSET  # UNSET removes what is there


class Fork(_Invocation):
    checkpoint: str
    edits: list[Edit]


Invocation: TypeAlias = Start | Resume | Continue | Fork
Command: TypeAlias = Load | Advance | SetBreakpoints | Invocation
