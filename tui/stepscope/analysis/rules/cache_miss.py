"""A cached node that did its work again and again, to the same result."""

from functools import cached_property

from msgspec import UNSET

from stepscope.analysis import cues
from stepscope.analysis.earlier_runs import position_of
from stepscope.analysis.evidence import is_empty
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import count, names, step_name
from stepscope.events.values import Value
from stepscope.model import Call, Step, Task

MISSES = 3  # in a row, the first call included
LOOK_BACK = 20  # earlier runs, searched for the start of a streak


class CacheMiss(Rule):
    code = "cache-miss"
    severity = "hint"
    cues = cues.CACHE

    @cached_property
    def _streaks(self) -> dict[tuple[tuple[str, ...], str], list[Task]]:
        return {}

    def on_step(self, step: Step) -> None:
        if not self.run.has_values:
            return
        # One task stands for its node's: siblings cannot hit each other's entries anyway.
        for task in {task.node: task for task in step.tasks}.values():
            if not task.info.cached:
                continue
            streak = self._streaks.get((step.call.path, task.node))
            if streak is None:
                streak = self._streaks[step.call.path, task.node] = []
                for earlier in self._in_earlier_runs(task):
                    _extend(streak, earlier)
            _extend(streak, task)
            if len(streak) >= MISSES and not self.repeats(step, task.node, [task]):
                self._check(streak)

    def on_call(self, call: Call) -> None:
        if call.parent or call.graph.has_cache:
            return
        for node, info in call.graph.nodes.items():
            if info.cached and call.visits.get(node, 0) > 1:
                task = call.latest[node]
                message = (
                    f"`{node}` has a cache policy and ran {call.visits[node]:,} times, but the graph has no cache."
                )
                self.report(task.step, node, [task], message, "Compile the graph with `cache=InMemoryCache()`.")

    def _in_earlier_runs(self, task: Task) -> list[Task]:
        position, graph = position_of(self.run, self.runs), task.step.call.graph
        roots = [run.root for run in self.runs[max(position - LOOK_BACK, 0) : position]]
        return [root.latest[task.node] for root in roots if root.graph is graph and task.node in root.latest][-MISSES:]

    def _check(self, streak: list[Task]) -> None:
        last = streak[-1]
        inputs = [_by_key(task.input) for task in streak[-MISSES:]]
        keys = list(dict.fromkeys(key for each in inputs for key in each))
        # The first call lacks what the node itself goes on to write, which is not why the later ones missed.
        differing = [key for key in keys if inputs[-1].get(key, UNSET) != inputs[-2].get(key, UNSET)]
        steady = [key for key in keys if all(each.get(key, UNSET) == inputs[0].get(key) for each in inputs)]
        if differing and all(is_empty(inputs[0][key]) for key in steady):
            streak.clear()  # wholly different questions that happen to have one answer
            return
        message = (
            f"`{last.node}` missed its cache {count(len(streak), 'time')} in a row up to {step_name(last.step)}, "
            "and returned the same each time."
        )
        if differing:
            message += f" Its input differed in {names(differing)}, and not in {names(steady)}."
            fix = "The default cache key is the whole input. Pass `CachePolicy(key_func=...)` the keys that matter."
        else:
            message += " Its input was equal too."
            fix = "Check the policy's `ttl`, and give it a `key_func`: equal values do not always pickle alike."
        own = [task for task in streak if task.step.call.run is self.run]
        self.report(last.step, last.node, own, message, fix, key=differing[0] if differing else None)


def _extend(streak: list[Task], task: Task) -> None:
    if task.outcome != "ok" or (streak and _result(streak[-1]) != _result(task)):
        streak.clear()
    if task.outcome == "ok":
        streak.append(task)


def _result(task: Task) -> list[tuple[str, Value]]:
    return [(write.key, task.value_of(write)) for write in task.writes]


def _by_key(value: Value) -> dict[str, Value]:
    return value if type(value) is dict else {"its payload": value}
