"""Every sample is an ordinary LangGraph file that the picker can describe."""

import ast
import sys

import pytest

from tests.support import ROOT

SAMPLES = sorted((ROOT / "sample_graphs").glob("[!_]*.py"))
each_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)


@each_sample
def test_its_docstring_has_a_title_and_says_what_to_look_for_and_try(path):
    title, *_, look, attempt = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))).split("\n\n")
    assert len(title) <= 60
    assert look.startswith("Look for: ") and attempt.startswith("Try: ")


@each_sample
def test_it_imports_only_langgraph_and_the_standard_library(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in modules} <= {"langgraph", "langchain_core", *sys.stdlib_module_names}
