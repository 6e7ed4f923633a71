import json
from itertools import pairwise
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepscope.analysis.findings import findings_of
from stepscope.control.batch import read_trace
from stepscope.events.reader import LineDecoder, TraceReader
from stepscope.events.schema import Batch, Event
from stepscope.events.tracefile import TraceError
from stepscope.model import Trace
from stepscope.output.intervals import intervals_of
from stepscope.output.json_report import as_json, json_report
from stepscope.output.text_report import text_report
from tests.support import ROOT

FIXTURE = ROOT / "tests/fixtures/format-1.jsonl"
WHOLE = FIXTURE.read_bytes()
LINES = WHOLE.splitlines(keepends=True)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
places = st.integers(0, len(WHOLE) - 1)


def decoded(*chunks):
    problems = []
    decoder = LineDecoder("trace", problems.append)
    events = [event for chunk in chunks for event in decoder.feed(chunk)] + decoder.finish()
    return [event for event in events if type(event) is not Batch], problems


def reported(content):
    """The runs of a JSON report, after every other view of them has been made too."""
    trace = Trace()
    decoder = LineDecoder("trace", trace.complain)
    trace.apply(decoder.feed(content) + decoder.finish())
    trace.close()
    findings = {run: findings_of(run, trace.runs) for run in trace.runs}
    assert text_report(findings, True)
    assert all(list(intervals_of(run, True)) for run in trace.runs)
    return json.loads(as_json(json_report(findings, trace.problems, True)))["runs"]


def opened(folder, content):
    (folder / "run.jsonl").write_bytes(content)
    return read_trace(folder / "run.jsonl")


def test_the_fixture_of_format_1_has_every_kind_of_event_and_opens_whole():
    events, problems = decoded(WHOLE)
    assert ({Batch, *map(type, events)}, problems) == (set(get_args(Event)), [])
    trace = read_trace(FIXTURE)
    assert len(trace.problems) == 1  # its one `fault` event
    assert [run.status for run in trace.runs] == ["interrupted", "error"]
    first, second = trace.runs
    assert first.root.output["notes"] == ["plan", "sent 0", "sent 1"]
    assert second.root.error.message == "out of stock"


def test_the_manual_lists_every_kind_of_event_with_its_fields():
    rows = (ROOT / "docs/trace-format.md").read_text(encoding="utf-8").splitlines()
    for kind in get_args(Event):
        start = f"| `{kind.__struct_config__.tag}` | {', '.join(kind.__struct_fields__)}"
        assert any(row.startswith(start) for row in rows), start


@quick
@given(st.lists(places, max_size=8))
def test_chunks_of_any_size_give_the_same_events(cuts):
    edges = [0, *sorted(cuts), len(WHOLE)]
    assert decoded(*(WHOLE[start:stop] for start, stop in pairwise(edges))) == decoded(WHOLE)


@quick
@given(places)
def test_a_trace_cut_anywhere_gives_what_came_before(length):
    events, problems = decoded(WHOLE[:length])
    assert events == decoded(WHOLE)[0][: len(events)]
    assert len(events) >= len(decoded(WHOLE[:length].rpartition(b"\n")[0])[0])
    assert len(problems) <= 1
    assert len(reported(WHOLE[:length])) <= 2


@quick
@given(places, st.binary(min_size=1, max_size=8))
def test_damage_costs_only_its_own_lines(place, noise):
    damaged = WHOLE[:place] + noise + WHOLE[place + 1 :]
    assert len(decoded(damaged)[0]) >= len(decoded(WHOLE)[0]) - 2
    assert len(reported(damaged)) <= 2


def test_any_one_line_may_be_missing():
    assert all(reported(b"".join(LINES[:at] + LINES[at + 1 :])) is not None for at in range(len(LINES)))


@pytest.mark.parametrize(
    "content", [WHOLE.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + WHOLE, WHOLE.replace(b"\n", b"\n\n"), WHOLE.rstrip()]
)
def test_a_trace_that_an_editor_saved(content):
    assert decoded(content) == decoded(WHOLE)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "is empty"),
        (b'{"level": "info"}\n', "line 1: not a Stepscope event"),
        (b"[" * 100_000, "line 1: not a Stepscope event"),
        (WHOLE.replace(b"\n", b"\r"), "line 1: its lines end in CR"),
        (WHOLE.decode().encode("utf-16"), "line 1: not UTF-8"),
        (WHOLE.replace(b'["stepscope",1', b'["stepscope",2'), "line 1: written in trace format 2.*Upgrade"),
    ],
    ids=["empty", "foreign", "deep", "cr", "utf-16", "newer"],
)
def test_an_unreadable_file_names_its_cause(tmp_path, content, why):
    with pytest.raises(TraceError, match=why):
        opened(tmp_path, content)


@pytest.mark.parametrize(
    ("ending", "why"),
    [
        (b"rubbish\n", "not a Stepscope event"),
        (b'["stepscope",1,"other",0]["idle"]\n', "not a Stepscope event"),
        (b'["log",null,12', "cut short"),
        (b'["stepscope",2,"other",0]\n["novelty"]\n', "written in trace format 2"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_is_shown(tmp_path, ending, why):
    trace = opened(tmp_path, WHOLE + ending)
    assert (len(trace.runs), len(trace.problems)) == (2, 2)
    assert any(f"line {len(LINES) + 1}: {why}" in problem for problem in trace.problems)


def test_a_folder_from_several_hosts_is_one_list_of_runs(tmp_path):
    for host in ("north", "south"):
        (tmp_path / host).mkdir()
        (tmp_path / host / "run.jsonl").write_bytes(WHOLE.replace(b"1000-", host.encode()))
    (tmp_path / "north/._run.jsonl").write_bytes(b"\0\5")
    trace = read_trace(tmp_path)
    assert [(run.number, run.status) for run in trace.runs] == list(enumerate(["interrupted"] * 2 + ["error"] * 2, 1))
    assert not any("._run" in problem for problem in trace.problems)


def test_a_growing_file_is_followed(tmp_path):
    path = tmp_path / "run.jsonl"
    path.touch()
    reader, events = TraceReader(path, pytest.fail), []
    for start in range(0, len(WHOLE), 1001):
        with path.open("ab") as file:
            file.write(WHOLE[start : start + 1001])
        events += [event for some in reader.read() for event in some if type(event) is not Batch]
    assert events == decoded(WHOLE)[0]
