"""Added CPU of one tracer, all threads counted. Run as a module, in a process of its own; prints JSON."""

import gc
import json
import statistics
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.workloads import WORKLOADS


@contextmanager
def stepscope():
    from stepscope import record

    with tempfile.TemporaryDirectory() as folder, record(Path(folder) / "run.jsonl"):
        yield None


@contextmanager
def collector():
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

    yield [RunCollectorCallbackHandler()]


@contextmanager
def viztracer():
    from viztracer import VizTracer

    tracer = VizTracer(verbose=0, register_global=False)
    tracer.enable_thread_tracing()
    tracer.start()
    yield None
    tracer.stop()
    threading.setprofile(None)  # or it goes on tracing the pool's threads in the bare runs


@contextmanager
def openinference():
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(SpanExporter()))
    LangChainInstrumentor().instrument(tracer_provider=provider)
    yield None
    LangChainInstrumentor().uninstrument()


TRACERS = {each.__name__: each for each in (stepscope, collector, viztracer, openinference)}


def _cpu(workload, mode, callbacks=None):
    """A run's events are all written before it returns, so the file's cost is inside this."""
    gc.collect()
    start = time.process_time()
    workload.run(mode, callbacks)
    return (time.process_time() - start) * 1e6 / workload.tasks


def measure(tracer, workload, mode, rounds):
    """Bare and traced runs alternate, so that a machine's slow spells fall on both."""
    pairs = []
    for _ in range(rounds + 1):
        bare = _cpu(workload, mode)
        with TRACERS[tracer]() as callbacks:
            pairs.append((bare, _cpu(workload, mode, callbacks)))
    del pairs[0]
    return {
        "bare": statistics.median(bare for bare, _ in pairs),
        "added": statistics.median(traced - bare for bare, traced in pairs),
    }


if __name__ == "__main__":
    tracer, rounds, *cases = sys.argv[1:]
    results = {}
    for case in cases:
        name, mode, *size = case.split(":")
        results[case] = measure(tracer, WORKLOADS[name](*map(int, size), mode=mode), mode, int(rounds))
    print(json.dumps(results))
