"""A finding, and the base of the rules that draw them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from stepscope.model import Call, Run, Step, Task

Severity = Literal["error", "warning", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "hint")
MOST_OF_A_KIND = 50  # keys and targets may come from data, without end; any more count as repeats of the last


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


class Ledger:
    """A run's findings so far, each filed under what makes a later one a repeat of it."""

    def __init__(self) -> None:
        self.all: list[Finding] = []
        self.by_task: dict[Task, list[Finding]] = {}
        self.by_subject: dict[Hashable, Finding] = {}

    def add(self, subject: Hashable, finding: Finding) -> None:
        self.by_subject[subject] = finding
        self.all.append(finding)
        self.all.sort(key=lambda each: SEVERITIES.index(each.severity))

    def mark(self, finding: Finding, tasks: Iterable[Task]) -> None:
        for task in tasks:
            marks = self.by_task.setdefault(task, [])
            if finding not in marks:
                marks.append(finding)
                marks.sort(key=lambda each: SEVERITIES.index(each.severity))
                finding.tasks.append(task)


class Rule:
    """One kind of finding. Each module in `rules` defines one subclass, and each run gets its own instance."""

    code: ClassVar[str]
    severity: ClassVar[Severity]
    cues: ClassVar[int] = 0  # `on_step` sees only the steps that give one of these; see `cues.py`

    def __init__(self, run: Run, runs: Sequence[Run], ledger: Ledger) -> None:
        self.run = run
        self.runs = runs
        self._ledger = ledger
        self._made: list[Finding] = []

    def on_step(self, step: Step) -> None:
        """A step has closed."""

    def on_call(self, call: Call) -> None:
        """A call of a graph or subgraph has ended."""

    def repeats(self, step: Step | None, subject: Hashable, tasks: Iterable[Task] = (), times: int = 1) -> bool:
        """If this was reported before, count it again, which spares working out its message."""
        finding = self._ledger.by_subject.get(self._filed_under(step, subject))
        if finding is None and len(self._made) >= MOST_OF_A_KIND:
            finding = self._made[-1]
        if finding:
            finding.count += times
            self._ledger.mark(finding, tasks)
        return finding is not None

    def report(
        self,
        step: Step | None,
        subject: Hashable,
        tasks: Sequence[Task],
        message: str,
        fix: str,
        *,
        key: str | None = None,
        nodes: Iterable[str] | None = None,
        times: int = 1,
    ) -> None:
        """Findings with one `subject` in one graph fold together. `nodes` defaults to those of `tasks`."""
        if self.repeats(step, subject, tasks, times):
            return
        named = list(dict.fromkeys((task.node for task in tasks) if nodes is None else nodes))
        finding = Finding(self.code, self.severity, named, message, fix, step, [], key, times)
        self._made.append(finding)
        self._ledger.add(self._filed_under(step, subject), finding)
        self._ledger.mark(finding, tasks)

    def _filed_under(self, step: Step | None, subject: Hashable) -> Hashable:
        return self.code, step.call.path if step else (), subject
