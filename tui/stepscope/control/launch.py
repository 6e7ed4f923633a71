"""Everything that the user chose about how a graph is run."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET

from stepscope.control.targets import GraphTarget
from stepscope.events.commands import Load
from stepscope.events.schema import Mode

STREAM_MODES = ("values", "updates", "messages", "custom", "tools", "tasks", "checkpoints", "debug")


@dataclass(frozen=True)
class RunOptions:
    mode: Mode | None = None
    input: Any = UNSET
    config: dict[str, Any] | None = None
    context: Any = None
    stream_modes: tuple[str, ...] = ()
    subgraphs: bool = False
    environment: dict[str, str] = field(default_factory=dict)
    checkpointer: str | None = None
    resumes: tuple[Any, ...] = ()

    def load(self, graph: GraphTarget) -> Load:
        return Load(
            *(graph.target, self.mode, self.input, self.config, self.context),
            *(list(self.stream_modes), self.subgraphs, self.checkpointer),
        )

    def environment_for(self, graph: GraphTarget) -> dict[str, str]:
        return {**graph.environment, **self.environment}
