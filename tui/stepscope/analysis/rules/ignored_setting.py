"""A setting that has no effect where it stands."""

from msgspec import UNSET

from stepscope.analysis import cues
from stepscope.analysis.evidence import configurable, is_empty, nearest, setting
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import preview
from stepscope.model import Step

TOP_LEVEL = ("max_concurrency", "recursion_limit")
ARGUMENTS = ("interrupt_before", "interrupt_after", "durability")  # of the call, not of its config
MISSPELT = 0.9


class IgnoredSetting(Rule):
    code = "ignored-setting"
    severity = "warning"
    cues = cues.FIRST

    def on_step(self, step: Step) -> None:
        if step.call.parent is None:
            for name, value in configurable(self.run).items():
                self._check_config(step, name, value)
        # On a thread that has run before, the keys start from its checkpoint.
        if step.is_input and step.number == 0 and self.run.has_values:
            self._check_defaults(step)

    def _check_config(self, step: Step, name: str, value: object) -> None:
        # LangGraph moves every top-level key that it does not know into `configurable`.
        if name in ARGUMENTS:
            message = f"`{name}` is in the config, where LangGraph does not look for it."
            fix = f"Pass it to the call itself: `{step.call.api}(..., {name}=...)`."
        elif type(value) is int and (meant := nearest(name, TOP_LEVEL, MISSPELT)) and setting(self.run, meant) != value:
            where = "is inside `configurable`, where LangGraph does not look for it"
            message = f"`{name}={value}` {where if name == meant else 'is not a setting that LangGraph knows'}."
            fix = f'Put it at the top level of the config: `{{"{meant}": {value}}}`.'
        else:
            return
        self.report(step, name, [], message, fix)

    def _check_defaults(self, step: Step) -> None:
        call = step.call
        for key, info in call.graph.keys.items():
            if is_empty(info.default) or any(merge.key == key for merge in step.merges):
                continue
            start = call.value_at(key, 1)
            if start is not UNSET and is_empty(start):
                self.report(
                    step,
                    ("default", key),
                    [],
                    f"`{key}` started as {preview(start)}, not as its default {preview(info.default)}: "
                    "a key with a reducer starts from its type's empty value.",
                    f"Pass the starting value of `{key}` in the input, or write it from the first node.",
                    key=key,
                )
