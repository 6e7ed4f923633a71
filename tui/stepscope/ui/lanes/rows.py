"""The rows of the Steps view, kept up with a growing run without going over it again."""

from dataclasses import dataclass, field

from stepscope.analysis.search import Query
from stepscope.model import Call, Fan, Run, Span, Step, Task
from stepscope.ui.selection import Retry, Row, step_of, task_of

WIDE = 48  # more tasks of one node than this are folded into one lane
MANY = 6  # more than this, and what is beneath each lane starts folded
Foldable = Step | Task | Fan


def has_rows_beneath(task: Task) -> bool:
    return bool(task.calls or task.spans or task.failures)


@dataclass
class _Settled:
    """The rows of a call's leading steps, which have ended and so will not change."""

    rows: list[Row] = field(default_factory=list)
    steps: int = 0


class Rows:
    def __init__(self, run: Run, query: Query | None = None) -> None:
        self.run = run
        self.query = query
        self._toggled: set[Foldable] = set()
        self._settled: dict[Call, _Settled] = {run.root: _Settled()}
        self._matches: dict[Step, tuple[int, list[Task]]] = {}
        self._head = self._settled[run.root].rows
        self._tail: list[Row] = []
        self._budget = 0

    def __len__(self) -> int:
        return len(self._head) + len(self._tail)

    def __getitem__(self, index: int) -> Row:
        return self._head[index] if index < len(self._head) else self._tail[index - len(self._head)]

    def find(self, row: Row, near: int = 0) -> int | None:
        for rows, offset in ((self._tail, len(self._head)), (self._head, 0)):
            for start in (max(near - offset - 200, 0), 0):
                try:
                    return offset + rows.index(row, start)
                except ValueError:
                    continue
        return None

    def update(self, limit: int) -> bool:
        """Take in up to about `limit` more steps. True if some are left."""
        self._budget = limit
        root = self.run.root
        self._tail = self._unsettled(root)
        if self._budget > 0 and root.status != "running" and not self.query:
            self._tail.append(root)
        return self._budget <= 0

    def is_open(self, row: Foldable) -> bool:
        closed_at_first = isinstance(row, Fan) or (isinstance(row, Task) and row.fan and len(row.fan.tasks) > MANY)
        return (row in self._toggled) == bool(closed_at_first and not self.query)

    def toggle(self, row: Foldable) -> None:
        chain, step = [], step_of(row)
        while step:
            chain.append(step)
            step = step.call.parent.step if step.call.parent else None
        self._budget = 1 << 60
        lengths = [len(self._step_rows(step)) for step in chain]
        self._toggled ^= {row}
        for step, length in zip(chain, lengths, strict=True):
            settled = self._settled.get(step.call)
            if settled and step.index < settled.steps and length:
                at = settled.rows.index(step)
                settled.rows[at : at + length] = self._step_rows(step)
        self.update(1 << 60)

    def expose(self, row: Row) -> None:
        """Open whatever hides the row."""
        around: list[Foldable] = [row.task] if isinstance(row, Span | Retry) else []
        task, step = None if isinstance(row, Fan) else task_of(row), None if isinstance(row, Call) else step_of(row)
        while step:
            if task and task.fan and len(task.fan.tasks) > WIDE:
                around.append(task.fan)
            if step is not row:
                around.append(step)
            task = step.call.parent
            around += [task] if task else []
            step = task.step if task else None
        for each in reversed(around):
            if not self.is_open(each):
                self.toggle(each)

    def _unsettled(self, call: Call) -> list[Row]:
        settled = self._settled.setdefault(call, _Settled())
        while settled.steps < len(call.steps) and self._budget > 0:
            step = call.steps[settled.steps]
            rows = self._step_rows(step)
            if step.end is None or self._budget <= 0:
                return rows
            settled.rows += rows
            settled.steps += 1
            self._budget -= 1
        return []

    def _step_rows(self, step: Step) -> list[Row]:
        if self.query:
            body = self._matching_rows(step, self.query)
            return [step, *(body if step not in self._toggled else ())] if body else []
        if step in self._toggled:
            return [step]
        rows: list[Row] = [step]
        tasks = step.tasks
        if step.fans and len(tasks) > WIDE:
            self._add_wide(step, step.fans, rows)
        elif not step.is_input or step.failed:
            self._add_tasks(tasks, step, rows)
        if step.changes:
            rows += [change for change in step.changes if change.cause == "mutated"]
        rows += step.merges
        return rows

    def _add_wide(self, step: Step, fans: dict[str, Fan], rows: list[Row]) -> None:
        unfanned = len(step.tasks) - sum(len(fan.tasks) for fan in fans.values())
        # The engine lists Send tasks first, and `@task` calls after the task that made them.
        ends = [*step.tasks[:unfanned], *step.tasks[len(step.tasks) - unfanned :]]
        self._add_tasks([task for task in dict.fromkeys(ends) if task.fan is None], step, rows)
        for fan in fans.values():
            if len(fan.tasks) > WIDE:
                rows.append(fan)
            if len(fan.tasks) <= WIDE or fan in self._toggled:
                self._add_tasks(fan.tasks, step, rows)

    def _add_tasks(self, tasks: list[Task], step: Step, rows: list[Row]) -> None:
        if not step.nested:
            rows += tasks
            return
        for task in tasks:
            rows.append(task)
            if has_rows_beneath(task) and self.is_open(task):
                rows += [Retry(task, number) for number in range(len(task.failures))]
                rows += task.spans
                rows += self._inner_rows(task)

    def _inner_rows(self, task: Task) -> list[Row]:
        rows: list[Row] = []
        for call in task.calls:
            unsettled = self._unsettled(call)
            rows += self._settled[call].rows
            rows += unsettled
        return rows

    def _matching_rows(self, step: Step, query: Query) -> list[Row]:
        rows: list[Row] = []
        for task in self._matching_tasks(step, query):
            inner = self._inner_rows(task)
            if inner or not task.calls or query.matches_task(task):
                rows += [task, *(inner if task not in self._toggled else ())]
        rows += [change for change in step.changes if change.key == query.followed_key and change.cause == "mutated"]
        return rows + [merge for merge in step.merges if query.matches_merge(merge)]

    def _matching_tasks(self, step: Step, query: Query) -> list[Task]:
        """A wide step is searched a slice at a time, as far as its tasks have ended."""
        if len(step.tasks) <= WIDE:
            return [task for task in step.tasks if task.calls or query.matches_task(task)]
        searched, found = self._matches.get(step, (0, []))
        for task in step.tasks[searched : searched + max(self._budget, 0)]:
            if task.end is None and step.call.status == "running":
                break
            searched, self._budget = searched + 1, self._budget - 1
            if task.calls or query.matches_task(task):
                found.append(task)
        self._matches[step] = (searched, found)
        return found
