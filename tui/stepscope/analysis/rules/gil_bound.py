"""Tasks on threads that computed, and so took turns with the GIL."""

from stepscope.analysis import cues
from stepscope.analysis.concurrency import body_span, most_at_once, pooled_tasks
from stepscope.analysis.evidence import who
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import duration, step_name
from stepscope.model import Step

LEAST_TASK_CPU = 5_000
LEAST_CPU = 50_000
# CPU time against elapsed time. Below, they mostly waited; above, they released the GIL and used several cores.
ONE_CORE = (0.5, 1.25)
LARGEST_SHARE = 0.8  # of the CPU time in one task; beyond it the others had little to compete for


class GilBound(Rule):
    code = "gil-bound"
    severity = "hint"
    cues = cues.SLOW_PARALLEL

    def on_step(self, step: Step) -> None:
        tasks = sorted([task for task in pooled_tasks(step) if task.cpu >= LEAST_TASK_CPU], key=lambda task: -task.cpu)
        cpu = sum(task.cpu for task in tasks)
        if cpu < LEAST_CPU or tasks[0].cpu > cpu * LARGEST_SHARE or most_at_once(tasks) < 2:
            return
        spans = [body_span(task) for task in tasks]
        elapsed = max(end for _, end in spans) - min(start for start, _ in spans)
        if ONE_CORE[0] * elapsed <= cpu <= ONE_CORE[1] * elapsed:
            self.report(
                step,
                frozenset(task.node for task in tasks),
                tasks,
                f"{who(tasks)} computed for {duration(cpu)} in all in {step_name(step)}, and took {duration(elapsed)} "
                "side by side. Threads take turns with the GIL, so none of that computing overlapped.",
                "Move the computing to a process pool, or to a library that releases the GIL. `async` will not help.",
            )
