"""A sync run reached something that has only an async side."""

from stepscope.analysis import cues
from stepscope.analysis.evidence import failed_inside
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, step_name
from stepscope.model import Step, Task

# What LangGraph and LangChain say when a router, a piped function or a tool is the async part.
REFUSALS = (
    "No synchronous function provided",
    "Cannot invoke a coroutine function synchronously",
    "does not support sync invocation",
)


class AsyncNodeInSyncRun(Rule):
    code = "async-node-in-sync-run"
    severity = "error"
    cues = cues.FAILED

    def on_step(self, step: Step) -> None:
        call = step.call
        tasks = [task for task in step.tasks if _was_refused(task)] if call.mode == "sync" else []
        if not tasks:
            return
        nodes = list(dict.fromkeys(task.node for task in tasks))
        if all(task.info.kind == "async" for task in tasks):
            what = "is an `async def`" if len(nodes) == 1 else "are `async def`"
        else:
            what = f"{'has' if len(nodes) == 1 else 'have'} an async-only router, tool or piped function"
        message = f"{names(nodes)} {what}, which `{call.api}()` cannot run. It failed on arrival, in {step_name(step)}."
        if unreached := [name for name, info in call.graph.nodes.items() if info.kind == "async" and name not in nodes]:
            message += f" {names(unreached)} would fail in the same way."
        fix = "Call the graph with `ainvoke()` or `astream()`; its `def` nodes go on working there."
        if call.parent and call.parent.step.call.mode == "async":
            fix = f"Make `{call.parent.node}` an `async def`, and await the subgraph's `ainvoke()` in it."
        self.report(step, tuple(nodes), tasks, message, fix)


def _was_refused(task: Task) -> bool:
    if task.error is None or failed_inside(task):
        return False
    return (task.info.kind == "async" and task.start is None) or any(text in task.error.message for text in REFUSALS)
