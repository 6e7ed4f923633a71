import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner

from stepscope.cli import main
from stepscope.control.batch import read_trace
from stepscope.output import otlp
from tests.output.receiver import attributes
from tests.support import ROOT, tasks_of

FIXTURE = ROOT / "tests/fixtures/format-1.jsonl"
VALUES = (b"Tea, please", b"Let me look", b"3 of tea", b"out of stock", b"sent 0")


def export(*options):
    return CliRunner().invoke(main, ["export", str(FIXTURE), "--to", "otlp", *map(str, options)])


def test_runs_arrive_as_trees_with_their_own_times(receiver, monkeypatch):
    monkeypatch.setattr(otlp, "SPANS_PER_REQUEST", 7)
    result = export()
    assert (result.exit_code, result.stdout) == (0, "")
    assert f"sent {len(receiver.spans)} spans to {receiver.url}" in result.stderr
    runs = read_trace(FIXTURE).runs
    assert Counter(attributes(span)["stepscope.kind"] for span in receiver.spans) == {
        **{"run": 2, "subgraph": 1, "model": 1, "tool": 1, "attempt": 1},
        "step": sum(len(run.steps) for run in runs),
        "task": sum(run.task_count for run in runs),
    }
    assert len({span.trace_id for span in receiver.spans}) == 2
    by_id, by_name = ({getattr(span, key): span for span in receiver.spans} for key in ("span_id", "name"))
    lineage = [by_name["price"]]
    while lineage[-1].parent_span_id:
        lineage.append(by_id[lineage[-1].parent_span_id])
    assert [span.name for span in lineage] == ["price", "step 1", "pricing", "pricing", "step 3", "shop"]

    (task,), span = tasks_of(runs[0], "plan"), by_name["plan"]
    assert span.end_time_unix_nano - span.start_time_unix_nano == (task.body_end - task.start) * 1000
    assert span.start_time_unix_nano / 1e9 == pytest.approx(runs[0].started_at + task.start / 1e6, abs=1e-5)
    assert attributes(span).items() >= {"stepscope.placement": "executor", "thread.name": task.thread.name}.items()
    assert attributes(by_name["stock"])["gen_ai.tool.name"] == "stock"
    assert (by_name["buy"].status.code, attributes(by_name["buy"])["error.type"]) == (2, "ValueError")
    assert receiver.resources[0].items() >= {"service.name": "shop.py", "host.name": "example"}.items()


@pytest.mark.parametrize("options", [(), ("--values",)])
def test_values_leave_only_when_asked_for(receiver, options):
    export(*options)
    sent = b"".join(body for _, _, body in receiver.requests)
    assert sent
    assert [value in sent for value in VALUES] == [bool(options)] * len(VALUES)


def test_the_standard_variables(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "fleet")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "stage=test")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{receiver.url}/elsewhere")
    export()
    ((path, headers, _),) = receiver.requests
    assert (path, headers["x-team"]) == ("/elsewhere", "blue")
    assert receiver.resources[0].items() >= {"service.name": "fleet", "stage": "test"}.items()
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    assert "sent 0 spans" in export().stderr
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    assert "sends http/protobuf" in export().stderr
    assert len(receiver.requests) == 1


def test_a_receiver_that_refuses(receiver):
    receiver.status = 401
    result = export()
    assert result.exit_code == 2
    assert f"Cannot send to {receiver.url}" in result.stderr
    assert "401" in result.stderr


def test_a_file_instead_of_a_receiver(receiver, tmp_path):
    assert export("-o", tmp_path / "spans.json").exit_code == 0
    (resource,) = json.loads((tmp_path / "spans.json").read_text())["resourceSpans"]
    spans = resource["scopeSpans"][0]["spans"]
    assert (len(bytes.fromhex(spans[0]["traceId"])), spans[1]["parentSpanId"]) == (16, spans[0]["spanId"])
    assert receiver.requests == []


def test_without_the_extra(receiver):
    script = "import sys; sys.modules['opentelemetry'] = None; from stepscope.cli import main; main()"
    command = [sys.executable, "-c", script, "export", FIXTURE, "--to", "otlp"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "stepscope[otlp]" in done.stderr) == (2, True)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_on_a_terminal(receiver):
    terminal, its_end = os.openpty()
    command = [sys.executable, "-m", "stepscope", "export", FIXTURE, "--to", "otlp"]
    shown = b""
    with subprocess.Popen(command, stderr=its_end, env={**os.environ, "TERM": "xterm"}):
        os.close(its_end)
        while b" spans to " not in shown:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert all(word in shown for word in (b"Reading", b"Sending", b"100%"))
