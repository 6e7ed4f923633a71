"""A call that used up its steps."""

from collections import Counter

from stepscope.analysis.evidence import is_empty
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import count, names, preview, step_name
from stepscope.model import Call, Fold, Step

LOOK_BACK = 200  # steps searched for the cycle


class RecursionLimit(Rule):
    code = "recursion-limit"
    severity = "error"

    def on_call(self, call: Call) -> None:
        # If the last step failed, the limit was a subgraph's.
        if not (call.error and call.error.type == "GraphRecursionError" and call.steps) or call.steps[-1].failed:
            return
        steps = [step for step in call.steps if not step.is_input] or call.steps
        last, lap = steps[-1], _last_lap(steps[-LOOK_BACK:])
        message = f"The recursion limit was reached after {count(len(steps), 'step')}, at {step_name(last)}"
        if not lap:
            fix = "Raise `recursion_limit`, at the top level of the config."
            self.report(last, None, last.tasks, f"{message}. No node ran twice: the path is just longer.", fix)
            return
        tasks = [task for step in lap for task in step.tasks]
        cycle = " → ".join(names(task.node for task in step.tasks) for step in [*lap, lap[0]])
        message += f", in the cycle {cycle}."
        deciders = [task.node for task in tasks if task.info.routers or task.notes.gotos]
        fix = f"Check the condition on which {names(deciders)} leaves the cycle"
        fix = fix if deciders else "The cycle has only static edges: add a conditional edge to `END`"
        key = None
        if not self.run.has_values:
            fix += "."
        elif changing := _keys_changed(call, lap):
            message += f" Its last lap still changed {names(changing)}."
            fix += ", or raise `recursion_limit` if it needs more laps." if deciders else "."
        else:
            message += " The state had stopped changing."
            fix += "; a higher limit helps only if it waits for something outside the state."
        if self.run.has_values and (reset := _failed_reset(lap)):
            key, empty = reset.write.key, preview(reset.written)
            message += (
                f" `{reset.task.node}` wrote {empty} to `{key}`, which its reducer merged instead of clearing it."
            )
            fix += f" To clear `{key}`, write `Overwrite({empty})`."
        if cached := [task.node for task in tasks if task.outcome == "cached" and task.info.routers]:
            message += f" {names(cached)} came from the cache, which replays the router's first choice too."
            fix = f"Move the conditional edge from {names(cached)} to a node that is not cached."
        self.report(last, None, tasks, message, fix, key=key)


def _last_lap(steps: list[Step]) -> list[Step]:
    """The latest stretch between two steps of the same nodes, begun where the run first entered it."""
    shapes = [frozenset(task.node for task in step.tasks) for step in steps]
    for length in range(1, len(steps) // 2 + 1):
        if shapes[-length:] == shapes[-2 * length : -length]:
            break
    else:
        again = [shape for shape, times in Counter(shapes).items() if times > 1]
        if not again:
            return []
        *_, start, stop = (at for at, shape in enumerate(shapes) if shape == again[0])
        return steps[start:stop]
    entry = min(range(len(steps) - length, len(steps)), key=lambda at: shapes.index(shapes[at]))
    return steps[-length:] if entry == len(steps) - length else steps[entry - length : entry]


def _keys_changed(call: Call, lap: list[Step]) -> list[str]:
    keys = dict.fromkeys(part.key for step in lap for parts in (step.merges, step.changes) for part in parts)
    before, after = 2 * lap[0].index - 1, 2 * lap[-1].index + 1
    return [key for key in keys if call.value_at(key, before) != call.value_at(key, after)]


def _failed_reset(lap: list[Step]) -> Fold | None:
    for fold in (fold for step in lap for merge in step.merges for fold in merge.folds):
        written = fold.write.value
        if fold.via == "reducer" and written in ([], {}) and not is_empty(fold.after):
            return fold
    return None
