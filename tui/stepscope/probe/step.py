"""Watch one super-step: its tasks as they are planned, the pause before it, and its barrier."""

from typing import TYPE_CHECKING, Any

from stepscope.events.schema import Planned, StepEnded, StepStarted, TasksAdded
from stepscope.probe.context import guarded, now
from stepscope.probe.describe import describe_node, max_attempts
from stepscope.probe.frames import describe_error
from stepscope.probe.merge import PER_EVENT, KeyMerge, failed_key
from stepscope.probe.task import PLANNED, TaskWatch

if TYPE_CHECKING:
    from stepscope.probe.call import CallWatch

_SEND = "__pregel_push"


class _InOrder:
    """Stands in for a task at the barrier. The engine asks for each task's writes in merge order."""

    __slots__ = ("_order", "_watch", "name", "path", "triggers")

    def __init__(self, watch: TaskWatch, order: list[TaskWatch]) -> None:
        task = watch.task
        self.name, self.path, self.triggers = task.name, task.path, task.triggers
        self._watch = watch
        self._order = order

    @property
    def writes(self) -> Any:
        self._order.append(self._watch)
        return self._watch.task.writes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._watch.task, name)


class StepWatch:
    __slots__ = ("call", "id", "merge_start", "merges", "order", "runner", "timed", "watches")

    def __init__(self, call: "CallWatch", loop: Any, timed: bool, has_waiter: bool) -> None:
        tasks = loop.tasks.values()
        recorder = call.recorder
        self.call = call
        self.id = task_id = recorder.new_ids(len(tasks) + 1)
        self.timed = timed
        self.runner: object = None  # the thread, or asyncio's task, that runs the step
        self.merges: dict[str, KeyMerge] = {}
        self.merge_start = 0
        self.watches: list[TaskWatch] = []
        self.order = self.watches
        plans, ready_made = [], []
        for task in tasks:
            task_id += 1
            watch = TaskWatch(task_id, task, self)
            self.watches.append(watch)
            plans.append(self._plan(task) if task.path[0] == _SEND else Planned(task.name))
            if task.writes:
                ready_made.append(watch)
            else:
                PLANNED[id(task)] = watch
        obstacles = ("timeout",) * timed + (_waiter_causes(loop) if has_waiter else ())
        t = now()
        checkpoint = loop.checkpoint["id"] if call.checkpointed else None
        recorder.emit(StepStarted(self.id, t, call.id, loop.step, plans[:PER_EVENT], obstacles, checkpoint))
        if len(plans) > PER_EVENT:
            for first in range(PER_EVENT, len(plans), PER_EVENT):
                recorder.emit(TasksAdded(self.id, t, self.id + 1 + first, plans[first : first + PER_EVENT]))
        call.step = self
        for watch in ready_made:
            watch.end_without_running()

    def _plan(self, task: Any) -> Planned:
        index, senders = task.path[1], self.call.senders
        if type(index) is not int or "node_error_handler" in task.path:
            return Planned(task.name, "handler")
        sender = senders[index] if index < len(senders) else None
        return Planned(task.name, "send", sender, self.call.recorder.value(task.input))

    @guarded
    def add(self, task: Any, source: Any, is_call: bool) -> None:
        """A `@task` was called, or an error handler was scheduled."""
        recorder = self.call.recorder
        watch = TaskWatch(recorder.new_ids(), task, self)
        source_id = next((other.id for other in self.watches if other.task is source), None)
        self.watches.append(watch)
        PLANNED[id(task)] = watch
        plan, node = Planned(task.name, "handler", source_id), None
        if is_call:
            args, kwargs = task.input
            plan = Planned(task.name, "call", source_id, recorder.value({"args": args, "kwargs": kwargs}))
            if task.name not in self.call.described:
                self.call.described.add(task.name)
                node = describe_node(task.name, task.proc)
                node.max_attempts, node.cached = max_attempts(task.retry_policy), task.cache_key is not None
        recorder.emit(TasksAdded(self.id, now(), watch.id, [plan], node))
        if task.writes:
            watch.end_without_running()

    @guarded
    def before_merge(self, tasks: Any, channels: Any) -> Any:
        """Returns the tasks to hand to the engine."""
        state, merges = self.call.state, self.merges
        several = False
        for watch in self.watches:
            if not watch.ended:
                watch.end_without_running()
            for key, write in watch.state_writes:
                if key in merges:
                    several = True
                    merges[key].writes.append(write)
                else:
                    merges[key] = KeyMerge(key, channels[key], state, write)
        if state.mutable:
            state.audit_before_merge(merges)
        if len(self.watches) > 1:
            self.order = []
            watches = {id(watch.task): watch for watch in self.watches}
            tasks = [_InOrder(watches[id(task)], self.order) if id(task) in watches else task for task in tasks]
        if several:
            for merge in merges.values():
                if len(merge.writes) > 1:
                    merge.spy_on_reducer(self.order)
        self.merge_start = now()
        return tasks

    @guarded
    def after_merge(self, channels: Any, updated: Any, error: BaseException | None) -> None:
        t, call, merges = now(), self.call, self.merges
        for merge in merges.values():
            if merge.slot:
                merge.restore_reducer()
        if error is None:
            for merge in merges.values():
                merge.finish(self.id, False)
            if call.awaited_keys and not call.awaited_keys.isdisjoint(updated):
                call.awaited_keys = None
            for key in call.graph.fleeting_keys:
                if key not in merges:
                    call.state.notice(key, channels[key], "expired")
            call.senders = []
            for watch in self.order:
                if watch.sent:
                    call.senders += [watch.id] * watch.sent
            self._close(StepEnded(self.id, t, self.merge_start))
            return
        call.state.mutable.clear()  # a half-made merge is no edit in place
        if failed := failed_key(error, merges):
            merges[failed].finish(self.id, refused=True)
        self._close(StepEnded(self.id, t, self.merge_start, describe_error(error, call.recorder.values)))

    def abandon(self) -> None:
        """The call is over, and this step never reached its barrier."""
        for watch in self.watches:
            if not watch.entered and not watch.ended:
                watch.end_without_running()
        self._close(StepEnded(self.id, now(), None))

    def _close(self, ended: StepEnded) -> None:
        self.call.step = None
        self.call.recorder.emit(ended)
        # Cycles would keep the state alive until the next collection.
        self.watches.clear()
        self.order.clear()
        self.merges.clear()
        self.runner = None


def _waiter_causes(loop: Any) -> tuple[str, ...]:
    causes = [mode for mode in ("messages", "custom", "tools") if mode in loop.stream.modes]
    if not causes and "__pregel_stream" in loop.config["configurable"]:
        causes.append("subgraphs")
    return tuple(causes) or ("eager",)
