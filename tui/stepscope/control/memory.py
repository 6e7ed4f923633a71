"""What the app remembers between uses: recent traces, and the last input of each graph."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from platformdirs import user_state_path

from stepscope.control.targets import GraphTarget
from stepscope.events.masking import SECRETS

MAX_TRACES = 10
MAX_INPUTS = 50


class _Memory(msgspec.Struct):
    traces: list[str] = []
    inputs: dict[str, Any] = {}


def recent_traces() -> list[Path]:
    return [path for path in map(Path, _read().traces) if path.exists()]


def remember_trace(trace: Path) -> None:
    memory = _read()
    memory.traces = list(dict.fromkeys([str(trace.absolute()), *memory.traces]))[:MAX_TRACES]
    _write(memory)


def last_input(graph: GraphTarget) -> Any:
    return _read().inputs.get(_key(graph), msgspec.UNSET)


def masked(value: Any, environment: dict[str, str]) -> Any:
    from stepscope.events.encoding import scrub
    from stepscope.events.snapshot import snapshot

    SECRETS.read_environment({**os.environ, **environment})
    return scrub(snapshot(value), SECRETS.texts())


def remember_input(graph: GraphTarget, value: Any, environment: dict[str, str]) -> None:
    memory = _read()
    memory.inputs.pop(_key(graph), None)
    memory.inputs = dict([*memory.inputs.items(), (_key(graph), masked(value, environment))][-MAX_INPUTS:])
    _write(memory)


def _key(graph: GraphTarget) -> str:
    target = graph.target
    return f"{target.file or Path.cwd() / (target.module or '')}:{target.name or ''}"


def _file() -> Path:
    return user_state_path("stepscope") / "memory.json"


def _read() -> _Memory:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(_file().read_bytes(), type=_Memory)
    return _Memory()


def _write(memory: _Memory) -> None:
    with suppress(OSError, UnicodeError):  # a convenience, never worth an error
        _file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _file().touch(mode=0o600)
        _file().write_bytes(msgspec.json.encode(memory))
