"""Work out what a TARGET names, without importing any of it."""

import importlib.util
import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from stepscope.events.commands import Target
from stepscope.events.tracefile import is_single_file

T = TypeVar("T")

PROJECT_FILE = "langgraph.json"
DEFAULT_SAMPLE = "research"
_MODULE = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


class TargetError(Exception):
    pass


@dataclass(frozen=True)
class GraphTarget:
    target: Target
    environment: dict[str, str] = field(default_factory=dict)


class _Project(msgspec.Struct):
    graphs: dict[str, str | dict[str, Any]] = {}
    env: str | dict[str, Any] | None = None
    dependencies: list[str] = []


def samples_folder() -> Path:
    spec = importlib.util.find_spec("stepscope.samples")
    return Path(spec.origin).parent if spec and spec.origin else Path()


def resolve(text: str) -> GraphTarget | Path:
    """A graph to run, or the path of a trace."""
    place, name = (text, None) if os.path.exists(text) else _split(text)
    path = Path(place).expanduser()
    if path.suffix == ".json":
        return from_project(path, name)
    if path.suffix == ".py":
        if not path.is_file():
            raise TargetError(f"{place} does not exist.")
        return GraphTarget(Target(text, file=str(path.absolute()), name=name, search_path=_around(path)))
    if is_single_file(Path(text)):
        return Path(text).expanduser()
    broken_project = None
    try:
        served = Path(PROJECT_FILE).is_file() and text in read_project(Path(PROJECT_FILE)).graphs
    except TargetError as error:  # it stands in the way only of what nothing else explains
        served, broken_project = False, error
    if served:
        return from_project(Path(PROJECT_FILE), text)
    sample = samples_folder() / f"{place}.py"
    local = place.isidentifier() and _is_local_module(place)
    if place.isidentifier() and sample.is_file() and not (name and local):
        return GraphTarget(Target(text, file=str(sample), name=name))
    if (path / PROJECT_FILE).is_file():
        return from_project(path / PROJECT_FILE, name)
    if path.exists() and not name and not local:
        return path
    if _MODULE.fullmatch(place) and (name or local or "." in place):
        return GraphTarget(Target(text, module=place, name=name, search_path=_search_path(Path.cwd())))
    if broken_project:
        raise broken_project
    samples = ", ".join(sorted(file.stem for file in samples_folder().glob("[!_]*.py")))
    raise TargetError(
        f"`{text}` is not a file, a trace, a graph in ./{PROJECT_FILE} or a sample. The samples are: {samples}."
    )


def read_project(path: Path) -> _Project:
    try:
        return parse_json(read_text(path), _Project)
    except ValueError as error:
        raise TargetError(f"{path} is not a valid {PROJECT_FILE}: {error}.") from None


def from_project(path: Path, name: str | None) -> GraphTarget:
    project, folder = read_project(path), path.absolute().parent
    names = ", ".join(project.graphs) or "none"
    if name is None and len(project.graphs) != 1:
        raise TargetError(f"Name one of the graphs in {path}, as in {path}:NAME. It has: {names}.")
    name = name or next(iter(project.graphs))
    if name not in project.graphs:
        raise TargetError(f"{path} has no graph `{name}`. It has: {names}.")
    entry = project.graphs[name]
    location = entry.get("path") if isinstance(entry, dict) else entry
    if not isinstance(location, str):
        raise TargetError(f'{path}: the graph `{name}` has no "path".')
    place, attribute = _split(location)
    is_file = place.endswith(".py")
    if is_file and not (folder / place).is_file():
        raise TargetError(f"{path}: the graph `{name}` is in {place}, which does not exist.")
    if not is_file and not _MODULE.fullmatch(place):
        raise TargetError(f"{path}: the graph `{name}` is in {place}, which is neither a .py file nor a Python module.")
    local = [folder / each for each in project.dependencies if each.startswith(".")]
    target = Target(
        name,
        file=str((folder / place).resolve()) if is_file else None,
        module=None if is_file else place,
        name=attribute,
        search_path=tuple(dict.fromkeys(entry for each in (folder, *local) for entry in _search_path(each))),
        folder=str(folder),
        served=True,
    )
    if isinstance(project.env, str):
        # The server starts without a .env that is named but missing, as in a fresh clone.
        env_file = folder / project.env
        return GraphTarget(target, read_env_file(env_file) if env_file.exists() else {})
    variables = {
        key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in (project.env or {}).items()
        if value is not None
    }
    return GraphTarget(target, _settable(variables, path))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TargetError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise TargetError(f"{path} is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from None


def parse_json(text: str, shape: type[T]) -> T:
    """Raises a ValueError that names the line."""
    if not text.strip():
        raise ValueError("it is empty")
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.MsgspecError, RecursionError) as error:
        why, _, offset = str(error).removesuffix(")").partition(" (byte ")
        if not offset.isdigit():
            raise ValueError(str(error)) from None
        line = text.encode().count(b"\n", 0, int(offset)) + 1
        raise ValueError(f"{why} (line {line})") from None


def read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values  # seldom needed, and slow to import

    values = dotenv_values(stream=io.StringIO(read_text(path)))
    return _settable({key: value for key, value in values.items() if value is not None}, path)


def _settable(variables: dict[str, str], source: Path) -> dict[str, str]:
    for key, value in variables.items():
        if not key or "=" in key or "\0" in key + value:
            raise TargetError(f"{source}: {key!r} cannot be set as an environment variable.")
        try:
            os.fsencode(key + value)
        except UnicodeEncodeError as error:
            raise TargetError(f"{source}: {key} is not {error.encoding} text. Set PYTHONUTF8=1.") from None
    return variables


def _split(text: str) -> tuple[str, str | None]:
    place, colon, name = text.rpartition(":")
    is_drive_or_path = (len(place) == 1 and name[:1] in "/\\") or ("/" in name and not place.endswith(".json"))
    return (place, name or None) if colon and not is_drive_or_path else (text, None)


def _is_local_module(name: str) -> bool:
    return any(
        Path(folder, file).is_file() for folder in (".", "src") for file in (f"{name}.py", f"{name}/__init__.py")
    )


def _around(file: Path) -> tuple[str, ...]:
    """The search path for a file: its project's, wherever the command was given, and the working directory's."""
    projects = (
        folder
        for folder in file.resolve().parents
        if (folder / "pyproject.toml").is_file() or (folder / PROJECT_FILE).is_file()
    )
    return tuple(dict.fromkeys([*_search_path(next(projects, Path.cwd())), *_search_path(Path.cwd())]))


def _search_path(folder: Path) -> tuple[str, ...]:
    folder = folder.resolve()
    above = [folder.parent] if (folder / "__init__.py").exists() else []
    return tuple(str(each) for each in (folder, folder / "src", *above) if each.is_dir())
