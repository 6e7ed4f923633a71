"""Tasks that waited for a thread because every thread of the pool was taken."""

from stepscope.analysis import cues
from stepscope.analysis.concurrency import body_span, most_at_once, pooled_tasks
from stepscope.analysis.evidence import setting, who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import count, duration, step_name
from stepscope.model import Step

LEAST_QUEUE = 50_000
LEAST_BODY = 10_000  # on average; quicker tasks wait for the engine to hand them out, not for a thread
SMALLEST_POOL = 5  # Python's: one CPU and four. A subgraph with fewer has a cap of its own, which is not recorded
MOSTLY_COMPUTING = 0.5  # of the step's time; more threads would not help


class PoolQueue(Rule):
    code = "pool-queue"
    severity = "hint"
    cues = cues.SLOW_PARALLEL

    def on_step(self, step: Step) -> None:
        tasks = pooled_tasks(step)
        busy = sum([(task.body_end or 0) - (task.attempt_start or 0) for task in tasks])
        if len(tasks) < 3 or busy < LEAST_BODY * len(tasks):
            return
        first_free = min(body_span(task)[1] for task in tasks)
        queued = [task for task in tasks if (task.queued or 0) >= LEAST_QUEUE and (task.start or 0) >= first_free]
        threads, cap = most_at_once(tasks), setting(self.run, "max_concurrency")
        # In a sync run the cap is the pool's size: short of it, a late task waited for the engine and not for a thread.
        by_choice = cap and (threads >= cap or step.call.mode == "sync")
        if not queued or by_choice or threads < (SMALLEST_POOL if step.call.parent else 2):
            return
        if sum(task.cpu for task in tasks) >= step.duration * MOSTLY_COMPUTING:
            return
        if step.call.mode == "sync":
            fix = f'Widen the pool with `{{"max_concurrency": {len(tasks)}}}` at the top level of the config.'
        else:
            fix = (
                "Make the node an `async def`, or give the loop a larger pool with `loop.set_default_executor(...)`. "
                "In an async run `max_concurrency` does not widen it."
            )
        self.report(
            step,
            frozenset(task.node for task in queued),
            queued,
            f"{who(queued)} queued for up to {duration(max(task.queued or 0 for task in queued))} in "
            f"{step_name(step)}: {count(len(tasks), 'task')} shared {count(threads, 'thread')}.",
            fix,
        )
