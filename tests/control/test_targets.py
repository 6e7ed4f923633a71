import json

import pytest

from stepscope.control.targets import TargetError, read_env_file, resolve
from tests.cli.projects import write


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def project(folder, **settings):
    write(folder, {"langgraph.json": json.dumps({"graphs": {"bot": "./bot.py:graph"}, **settings}), "bot.py": ""})


def test_files_modules_and_samples(tmp_path):
    write(tmp_path, {"my dir/flow.py": "", "src/agent/__init__.py": "", "plain.py": ""})
    target = resolve("my dir/flow.py:build").target
    assert (target.file, target.name) == (str(tmp_path / "my dir/flow.py"), "build")
    assert resolve("shop.flows.refund:graph").target.module == "shop.flows.refund"
    assert resolve("plain").target.module == "plain"
    assert resolve("agent").target.file.endswith("agent.py")
    assert resolve("agent:graph").target.module == "agent"


def test_traces(tmp_path):
    write(tmp_path, {"runs/a.jsonl": ""})
    assert [resolve(text).name for text in ("runs", "runs/", "at-12:30.jsonl")] == ["runs", "runs", "at-12:30.jsonl"]


def test_every_way_to_name_a_served_graph(tmp_path):
    project(tmp_path)
    targets = {
        resolve(text).target for text in ("bot", "langgraph.json", "./langgraph.json:bot", ".", f"{tmp_path}:bot")
    }
    assert [(each.label, each.name, each.served) for each in targets] == [("bot", "graph", True)]


def test_a_project_comes_before_a_sample_and_a_broken_one_does_not_hide_it(tmp_path):
    project(tmp_path, graphs={"research": {"path": "bot:graph", "description": "ours"}})
    assert resolve("research").target.module == "bot"
    write(tmp_path, {"langgraph.json": '{\n"graphs": {},\n}'})
    assert resolve("research").target.file.endswith("research.py")
    with pytest.raises(TargetError, match=r"not a valid langgraph\.json: .*trailing comma.*line 3"):
        resolve("unknown")


def test_the_environment_as_a_map_or_a_file(tmp_path):
    project(tmp_path, env={"TEXT": "a", "NUMBER": 1, "FLAG": True, "UNSET": None})
    assert resolve("bot").environment == {"TEXT": "a", "NUMBER": "1", "FLAG": "true"}
    project(tmp_path, env=".env")
    assert resolve("bot").environment == {}
    (tmp_path / ".env").write_bytes("\ufeffexport A='é b' # why\r\n\r\nB=${A}!\r\nBARE\r\n".encode())
    assert resolve("bot").environment == {"A": "é b", "B": "é b!"}


@pytest.mark.parametrize(
    ("settings", "text", "why"),
    [
        ({}, "langgraph.json:other", "no graph `other`. It has: bot"),
        ({"graphs": {"a": "bot:a", "b": "bot:b"}}, "langgraph.json", "It has: a, b"),
        ({"graphs": {"bot": {}}}, "bot", 'no "path"'),
        ({"graphs": {"bot": "./gone.py:graph"}}, "bot", "does not exist"),
        ({"graphs": {"bot": "./bot.ts:graph"}}, "bot", "neither a .py file nor a Python module"),
        ({"graphs": []}, "bot.json", "Cannot read bot.json"),
        ({"graphs": []}, "langgraph.json", r"\$.graphs"),
        ({"env": {"A": "\0"}}, "bot", "cannot be set"),
        ({}, "gone.py", "does not exist"),
        ({}, "no such thing", "The samples are: .*research"),
    ],
)
def test_a_wrong_target_names_its_cause(tmp_path, settings, text, why):
    project(tmp_path, **settings)
    with pytest.raises(TargetError, match=why):
        resolve(text)


def test_another_encoding_is_refused_by_name(tmp_path):
    (tmp_path / ".env").write_text("A=1", encoding="utf-16")
    with pytest.raises(TargetError, match="not UTF-8"):
        read_env_file(tmp_path / ".env")
