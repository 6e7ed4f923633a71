"""Many `Send` tasks with nothing to limit how many run at once."""

from stepscope.analysis import cues
from stepscope.analysis.concurrency import most_at_once
from stepscope.analysis.evidence import setting
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import step_name
from stepscope.model import Step

MANY = 33  # more than the largest default pool


class WideFanOut(Rule):
    code = "wide-fan-out"
    severity = "hint"
    cues = cues.PARALLEL

    def on_step(self, step: Step) -> None:
        if len(step.tasks) < MANY or not step.fans or setting(self.run, "max_concurrency"):
            return
        for fan in step.fans.values():
            first = fan.tasks[0]
            if fan.started < MANY or first.origin != "send" or self.repeats(step, fan.node, [first]):
                continue
            self.report(
                step,
                fan.node,
                [first],
                f"{len(fan.tasks):,} `Send` tasks went to `{fan.node}` in {step_name(step)} with no cap, "
                f"and up to {most_at_once(fan.tasks):,} ran at once"
                + (", as many as the pool allowed." if first.hopped else "."),
                "If they call a service with a rate limit, set `max_concurrency` at the top level of the config, "
                "or send the items in batches.",
            )
