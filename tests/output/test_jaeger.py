"""Exported spans, stored in a real Jaeger and queried back.

Jaeger takes OTLP only from 1.35 on, and conda-forge has 1.31. So the spans go to the test's own OTLP receiver, which
hands them, field for field, to Jaeger's Zipkin port.
"""

import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.output.receiver import attributes
from tests.output.test_otlp import export
from tests.support import wait_until

JAEGER = shutil.which("jaeger-all-in-one")
PORTS = (
    *("query.http-server.host-port", "collector.zipkin.host-port", "query.grpc-server.host-port"),
    *("admin.http.host-port", "collector.grpc-server.host-port", "collector.http-server.host-port"),
    *("http-server.host-port", "processor.jaeger-binary.server-host-port"),
    *("processor.jaeger-compact.server-host-port", "processor.zipkin-compact.server-host-port"),
)


@pytest.fixture
def jaeger():
    """The addresses to query and to send to."""
    if not JAEGER:
        pytest.skip("jaeger-all-in-one is not on PATH")
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in PORTS]
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
    flags = [f"--{name}={address}" for name, address in zip(PORTS, addresses, strict=True)]
    environment = {"JAEGER_DISABLED": "true", "COLLECTOR_OTLP_ENABLED": "false"}
    with subprocess.Popen([JAEGER, *flags], env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: get(addresses[0], "services") is not None)
            yield addresses[:2]
        finally:
            process.kill()


def get(address, path):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{address}/api/{path}", trust_env=False).json()["data"] or []


def as_zipkin(span, service):
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        **({"parentId": span.parent_span_id.hex()} if span.parent_span_id else {}),
        "name": span.name,
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": max((span.end_time_unix_nano - span.start_time_unix_nano) // 1000, 1),
        "localEndpoint": {"serviceName": service},
        "tags": {key: str(value) for key, value in attributes(span).items()},
    }


def test_the_spans_come_back_as_whole_traces(jaeger, receiver):
    query, collector = jaeger
    assert export().exit_code == 0
    sent = [as_zipkin(span, receiver.resources[0]["service.name"]) for span in receiver.spans]
    httpx.post(f"http://{collector}/api/v2/spans", json=sent, trust_env=False).raise_for_status()

    def stored():
        spans = [span for trace in get(query, "traces?service=shop.py&start=1") for span in trace["spans"]]
        return spans if len(spans) == len(sent) else None

    spans = wait_until(stored)
    assert sorted((span["operationName"], span["startTime"]) for span in spans) == sorted(
        (span["name"], span["timestamp"]) for span in sent
    )
    assert [span["operationName"] for span in spans if not span["references"]] == ["shop", "shop"]
    assert [span["warnings"] for span in spans if span["warnings"]] == []
    assert len(get(query, "traces?service=shop.py&start=1&tag=error.type:ValueError")) == 1
