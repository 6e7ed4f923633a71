"""Events folded into runs, calls, steps, tasks and merges. No I/O.

Times are microseconds from the start of the run, with pauses taken out.
"""

from stepscope.model.history import History
from stepscope.model.parts import Attempt, Fan, Fold, Hold, LogLine, Merge, Save, Span, StateChange, Step, Task
from stepscope.model.run import Call, Process, Run
from stepscope.model.trace import Trace

__all__ = [
    "Attempt",
    "Call",
    "Fan",
    "Fold",
    "History",
    "Hold",
    "LogLine",
    "Merge",
    "Process",
    "Run",
    "Save",
    "Span",
    "StateChange",
    "Step",
    "Task",
    "Trace",
]
