"""Import a target's module as its own project would."""

import ast
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from stepscope.events.commands import Target
from stepscope.probe.frames import is_plumbing


def import_target(target: Target) -> ModuleType:
    # Bytecode is matched to its source by size and whole seconds, so a quick edit could be missed on reload.
    sys.dont_write_bytecode = True
    if target.folder:
        os.chdir(target.folder)
    sys.path[:0] = target.search_path
    importlib.invalidate_caches()
    return _import_file(Path(target.file)) if target.file else importlib.import_module(target.module or "")


def own_files() -> list[str]:
    """The loaded source files that belong to the user's project."""
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is ModuleType)
    ours = str(Path(__file__).parent.parent)
    return sorted(
        file
        for file in files
        if file and file.endswith(".py") and not (is_plumbing(file) or "-packages" in file or file.startswith(ours))
    )


def _import_file(file: Path) -> ModuleType:
    root = _import_root(file)
    if root == file.parent:
        sys.path.insert(0, str(root))
        return _execute(file)
    sys.path.insert(0, str(root))
    sys.path.append(str(file.parent))
    parts = file.relative_to(root).with_suffix("").parts
    return importlib.import_module(".".join(parts).removesuffix(".__init__"))


def _import_root(file: Path) -> Path:
    """The folder above the file's outermost package."""
    tree = ast.parse(file.read_bytes(), str(file))
    levels = max((node.level for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)), default=0)
    root = file.parents[min(levels, len(file.parents) - 1)]
    while (root / "__init__.py").exists() and "." not in root.name + file.stem:
        root = root.parent
    return root


def _execute(file: Path) -> ModuleType:
    name = f"{file.stem}_graph" if file.stem in sys.modules else file.stem
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
