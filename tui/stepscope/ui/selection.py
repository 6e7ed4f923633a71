"""What the cursor can be on."""

from typing import TypeAlias

from textual.message import Message

from stepscope.model import Call, Fan, Merge, Span, StateChange, Step, Task


class Retry:
    """One failed attempt of a task."""

    __slots__ = ("number", "task")

    def __init__(self, task: Task, number: int) -> None:
        self.task = task
        self.number = number

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Retry) and other.task is self.task and other.number == self.number

    def __hash__(self) -> int:
        return hash((self.task, self.number))


# A call stands for the end of the run.
Row: TypeAlias = Step | Task | Fan | Merge | Span | Retry | StateChange | Call


class Selected(Message):
    def __init__(self, row: Row, *, by_the_lanes: bool = False) -> None:
        super().__init__()
        self.row = row
        self.by_the_lanes = by_the_lanes


class Opened(Message):
    """The user wants a closer look at what is selected."""


def task_of(row: Row | None) -> Task | None:
    if isinstance(row, Span | Retry):
        return row.task
    return row.tasks[0] if isinstance(row, Fan) else row if isinstance(row, Task) else None


def step_of(row: Row | None) -> Step | None:
    if isinstance(row, Span | Retry):
        return row.task.step
    if isinstance(row, Call):
        return row.steps[-1] if row.steps else None
    return row if row is None or isinstance(row, Step) else row.step


def outermost(step: Step | None) -> Step | None:
    """The step of the run's own graph that this one is in."""
    while step and step.call.parent:
        step = step.call.parent.step
    return step
