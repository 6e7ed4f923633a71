"""Fold events into the model."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, get_args

from stepscope.events import schema as ev
from stepscope.model.parts import Attempt, Fan, Fold, Hold, LogLine, Merge, Save, Span, StateChange, Step, Task, Thread
from stepscope.model.pauses import begin_pause, credit_paused_time, end_pause
from stepscope.model.run import Call, Process, Run

MAX_PROBLEMS = 20


def _extended(items: Any, item: Any) -> Any:
    """Most tasks have no logs, spans or subgraphs, and share one empty tuple until they do."""
    items = items or []
    items.append(item)
    return items


class Trace:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.processes: dict[str, Process] = {}
        self.logs: list[LogLine] = []  # made outside any task
        self.problems: list[str] = []  # with the recording or the file, not with the graph
        self.from_executor: deque[ev.ExecutorEvent] = deque()
        self.revision = 0
        self._orphans = 0
        self._process = self._enter_process("")
        self._parts = self._process.parts
        self._handlers: dict[type, Callable[[Any], None]] = {
            kind: getattr(self, f"_on_{kind.__struct_config__.tag}", self.from_executor.append)
            for kind in get_args(ev.Event)
        }

    def apply(self, events: Iterable[ev.Event]) -> None:
        handlers = self._handlers
        for event in events:
            try:
                handlers[type(event)](event)
            except (LookupError, AttributeError, TypeError):
                self._orphans += 1
                if self._orphans == 1:
                    self.complain("Some events refer to lines that are missing or damaged, and are left out.")
        self.revision += 1

    def complain(self, problem: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)
        elif len(self.problems) == MAX_PROBLEMS:
            self.problems.append("There are more problems than these.")

    def close(self) -> None:
        """No more will come: whatever is still open was cut."""
        for process in self.processes.values():
            process.gone = True
        self.revision += 1

    def _enter_process(self, name: str) -> Process:
        if name not in self.processes:
            self.processes[name] = Process(ev.ProcessStarted(0, "", 0.0, "", "", "", True))
        return self.processes[name]

    def _on_stepscope(self, event: ev.Batch) -> None:
        self._process = process = self._enter_process(event.process)
        self._parts = process.parts
        self._heard(event.t)

    def _heard(self, t: int) -> None:
        """A cut run ends at the last time heard, which must not be before its steps began, even if lines are lost."""
        if t > self._process.last_heard:
            self._process.last_heard = t

    def _on_process(self, event: ev.ProcessStarted) -> None:
        self._process.info = event

    def _on_thread(self, event: ev.ThreadSeen) -> None:
        self._process.threads[event.id] = Thread(event.name)

    def _on_graph(self, event: ev.GraphSeen) -> None:
        self._process.graphs[event.id] = event.info

    def _on_chain(self, event: ev.ChainSeen) -> None:
        self._process.chains[event.id] = event.functions

    def _on_fault(self, event: ev.Fault) -> None:
        self.complain(f"The recording has a fault, which did not reach the graph: {event.message}")

    def _on_call(self, event: ev.CallStarted) -> None:
        graph = self._process.graphs[event.graph]
        self._heard(event.t)
        parent: Task | None = None if event.parent is None else self._parts[event.parent]
        run = parent.step.call.run if parent else Run(len(self.runs) + 1, self._process, event.t, event.config)
        path = (*parent.step.call.path, parent.node) if parent else ()
        self._parts[event.id] = call = Call(
            *(event.id, run, parent, path, graph, event.mode, event.api, event.stream_modes),
            *(event.input, event.checkpointer, run.clock(event.t)),
        )
        call.output_keys = event.output
        run.calls.append(call)
        if parent:
            parent.calls = _extended(parent.calls, call)
            parent.step.nested = True
        else:
            self.runs.append(run)

    def _on_step(self, event: ev.StepStarted) -> None:
        call: Call = self._parts[event.call]
        run = call.run
        start = run.clock(event.t)
        self._heard(event.t)
        step = Step(call, len(call.steps), event.number, start, event.obstacles, event.checkpoint, [], [])
        self._parts[event.id] = step
        self._add_tasks(step, start, event.id + 1, event.tasks)
        call.steps.append(step)
        run.steps.append(step)
        if run.paused:
            step.beside_pause = True

    def _on_tasks(self, event: ev.TasksAdded) -> None:
        step: Step = self._parts[event.step]
        if event.node:
            step.call.called_nodes[event.node.name] = event.node
        self._add_tasks(step, step.call.run.clock(event.t), event.first_id, event.tasks)

    def _add_tasks(self, step: Step, scheduled: int, task_id: int, plans: list[ev.Planned]) -> None:
        call, parts = step.call, self._parts
        for plan in plans:
            node = plan.node
            if plan.origin == "edge":
                task = Task(step, node, scheduled, "edge", call.signalled.pop(node, ()), None)
            else:
                source = parts.get(plan.source or 0)
                task = Task(step, node, scheduled, plan.origin, (source,) if source else (), plan.payload)
                step.fans = fans = step.fans or {}
                task.fan = fans[node] = fan = fans.get(node) or Fan(node, step)
                fan.tasks.append(task)
                task.number = len(fan.tasks)
            for source in task.sources:
                edge = (source.node, node)
                call.crossings[edge] = call.crossings.get(edge, 0) + 1
            call.latest[node] = parts[task_id] = task
            step.tasks.append(task)
            task_id += 1
        call.run.task_count += len(plans)

    def _on_start(self, event: ev.TaskStarted) -> None:
        task: Task = self._parts[event.task]
        step, process = task.step, self._process
        task.attempt_start = t = step.call.run.clock(event.t)
        task.thread, task.placement = process.threads[event.thread], event.placement
        task.chain = process.chains.get(event.chain, ())
        task.tries += 1
        step.started = True
        if event.inline:
            step.fast_path = True
        if task.start is None:
            task.start = t
            if step.call.run.paused:
                task.started_in_pause = event.t
            visits = step.call.visits
            visits[task.node] = visits.get(task.node, 0) + 1
            if fan := task.fan:
                fan.started += 1
                fan.start = t if fan.start is None else fan.start

    def _on_attempt(self, event: ev.AttemptFailed) -> None:
        task: Task = self._parts[event.task]
        t = task.step.call.run.clock(event.t)
        task.failures = _extended(task.failures, Attempt(task.attempt_start or t, t, event.error, task.thread))
        task.step.nested = True

    def _on_end(self, event: ev.TaskEnded) -> None:
        task: Task = self._parts[event.task]
        step = task.step
        call = step.call
        clock = call.run.clock
        task.end = t = clock(event.t)
        task.body_end = t if event.body_end is None else clock(event.body_end)
        task.cpu, task.outcome, task.writes, task.targets = event.cpu, event.outcome, event.writes, event.targets
        step.finished = task.rank = step.finished + 1
        if step.last is None or t >= step.last.until:
            step.last = task
        targets = event.targets
        if notes := event.notes:
            task.notes = notes
            targets = targets + notes.joins
            step.failed |= notes.error is not None
            step.fast_path |= notes.inline
        for target in targets:
            waiting = call.signalled.setdefault(target, [])
            if not waiting or waiting[-1] is not task:
                waiting.append(task)
        if fan := task.fan:
            fan.ended += 1
            fan.failed += event.outcome == "error"
            fan.end = t
        if call.run.paused:
            credit_paused_time(task, event.t)

    def _on_outlived(self, event: ev.BodyOutlived) -> None:
        task: Task = self._parts[event.task]
        task.outlived_until = task.step.call.run.clock(event.t)

    def _on_held(self, event: ev.LoopHeld) -> None:
        task: Task = self._parts[event.task]
        clock = task.step.call.run.clock
        task.holds = _extended(task.holds, Hold(clock(event.start), clock(event.end), event.cpu, event.where))

    def _on_merge(self, event: ev.Merged) -> None:
        parts = self._parts
        step: Step = parts[event.step]
        versions = step.call.history(event.key).versions
        moment = 2 * step.index + 1
        folds = []
        for each in event.writes:
            task = parts[each.task]
            fold = Fold(task, task.writes[each.index], each.via, each.change, each.size, moment, len(versions) + 1)
            versions.append(fold)
            folds.append(fold)
        if step.merges and step.merges[-1].key == event.key:
            step.merges[-1].folds += folds
        elif folds:
            step.merges.append(Merge(step, event.key, folds))

    def _on_barrier(self, event: ev.StepEnded) -> None:
        step: Step = self._parts[event.step]
        run = step.call.run
        step.end = run.clock(event.t)
        step.merge_start = None if event.merge_start is None else run.clock(event.merge_start)
        if event.error:
            step.error, step.failed = event.error, True
        run.closed.append(step)

    def _on_state(self, event: ev.StateChanged) -> None:
        call: Call = self._parts[event.call]
        step = call.steps[-1] if call.steps and call.steps[-1].end is None else None
        moment = 2 * step.index + (event.cause == "expired") if step else 2 * len(call.steps) - (not call.steps)
        if step and step.pause:
            moment -= 1  # found before any of the step's tasks ran, so they were given it
        versions, clock = call.history(event.key).versions, call.run.clock
        change = StateChange(
            call,
            step,
            event.key,
            event.cause,
            event.change,
            clock(event.since),
            clock(event.t),
            moment,
            len(versions) + 1,
        )
        versions.append(change)
        call.changes.append(change)
        if step:
            step.changes = _extended(step.changes, change)

    def _on_checkpoint(self, event: ev.CheckpointSaved) -> None:
        call: Call = self._parts[event.call]
        call.saves.append(Save(call.run.clock(event.start), call.run.clock(event.end), event.error))

    def _on_return(self, event: ev.CallEnded) -> None:
        call: Call = self._parts[event.call]
        call.end = max(call.run.clock(event.t), call.steps[-1].end or 0 if call.steps else 0)
        call.outcome, call.error, call.questions = event.outcome, event.error, event.questions
        call.waiting, call.checkpoint, call.raised = event.waiting, event.checkpoint, event.raised
        call.streamed, call.updated = event.streamed, event.updated
        call.run.closed.append(call)

    def _on_span(self, event: ev.SpanStarted) -> None:
        task: Task = self._parts[event.task]
        thread, start = self._process.threads[event.thread], task.step.call.run.clock(event.t)
        base = self._parts.get(event.base or 0)
        self._parts[event.id] = span = Span(task, event.kind, event.name, thread, start, event.arguments, base)
        task.spans = _extended(task.spans, span)
        task.step.nested = True

    def _on_text(self, event: ev.SpanText) -> None:
        span: Span = self._parts[event.span]
        span.text.append(event.text)
        if span.first_token is None:
            span.first_token = span.task.step.call.run.clock(event.t)

    def _on_result(self, event: ev.SpanEnded) -> None:
        span: Span = self._parts[event.span]
        span.end, span.result, span.error = span.task.step.call.run.clock(event.t), event.result, event.error
        span.input_tokens, span.output_tokens = event.input_tokens, event.output_tokens

    def _on_log(self, event: ev.Logged) -> None:
        if event.task is None:
            self.logs.append(LogLine(None, event.t, event.source, event.value))
            return
        task: Task = self._parts[event.task]
        run = task.step.call.run
        line = LogLine(task, run.clock(event.t), event.source, event.value)
        task.logs = _extended(task.logs, line)
        run.logs.append(line)

    def _on_pause(self, event: ev.Paused) -> None:
        begin_pause(self._parts[event.step], event.t, event.reason)

    def _on_resume(self, event: ev.Resumed) -> None:
        end_pause(self._parts[event.step], event.t)
