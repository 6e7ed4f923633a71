"""Each kind of finding in several shapes, and healthy graphs that look like them."""

import pytest

from stepscope.analysis.findings import codes
from tests.analysis.harness import SHAPES, alarms, findings_in, skip_if_denied_a_core
from tests.analysis.shapes import agents, failures, merges, routing, timings  # noqa: F401 (they fill SHAPES)

TIMED_TRIES = 4  # on a busy machine a run may truly not have had the timing that it was built to have


def each(shapes):
    pairs = [(shape, mode) for shape in shapes for mode in shape.modes]
    ids = [f"{shape.code}-{shape.make.__name__}-{mode}" for shape, mode in pairs]
    return pytest.mark.parametrize(("shape", "mode"), pairs, ids=ids)


def observe(shape, mode, expected):
    for _ in range(TIMED_TRIES if shape.timed else 1):
        results, trace = shape.make().record(mode)
        findings = findings_in(trace)
        if any(finding.code == shape.code for finding in findings) == expected:
            return results, findings
    if shape.code == "gil-bound" and expected:
        skip_if_denied_a_core(trace)
    return results, findings


@each([shape for shape in SHAPES if shape.nodes is not None])
def test_it_is_found(shape, mode):
    results, findings = observe(shape, mode, expected=True)
    found = [finding for finding in findings if finding.code == shape.code]
    assert len(found) == 1, (results, [finding.message for finding in findings])
    assert found[0].nodes[:1] == list(shape.nodes[:1])
    assert set(shape.nodes) <= set(found[0].nodes)
    assert shape.says in f"{found[0].message} {found[0].fix}"
    assert found[0].step is not None
    assert alarms(findings) - {shape.code} == set(shape.also)


@each([shape for shape in SHAPES if shape.nodes is None])
def test_a_look_alike_is_left_alone(shape, mode):
    results, findings = observe(shape, mode, expected=False)
    assert any(isinstance(result, Exception) for result in results) == shape.raises, results
    assert [each.message for each in findings if each.code == shape.code or each.severity != "hint"] == []


@pytest.mark.parametrize(
    "shape", [shape for shape in SHAPES if shape.make.__module__ != timings.__name__], ids=lambda s: s.make.__name__
)
def test_a_trace_without_values_raises_no_false_alarm(shape):
    _, trace = shape.make().record(shape.modes[0], values=False)
    assert alarms(findings_in(trace)) <= (set() if shape.nodes is None else {shape.code, *shape.also})


def test_every_kind_has_a_shape_and_a_look_alike():
    assert {shape.code for shape in SHAPES if shape.nodes is not None} == set(codes())
    assert {shape.code for shape in SHAPES if shape.nodes is None} == set(codes())
