"""A `goto`, a router's answer or a `Send` that names no node, which LangGraph only logs."""

from stepscope.analysis import cues
from stepscope.analysis.evidence import nearest
from stepscope.analysis.rule import Rule
from stepscope.analysis.wording import names, step_name
from stepscope.events.topology import START
from stepscope.model import Call, Step, Task


class UnknownGoto(Rule):
    code = "unknown-goto"
    severity = "warning"
    cues = cues.STRAY_TARGET

    def on_step(self, step: Step) -> None:
        nodes = step.call.graph.nodes
        for task in step.tasks:
            for target in (*task.targets, *task.notes.sends):
                if (target not in nodes or target == START) and not self.repeats(step, (task.node, target), [task]):
                    message = f"{_means(task, target)} `{target}` in {step_name(step)}. There is no such node to run"
                    fix = _fix(step.call, target)
                    self.report(step, (task.node, target), [task], f"{message}, so that was ignored.", fix)


def _means(task: Task, target: str) -> str:
    if target in task.notes.gotos:
        return f"`{task.node}` returned a `goto` to"
    return f"`{task.node}` made a `Send` to" if target in task.notes.sends else f"A router of `{task.node}` chose"


def _fix(call: Call, target: str) -> str:
    if call.parent and target != START and target in call.parent.step.call.graph.nodes:
        return f"`{target}` is in the parent graph: return `Command(goto=..., graph=Command.PARENT)`."
    if target.lower() == "end":
        return "Use the constant `END` from `langgraph.graph`."
    if meant := nearest(target, call.graph.nodes):
        return f"Did you mean `{meant}`?"
    return f"Name one of the graph's nodes: {names((name for name in call.graph.nodes if name[:2] != '__'), 8)}."
