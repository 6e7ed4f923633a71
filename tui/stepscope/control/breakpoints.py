"""Breakpoints. Those on nodes are kept by the executor too; the rest are checked here, on snapshots, between steps."""

import ast
import builtins
from dataclasses import dataclass, field
from typing import Any

from stepscope.analysis.findings import Findings
from stepscope.events.values import Value
from stepscope.model import Call, Step


class _Fields(dict[str, Any]):
    """Lets a condition say `messages[-1].content`, as it would of the real object."""

    def __getattr__(self, name: str) -> Any:
        return self.get(name)


def _with_attributes(value: Value) -> Any:
    if type(value) is list:
        return [_with_attributes(item) for item in value]
    if type(value) is dict:
        return _Fields({key: _with_attributes(item) for key, item in value.items()})
    return value


def _free_names(expression: str) -> set[str]:
    nodes = list(ast.walk(ast.parse(expression, mode="eval")))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return {node.id for node in nodes if isinstance(node, ast.Name)} - bound


class Condition:
    """A Python expression over the state's keys. It never touches the real state, so it cannot change the run."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.error: str | None = None
        self._code = compile(self.text, "<condition>", "eval")
        self._names = _free_names(self.text)
        self.free_names = self._names - set(dir(builtins))
        self._held_in: set[Call] = set()

    def becomes_true(self, step: Step) -> bool:
        state = step.call.state_before(step)
        used = {key: _with_attributes(value) for key, value in state.items() if {key, "state"} & self._names}
        try:
            holds, self.error = bool(eval(self._code, {"state": _Fields(used), **used})), None
        except Exception as error:  # a key may have no value yet
            holds, self.error = False, f"{type(error).__name__}: {error}"
        held = step.call in self._held_in
        (self._held_in.add if holds else self._held_in.discard)(step.call)
        return holds and not held


@dataclass
class Breakpoints:
    nodes: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    on_finding: bool = False
    _findings_seen: set[int] = field(default_factory=set)

    @property
    def need_the_state(self) -> bool:
        return bool(self.keys or self.conditions or self.on_finding)

    def hit(self, step: Step, findings: Findings) -> str | None:
        """Why the run should stay paused before this step, if it should."""
        reasons = [f"`{key}` changed" for key in self.keys if _changed_before(step, key)]
        reasons += [f"`{each.text}` became true" for each in self.conditions if each.becomes_true(step)]
        if self.on_finding:
            findings.update()
            reasons += [f"finding {each.code}" for each in findings.all if id(each) not in self._findings_seen]
            self._findings_seen = {id(each) for each in findings.all}
        return reasons[0] if reasons else None


def _changed_before(step: Step, key: str) -> bool:
    call = step.call
    if not step.index or call.steps[step.index - 1].is_input:
        return False
    return bool(call.value_at(key, 2 * step.index - 3) != call.value_at(key, 2 * step.index - 1))
