import json
from pathlib import Path

import pytest

from stepscope.control.catalog import entries
from stepscope.control.targets import resolve

SOURCE = '''"""Triage tickets"""
import re
from pathlib import Path
from langgraph.graph import StateGraph
from langgraph.func import entrypoint
Path("imported").touch()
pattern = re.compile("x")
def build():
    return StateGraph(dict).compile()
built = build()
direct: object = StateGraph(dict).compile().with_config(tags=[])
@entrypoint()
def flow(x): ...
'''


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("stepscope.control.memory.user_state_path", lambda name: tmp_path / name)
    monkeypatch.setattr("stepscope.control.catalog.SEARCH_SECONDS", 60)
    monkeypatch.chdir(tmp_path)
    for folder in ("src/app", ".venv/lib", "tests"):
        Path(folder).mkdir(parents=True)
        Path(folder, "triage.py").write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    Path("broken.py").write_text("import langgraph\ndef (")


def of_kind(kind):
    return [entry.target for entry in entries() if entry.kind == kind]


def test_a_projects_graphs_are_found_without_importing_them():
    assert of_kind("project") == [f"{Path('src/app/triage.py')}:{name}" for name in ("built", "direct", "flow")]
    assert not Path("imported").exists()


def test_a_langgraph_json_is_taken_at_its_word():
    Path("langgraph.json").write_text(json.dumps({"graphs": {"triage": {"path": "./src/app/triage.py:built"}}}))
    assert of_kind("project") == ["triage"]


def test_the_default_sample_comes_first_and_every_sample_resolves():
    samples = of_kind("sample")
    assert samples[0] == "research" and "blocking:cured" in samples
    assert all(Path(resolve(target).target.file).is_file() for target in samples)
