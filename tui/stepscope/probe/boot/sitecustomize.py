"""Python imports this at start-up, in every process under `stepscope record`.

It must work in any interpreter, with or without Stepscope, and must not import LangGraph before the program does.
"""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType

_PROBE = "stepscope.probe.recording"
_HERE = os.path.dirname(os.path.abspath(__file__))


def _report(status: str) -> None:
    """Leave word for `stepscope record`, which explains an empty trace."""
    folder = os.environ.get("STEPSCOPE_STATUS")
    if folder:
        name = os.path.join(folder, str(os.getpid()))
        # The folder is gone once the command has ended, and closed to a process that has changed its user.
        with contextlib.suppress(OSError), open(name, "w", encoding="utf-8") as file:
            file.write(status)


def _report_failure(error: Exception) -> None:
    _report("failed " + sys.executable + " could not start recording: " + str(error))


def _import_probe(_module: object) -> None:
    try:
        importlib.import_module(_PROBE)
    except Exception as error:
        _report_failure(error)


def _attach(probe: ModuleType) -> None:
    """A hook of its own, because with `stepscope.record` it may be the probe that first imports LangGraph."""
    try:
        from pathlib import Path

        probe.start_file(Path(_trace), _values)
    except Exception as error:
        _report_failure(error)
    else:
        _report("attached")


def _run_the_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_trace = os.environ.get("STEPSCOPE_TRACE", "")
_values = os.environ.get("STEPSCOPE_VALUES") != "0"

if __name__ == "sitecustomize":
    if _trace and importlib.util.find_spec("stepscope") and importlib.util.find_spec("wrapt"):
        from wrapt import register_post_import_hook

        _report("waiting")
        register_post_import_hook(_attach, _PROBE)
        register_post_import_hook(_import_probe, "langgraph.pregel.main")
    elif _trace:
        _report("failed Stepscope is not installed for " + sys.executable + ". Install it in that environment.")
    _run_the_hidden_sitecustomize()
