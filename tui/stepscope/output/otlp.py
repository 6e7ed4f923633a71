"""Runs as OpenTelemetry traces. The SDK reads the standard OTEL_* variables itself."""

import base64
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO

import msgspec
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.trace import NonRecordingSpan, StatusCode, Tracer, set_span_in_context

from stepscope.events.masking import mask_known
from stepscope.events.tracefile import TraceError
from stepscope.model import Process, Run
from stepscope.output.intervals import Interval, intervals_of
from stepscope.output.json_report import as_json

SPANS_PER_REQUEST = 512
SPANS_PER_REQUEST_WITH_VALUES = 32
MAX_VALUE = 32_000  # characters in one attribute; with the above, a request stays within what receivers take

_STANDARD_NAMES = {"input_tokens": "gen_ai.usage.input_tokens", "output_tokens": "gen_ai.usage.output_tokens"}
_OPERATIONS = {"model": ("chat", "gen_ai.request.model"), "tool": ("execute_tool", "gen_ai.tool.name")}
Progress = Callable[[int, int], None]


def endpoint() -> str:
    """For messages: the receiver that the SDK will pick."""
    return mask_known(_setting("ENDPOINT") or "http://localhost:4318", [])


def send(runs: Sequence[Run], values: bool, on_progress: Progress) -> int:
    """Returns the number of spans sent. The SDK's own queue is not used: it drops spans, and hides failures."""
    if (protocol := _setting("PROTOCOL")) not in ("", "http/protobuf"):
        raise TraceError(
            f"The OTEL_* variables ask for {protocol}, and Stepscope sends http/protobuf. "
            "Set OTEL_EXPORTER_OTLP_PROTOCOL to that, and the endpoint to the receiver's HTTP port, usually 4318."
        )
    exporter, complaints, sent = OTLPSpanExporter(), _Complaints(), 0
    logging.getLogger("opentelemetry").addHandler(complaints)
    try:
        for spans in _batches(runs, values, on_progress):
            try:
                accepted = exporter.export(spans) is SpanExportResult.SUCCESS
            except OSError as error:  # older SDKs let a failed connection through
                accepted, complaints.first = False, str(error)
            if not accepted:
                why = mask_known(complaints.first, [])
                raise TraceError(f"Cannot send to {endpoint()}, after {sent:,} spans. {why}".strip())
            sent, complaints.first = sent + len(spans), ""
    finally:
        logging.getLogger("opentelemetry").removeHandler(complaints)
        exporter.shutdown()  # type: ignore[no-untyped-call,unused-ignore]
    return sent


def write(runs: Sequence[Run], values: bool, file: BinaryIO, on_progress: Progress) -> None:
    """OTLP's JSON, one request a line, as a collector reads it from a file."""
    for spans in _batches(runs, values, on_progress):
        request = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
        for resource in request["resourceSpans"]:
            for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
                for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                    span[name] = base64.b64decode(span[name]).hex()  # OTLP departs from protobuf's JSON here
        file.write(as_json(request))


class _Complaints(logging.Handler):
    """The SDK gives the cause of a failure only to its log."""

    first = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.first = self.first or record.getMessage()


def _setting(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")


def _batches(runs: Sequence[Run], values: bool, on_progress: Progress) -> Iterator[list[ReadableSpan]]:
    tracers = {process: _tracer(process) for process in dict.fromkeys(run.process for run in runs)}
    total, done = sum(run.task_count for run in runs), 0
    made = (each for run in runs for each in _spans(run, tracers[run.process], values))
    while batch := list(islice(made, SPANS_PER_REQUEST_WITH_VALUES if values else SPANS_PER_REQUEST)):
        # What the sampler turned down is not a ReadableSpan.
        if spans := [span for _, span in batch if isinstance(span, ReadableSpan)]:
            yield spans
        done += sum(interval.kind == "task" for interval, _ in batch)
        on_progress(done, total)


def _tracer(process: Process) -> Tracer:
    info = process.info
    resource = Resource.create({"host.name": info.host, "process.pid": info.pid})
    if str(resource.attributes.get("service.name")).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": info.program or "langgraph"}))
    return TracerProvider(resource=resource, shutdown_on_exit=False).get_tracer("stepscope")


def _spans(run: Run, tracer: Tracer, values: bool) -> Iterator[tuple[Interval, object]]:
    origin = round(run.process.info.epoch * 1e6) + run.origin
    contexts: dict[Interval | None, Context] = {None: Context()}
    for interval in intervals_of(run, values):
        span = tracer.start_span(
            interval.name,
            contexts[interval.parent],
            attributes=_attributes(interval),
            start_time=(origin + interval.start) * 1000,
        )
        if interval.error:
            span.set_status(StatusCode.ERROR, interval.error.message if values else interval.error.type)
        span.end((origin + max(interval.end, interval.start)) * 1000)
        contexts[interval] = set_span_in_context(NonRecordingSpan(span.get_span_context()), Context())
        yield interval, span


def _attributes(interval: Interval) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "stepscope.kind": interval.kind,
        "thread.name": interval.thread.name if interval.thread else None,
        "error.type": interval.error.type if interval.error else None,
        **{_STANDARD_NAMES.get(name, f"stepscope.{name}"): fact for name, fact in interval.facts.items()},
    }
    if interval.kind in _OPERATIONS:
        attributes["gen_ai.operation.name"], name = _OPERATIONS[interval.kind]
        attributes[name] = interval.name
    for name, value in interval.values.items():
        text = msgspec.json.encode(value).decode()
        cut = f"… [cut: {len(text):,} characters in all]" if len(text) > MAX_VALUE else ""
        attributes[f"stepscope.{name}"] = text[:MAX_VALUE] + cut
    return {name: fact for name, fact in attributes.items() if fact is not None}
