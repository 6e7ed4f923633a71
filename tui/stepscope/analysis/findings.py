"""Draw findings from a run, as it goes."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from stepscope.model import Run, Step, Task

Severity = Literal["error", "warning", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "hint")
CODES: dict[str, Severity] = {}


@dataclass(eq=False)
class Finding:
    code: str
    severity: Severity
    nodes: list[str]  # the culprit first, then those it hurt
    message: str
    fix: str
    step: Step | None = None  # where the evidence is, the first time
    tasks: list[Task] = field(default_factory=list)
    key: str | None = None
    count: int = 1


class Findings:
    """Call `update` after the run has grown: only what is new is looked at."""

    def __init__(self, run: Run, earlier_runs: Collection[Run] = (), ignore: Collection[str] = ()) -> None:
        self.all: list[Finding] = []  # worst first
        self.by_task: dict[Task, list[Finding]] = {}

    def update(self, limit: int | None = None) -> bool:
        """Look at up to `limit` more closed steps and calls. True if some are left."""
        return False


def findings_of(run: Run, earlier_runs: Collection[Run] = (), ignore: Collection[str] = ()) -> list[Finding]:
    findings = Findings(run, earlier_runs, ignore)
    findings.update()
    return findings.all
