"""A loaded graph, with the arguments that it will be called with."""

import asyncio
import sys
import uuid
from contextlib import ExitStack
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from msgspec import UNSET

from stepscope.events.commands import Load
from stepscope.events.schema import Loaded, LoadFailed, Mode
from stepscope.events.snapshot import learn_secrets, snapshot
from stepscope.executor import checkpointers
from stepscope.executor.builder import Builder
from stepscope.executor.finder import LoadError, find
from stepscope.executor.inputs import input_form
from stepscope.executor.modules import import_target, own_files
from stepscope.probe.describe import know
from stepscope.probe.frames import describe_error
from stepscope.probe.patches import Patches
from stepscope.probe.recorder import Recorder
from stepscope.probe.savers import substitute_checkpointers


class Program:
    def __init__(self, load: Load, recorder: Recorder, runner: asyncio.Runner, cleanup: ExitStack) -> None:
        target = load.target
        protect = checkpointers.Protector()
        if load.checkpointer != "own":
            substitute_checkpointers(protect, Patches())
        module = import_target(target)
        self.config: Any = dict(getattr(module, "SAMPLE_CONFIG", {}) if load.config is None else load.config)
        learn_secrets([self.config, load.context])  # before a factory can print one
        if target.served:
            self._name_thread()
        store = InMemoryStore() if target.served else None
        builder = Builder(runner, cleanup, self.config, load.context, store)
        graph = builder.build(find(module, target.name, target.label), target.label)
        self.graph = _with_persistence(graph, load, store, protect)
        self.needs_loop = builder.used_loop
        if self.graph.checkpointer:
            self._name_thread((self.graph.config or {}).get("configurable", {}).get("thread_id"))
        self.options = {"context": load.context, "subgraphs": load.subgraphs, "stream_mode": load.stream_modes or None}

        given = getattr(module, "SAMPLE_INPUT", UNSET) if load.input is UNSET else load.input
        self.input = {} if given is UNSET else given
        self.mode: Mode = load.mode or ("async" if target.served or _needs_async(self.graph, recorder) else "sync")
        self.loaded = Loaded(
            know(self.graph, recorder).id,
            self.mode,
            input_form(self.graph) if given is UNSET else snapshot(given),
            given is not UNSET,
            load.stream_modes or [self.graph.stream_mode],
            checkpointers.describe(self.graph.checkpointer, load.checkpointer == "own"),
            own_files(),
        )

    def thread_is_waiting(self) -> bool:
        return bool(self.graph.checkpointer and self.graph.get_state(self.config).interrupts)

    def _name_thread(self, bound: Any = None) -> None:
        settings = self.config.get("configurable") or {}
        thread = settings.get("thread_id", bound)
        self.config["configurable"] = {
            **settings,
            "thread_id": f"stepscope-{uuid.uuid4()}" if thread is None else str(thread),
        }


def _with_persistence(graph: Any, load: Load, store: Any, protect: checkpointers.Protector) -> Any:
    choice, saver = load.checkpointer or "", graph.checkpointer
    if choice.startswith("sqlite:"):
        saver = checkpointers.open_sqlite(choice.removeprefix("sqlite:"), getattr(saver, "serde", None))
    elif saver is True or (not saver and (choice == "memory" or load.target.served)):
        saver = InMemorySaver()
    if choice != "own":
        saver = protect(saver)
    store = graph.store or store
    if saver is graph.checkpointer and store is graph.store:
        return graph
    return graph.copy({"checkpointer": saver, "store": store})


def _needs_async(graph: Any, recorder: Recorder) -> bool:
    info = know(graph, recorder).info
    return any(
        node.kind == "async" or (node.kind == "subgraph" and _needs_async(graph.nodes[name].bound, recorder))
        for name, node in info.nodes.items()
    )


def explain_failure(error: BaseException, label: str) -> LoadFailed:
    if isinstance(error, LoadError):
        return LoadFailed(str(error), error.choices, own_files())
    info = describe_error(error)
    if isinstance(error, SyntaxError):
        info.where, info.message = f"{error.filename}:{error.lineno}", error.msg
    lines = [f"{label} did not load: {info.type}: {info.message}" + (f" ({info.where})" if info.where else "")]
    if info.where:
        lines += ["", info.traceback.rstrip()]
    if isinstance(error, ImportError):
        lines += [
            "",
            f"The graph runs on {sys.executable}. If that is not your project's interpreter, install Stepscope in "
            "the project's environment and start it from there.",
        ]
    broken = [info.where.rpartition(":")[0]] if info.where else []
    return LoadFailed("\n".join(lines), [], [*broken, *own_files()])
