"""The problems that users have reported, against `cases/expected.json` and plain LangGraph."""

import json
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.analysis.harness import Scene, alarms, findings_in
from tests.support import MODES, report

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def load(name):
    module = runpy.run_path(str(CASES / f"{name}.py"))
    scene = Scene(module["graph"], module["SAMPLE_INPUT"], module.get("SAMPLE_CONFIG"), resume=module.get("RESUME", ()))
    return scene, module.get("EFFECTS")


def comparable(result):
    if isinstance(result, Exception):
        return type(result).__name__
    # An interrupt's id is new in every run.
    questions = sorted(each["value"] if type(each) is dict else each.value for each in result.get("__interrupt__", ()))
    return {**result, "__interrupt__": questions}


def plain_run(scene, effects, mode):
    return [comparable(result) for result in scene.play(mode)], effects


@pytest.fixture(scope="module")
def plain():
    """Most of the cases sleep, so they can all do that at once."""
    loaded = {(name, mode): load(name) for name in EXPECTED for mode in MODES}
    with ThreadPoolExecutor(8) as pool:
        running = {key: pool.submit(plain_run, *case, key[1]) for key, case in loaded.items()}
    return {key: future.result() for key, future in running.items()}


def wanted(name, mode):
    return [each for each in EXPECTED[name] or () if each.get("mode", mode) == mode]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_gives_its_findings_and_the_plain_result(name, mode, plain):
    scene, effects = load(name)
    results, trace = scene.record(mode)
    assert ([comparable(result) for result in results], effects) == plain[name, mode]
    findings = findings_in(trace)
    for each in wanted(name, mode):
        assert any(found.code == each["code"] and set(each["nodes"]) <= set(found.nodes) for found in findings)
    assert alarms(findings) <= {each["code"] for each in wanted(name, mode)}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["resume_replays_node", "parallel_interrupts"])
def test_report_resumes_as_plain_langgraph_does(name, mode, plain):
    answers = [part for answer in load(name)[0].resume for part in ("--resume", json.dumps(answer))]
    runs = report(CASES / f"{name}.py", "--mode", mode, *answers)
    assert [run["error"]["type"] if run["error"] else comparable(run["output"]) for run in runs] == plain[name, mode][0]
    found = [(finding["code"], finding["nodes"]) for run in runs for finding in run["findings"]]
    assert all((each["code"], each["nodes"]) in found for each in wanted(name, mode))
