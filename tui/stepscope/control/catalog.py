"""What the picker offers. Source is read and never imported."""

import ast
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stepscope.control.memory import recent_traces
from stepscope.control.targets import DEFAULT_SAMPLE, PROJECT_FILE, TargetError, read_project, samples_folder

SEARCH_SECONDS = 0.1  # the picker must open at once, even in a home folder
_SKIPPED = {"node_modules", "site-packages", "__pycache__", "build", "dist", "test", "tests"}
_MENTIONS_A_GRAPH = re.compile(rb"^(?:from|import) (?:langgraph|langchain|deepagents)", re.MULTILINE)
_BUILDERS = {"compile", "create_agent", "create_react_agent", "create_deep_agent", "entrypoint"}


@dataclass(frozen=True)
class Entry:
    kind: Literal["project", "sample", "trace"]
    target: str
    title: str
    description: str


def entries() -> list[Entry]:
    traces = [Entry("trace", str(path), "", f"A recorded trace.\n\n{path}") for path in recent_traces()]
    return [*_project(), *_samples(), *traces]


def docstring_of(file: Path) -> str:
    with suppress(OSError, SyntaxError, ValueError):
        return ast.get_docstring(ast.parse(file.read_bytes())) or ""
    return ""


def _samples() -> Iterator[Entry]:
    for file in sorted(samples_folder().glob("[!_]*.py"), key=lambda file: (file.stem != DEFAULT_SAMPLE, file.stem)):
        tree = ast.parse(file.read_bytes())
        description = ast.get_docstring(tree) or ""
        yield Entry("sample", file.stem, description.partition("\n")[0], description)
        for name in _graph_names(tree):
            if name != "graph":
                yield Entry("sample", f"{file.stem}:{name}", "", description)


def _project() -> Iterator[Entry]:
    if Path(PROJECT_FILE).is_file():
        try:
            for name, place in read_project(Path(PROJECT_FILE)).graphs.items():
                path = place if isinstance(place, str) else str(place.get("path"))
                about = "" if isinstance(place, str) else str(place.get("description", ""))
                yield Entry("project", name, path, f"From {PROJECT_FILE}: {path}\n\n{about}")
        except TargetError as error:
            yield Entry("project", PROJECT_FILE, "cannot be read", str(error))
        return
    for file in _source_files():
        with suppress(OSError, SyntaxError, ValueError):
            source = file.read_bytes()
            if _MENTIONS_A_GRAPH.search(source):
                tree = ast.parse(source)
                description = ast.get_docstring(tree) or ""
                for name in _graph_names(tree):
                    yield Entry("project", f"{file}:{name}", description.partition("\n")[0], description or str(file))


def _source_files() -> Iterator[Path]:
    deadline, folders, samples = time.monotonic() + SEARCH_SECONDS, [Path()], samples_folder().resolve()
    for folder in folders:  # grows as it goes, so the nearest files come first
        with suppress(OSError):
            if folder.resolve() == samples or (folder / "pyvenv.cfg").exists():
                continue
            for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                if time.monotonic() > deadline and folder != Path():
                    return
                if entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED and entry.name[0] != ".":
                    folders.append(folder / entry.name)
                elif entry.name.endswith(".py"):
                    yield folder / entry.name


def _graph_names(tree: ast.Module) -> Iterator[str]:
    calls = [node.value for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    called = {call.func.id for call in calls if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)}
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name in called)
    makers = {function.name for function in functions if _builds(function, _BUILDERS)}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if any(_builds(decorator, {"entrypoint"}) for decorator in node.decorator_list):
                yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Call):
            name = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(name, ast.Name) and name.id[0] != "_" and _builds(node.value, _BUILDERS | makers):
                yield name.id


def _builds(node: ast.AST, builders: set[str]) -> bool:
    calls = (inner.func for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return any(
        getattr(called, "attr", getattr(called, "id", None)) in builders
        and getattr(getattr(called, "value", None), "id", None) != "re"
        for called in calls
    )
