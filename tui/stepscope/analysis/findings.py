"""Draw findings from a run, as it goes."""

import importlib
import pkgutil
from collections.abc import Collection, Sequence
from functools import cache

from stepscope.analysis import rules
from stepscope.analysis.cues import cues_of
from stepscope.analysis.rule import SEVERITIES, Finding, Ledger, Rule, Severity
from stepscope.model import Run, Step

__all__ = ["SEVERITIES", "Finding", "Findings", "Severity", "codes", "findings_of"]


@cache
def _kinds() -> list[type[Rule]]:
    """Found when first needed: importing them would delay the app's first frame."""
    modules = [importlib.import_module(f"{rules.__name__}.{at.name}") for at in pkgutil.iter_modules(rules.__path__)]
    found = [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Rule) and value is not Rule
    ]
    return sorted(found, key=lambda kind: (SEVERITIES.index(kind.severity), kind.code))


def codes() -> dict[str, Severity]:
    return {kind.code: kind.severity for kind in _kinds()}


@cache
def _kinds_for_calls() -> list[type[Rule]]:
    return [kind for kind in _kinds() if kind.on_call is not Rule.on_call]


@cache
def _kinds_cued_by(cues: int) -> list[type[Rule]]:
    return [kind for kind in _kinds() if kind.cues & cues]


class Findings:
    """Call `update` after the run has grown: only what is new is looked at."""

    def __init__(self, run: Run, earlier_runs: Collection[Run] = (), ignore: Collection[str] = ()) -> None:
        ledger = Ledger()
        self.all = ledger.all  # worst first
        self.by_task = ledger.by_task
        self.faults: list[str] = []  # of rules that met a trace they could not read, and were set aside
        runs = earlier_runs if isinstance(earlier_runs, Sequence) else list(earlier_runs)
        self._rules = {kind: kind(run, runs, ledger) for kind in _kinds() if kind.code not in ignore}
        self._closed = run.closed
        self._read = 0

    def update(self, limit: int | None = None) -> bool:
        """Look at up to `limit` more closed steps and calls. True if some are left."""
        fresh = self._closed[self._read : None if limit is None else self._read + limit]
        self._read += len(fresh)
        active = self._rules
        for part in fresh:
            for kind in _kinds_cued_by(cues_of(part)) if type(part) is Step else _kinds_for_calls():
                if kind not in active:
                    continue
                try:
                    if isinstance(part, Step):
                        active[kind].on_step(part)
                    else:
                        active[kind].on_call(part)
                except (LookupError, AttributeError, TypeError, ValueError) as error:
                    # A damaged trace must still open.
                    self.faults.append(f"`{kind.code}` could not be checked: {error!r}")
                    del active[kind]
        return self._read < len(self._closed)


def findings_of(run: Run, earlier_runs: Collection[Run] = (), ignore: Collection[str] = ()) -> list[Finding]:
    findings = Findings(run, earlier_runs, ignore)
    findings.update()
    return findings.all
