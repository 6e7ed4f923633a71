import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from stepscope.cli import main
from tests.support import ROOT, cli

TRACE = str(ROOT / "tests/fixtures/format-1.jsonl")


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["report", "line", "--input", "{topic: 1}"], "Give JSON"),
        (["report", "line", "--input", "@missing.json"], "Cannot read missing.json"),
        (["report", "line", "--config", "[]"], "Expected `object`"),
        (["report", "line", "--resume", "yes"], '"yes"'),
        (["report", "line", "--stream-mode", "updates,tokens"], "'tokens' is not one of"),
        (["report", "line", "--checkpointer", "postgres"], "not memory, own or sqlite:PATH"),
        (["report", "line", "--env-file", "missing"], "Cannot read missing"),
        (["report", "line", "--ignore", "everything"], "'everything' is not one of"),
        (["report", "line", "-o", "kept.jsonl"], "exists already"),
        (["report", "line", "-o", "kept.jsonl/inside.jsonl"], "is not a folder"),
        (["report", "missing.jsonl"], "does not exist"),
        (["report", TRACE, "--mode", "sync"], "is read and not run"),
        (["record", "-o", "kept.jsonl", "--", "python"], "exists already"),
        (["record", "-o", "new.jsonl", "--", "./no-such-program"], "Cannot run ./no-such-program"),
        (["export", TRACE, "--to", "perfetto", "-o", "kept.jsonl"], "exists already"),
        (["export", "kept.jsonl", "--to", "perfetto"], "line 1"),
        (["compare", TRACE], "Name a second one"),
        (["compare", "line", "--mode", "sync"], "leave out --mode"),
        (["line"], "needs a terminal"),
    ],
)
def test_a_wrong_call_exits_with_2_and_changes_nothing(arguments, why, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.jsonl").write_text("precious")
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert why in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.jsonl": "precious"}


def test_fail_on_sets_the_exit_status(tmp_path):
    trace = tmp_path / "run.jsonl"
    done = cli("report", "joins", "--json", "-o", trace)
    codes = [finding["code"] for finding in json.loads(done.stdout)["runs"][0]["findings"]]
    assert (done.returncode, "join-twice" in codes) == (0, True)
    ignored = [word for code in codes for word in ("--ignore", code)]
    options = (["error"], ["warning"], ["hint"], ["hint", *ignored])
    statuses = [CliRunner().invoke(main, ["report", str(trace), "--fail-on", *each]).exit_code for each in options]
    assert statuses == [0, 1, 1, 0]


def test_a_graph_that_raises_exits_with_1():
    done = cli("report", "conflict", "--json")
    assert (done.returncode, json.loads(done.stdout)["runs"][0]["error"]["type"]) == (1, "InvalidUpdateError")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_for_the_result():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "stepscope", "report", TRACE]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert "stepscope: [Errno 28] No space left" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, stepscope.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langgraph", "textual", "rich", "opentelemetry", "pydantic"} & set(loaded)
    assert "stepscope.cli" in loaded
