"""Set two runs side by side, step against step."""

from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from stepscope.analysis.explain import api_of
from stepscope.analysis.timing import body_time
from stepscope.analysis.wording import count, duration, names, preview
from stepscope.events.changes import Amend, New, Pieces, Put
from stepscope.events.values import TAG, Value, is_message
from stepscope.model import Merge, Run, Step, Task

WORTH_CONVERTING = 5_000  # µs that a `def` must have spent waiting, and not computing
MOSTLY_WAITING = 0.5
_GENERATED = ("id", "response_metadata", "usage_metadata", "tool_call_id")  # differ on every run of a chat


@dataclass(frozen=True)
class Side:
    run: Run
    hops: int
    threads: int
    nodes_run: dict[str, list[Task]]


@dataclass(frozen=True)
class Difference:
    index: int  # of the pair of steps
    kind: str  # "path", "state" or "outcome"
    message: str


@dataclass(frozen=True)
class Comparison:
    left: Side
    right: Side
    steps: list[tuple[Step | None, Step | None]]
    difference: Difference | None
    forcing_async: list[str]
    would_gain: list[str]
    verdict: list[str]


def compare(left_run: Run, right_run: Run) -> Comparison:
    left, right = _side(left_run), _side(right_run)
    steps = _aligned(left_run.root.steps, right_run.root.steps)
    difference = next(filter(None, (_differ(index, *pair) for index, pair in enumerate(steps))), None)
    forcing = sorted(
        {node for side in (left, right) for node, tasks in side.nodes_run.items() if tasks[0].info.kind == "async"}
    )
    waited = next((side for side in (right, left) if side.run.root.mode == "async"), right)
    gaining = sorted(node for node, tasks in waited.nodes_run.items() if _would_gain(tasks))
    verdict = [_outcome(left, right), difference.message if difference else _no_difference(left, right)]
    if left_run.root.mode != right_run.root.mode:
        verdict += _migration(forcing, gaining)
    return Comparison(left, right, steps, difference, forcing, gaining, verdict)


def _aligned(left: list[Step], right: list[Step]) -> list[tuple[Step | None, Step | None]]:
    """A fork or a resume takes up another run's numbering, and is set against it from that step on."""
    if left and right and not (left[0].is_input and right[0].is_input):
        first = max(left[0].number, right[0].number)
        if first <= min(left[-1].number, right[-1].number):
            left, right = ([step for step in steps if step.number >= first] for steps in (left, right))
    return list(zip_longest(left, right))


def step_label(left: Step | None, right: Step | None) -> str:
    return "step " + " | ".join(dict.fromkeys(str(step.number) for step in (left, right) if step))


def paired_tasks(left: Step | None, right: Step | None) -> list[tuple[Task | None, Task | None]]:
    by_node: dict[str, tuple[list[Task], list[Task]]] = {}
    for side, step in enumerate((left, right)):
        for task in step.tasks if step else ():
            by_node.setdefault(task.node, ([], []))[side].append(task)
    return [pair for tasks in by_node.values() for pair in zip_longest(*tasks)]


def paired_inner_steps(left: Task | None, right: Task | None) -> list[tuple[Step | None, Step | None]]:
    steps = [[step for call in task.calls for step in call.steps] if task else [] for task in (left, right)]
    return list(zip_longest(steps[0], steps[1]))


def _side(run: Run) -> Side:
    nodes: dict[str, list[Task]] = {}
    hops, threads = 0, set()
    for step in run.steps:
        for task in step.tasks:
            if not step.is_input and (task.start is not None or task.outcome == "error"):
                nodes.setdefault(task.node, []).append(task)
                hops += task.hopped
                threads.add(task.thread)
    return Side(run, hops, len(threads - {None}), nodes)


def _would_gain(tasks: list[Task]) -> bool:
    """It held a thread while it waited, beside other tasks."""
    if tasks[0].info.kind != "def" or tasks[0].calls:
        return False
    measured = [task for task in tasks if len(task.step.tasks) > 1 and not task.step.beside_pause]
    wall, cpu = sum(body_time(task) for task in measured), sum(task.cpu for task in measured)
    # Tasks that compute side by side also wait, but only for each other's hold on the GIL.
    steps = {task.step for task in measured}
    busy = sum(task.cpu for step in steps for task in step.tasks) > MOSTLY_WAITING * sum(s.duration for s in steps)
    return wall - cpu >= max(WORTH_CONVERTING * len(measured), MOSTLY_WAITING * wall, 1) and not busy


def _differ(index: int, left: Step | None, right: Step | None) -> Difference | None:
    if left is None or right is None:
        step = left or right
        assert step
        which = "first" if left else "second"
        return Difference(index, "path", f"Only the {which} run has step {step.number}, with {_nodes(step)}.")
    at = f"The runs part at {step_label(left, right)}"
    if Counter(task.node for task in left.tasks) != Counter(task.node for task in right.tasks):
        return Difference(index, "path", f"{at}: the first has {_nodes(left)}, the second {_nodes(right)}.")
    if left.nested or right.nested:
        for pair in paired_tasks(left, right):
            for inner in paired_inner_steps(*pair):
                if found := _differ(index, *inner):
                    inside = (pair[0] or pair[1]).node  # type: ignore[union-attr]
                    return Difference(index, found.kind, f"Inside `{inside}`, in step {left.number}. {found.message}")
    if left.merged != right.merged:
        stopped, which = (right, "second") if left.merged else (left, "first")
        failure = next((f"`{t.node}` raised {t.error.type}" for t in stopped.tasks if t.error), "nothing was merged")
        return Difference(index, "outcome", f"{at}: in the {which}, {failure}.")
    if left.merged and left.call.run.has_values and right.call.run.has_values and (key := _differing_key(left, right)):
        values = [preview(step.call.value_at(key, 2 * step.index + 1), 40) for step in (left, right)]
        return Difference(index, "state", f"{at}: `{key}` is {values[0]} in the first and {values[1]} in the second.")
    return None


def _differing_key(left: Step, right: Step) -> str | None:
    """The states were equal before this step, so equal changes need no look at whole values."""
    merges = [{merge.key: merge for merge in step.merges} for step in (left, right)]
    keys = {*merges[0], *merges[1], *(change.key for step in (left, right) for change in step.changes)}
    first = not (left.index and right.index)
    if first:
        keys |= {*left.call.histories, *right.call.histories}
    for key in sorted(keys):
        if (
            not first
            and not left.changes
            and not right.changes
            and _changes(merges[0].get(key)) == _changes(merges[1].get(key))
        ):
            continue
        values = [_comparable(step.call.value_at(key, 2 * step.index + 1)) for step in (left, right)]
        if values[0] != values[1]:
            return key
    return None


def _changes(merge: Merge | None) -> list[Value]:
    described = []
    for fold in merge.folds if merge else ():
        change: Value = fold.change
        if isinstance(change, Amend | Put):
            change = (
                _comparable(change.value) if isinstance(change, Put) else [_lasting(each) for each in change.fields]
            )
        elif isinstance(change, Pieces):
            change = [_comparable(piece.items) if isinstance(piece, New) else piece for piece in change.pieces]
        described.append((change, _comparable(fold.write.value), fold.write.base and fold.write.base.change))
    return described


def _lasting(fields: dict[str, Value]) -> dict[str, Value]:
    return {name: _comparable(item) for name, item in fields.items() if name not in _GENERATED}


def _comparable(value: Value) -> Value:
    if type(value) is list:
        return [_comparable(item) for item in value]
    if type(value) is not dict:
        return value
    if (is_message(value) and TAG in value) or value.get("type") == "tool_call":
        return _lasting(value)
    return {key: _comparable(item) for key, item in value.items()}


def _nodes(step: Step) -> str:
    listed = names(task.node for task in step.tasks)
    return f"{count(len(step.tasks), 'task')} of {listed}" if step.fans else listed


def _outcome(left: Side, right: Side) -> str:
    def told(side: Side, which: str) -> str:
        root = side.run.root
        ending = (
            f"raised {root.error.type} after"
            if root.error
            else "took"
            if root.status == "done"
            else f"is {root.status} at"
        )
        return (
            f"The {which} run, {api_of(root)}, {ending} {duration(side.run.now)} with {count(side.hops, 'hop')} "
            f"on {count(side.threads, 'thread')}."
        )

    return f"{told(left, 'first')} {told(right, 'second')}"


def _no_difference(left: Side, right: Side) -> str:
    if left.run.has_values and right.run.has_values:
        return "Both took the same path through the same states."
    return "Both took the same path. Their states were not recorded."


def _migration(forcing: list[str], gaining: list[str]) -> list[str]:
    advice = [
        f"{names(forcing)} can only be awaited, so the graph needs astream() or ainvoke()."
        if forcing
        else "No node that ran forces the async API."
    ]
    if gaining:
        advice.append(
            f"{names(gaining)} held a thread while waiting beside other tasks: as `async def`, none is needed."
        )
    advice.append(
        "Convert the caller first: a `def` node still runs under astream(), but an `async def` fails under stream()."
    )
    return advice
