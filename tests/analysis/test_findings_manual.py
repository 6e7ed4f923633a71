"""Run the examples in docs/findings.md, broken and cured."""

import re

import pytest

from stepscope.analysis.findings import codes
from tests.analysis.harness import alarms, findings_in, skip_if_denied_a_core
from tests.support import ROOT, recorded

MANUAL = (ROOT / "docs/findings.md").read_text("utf-8")
PREAMBLE = re.search(r"```python\n(.*?)```", MANUAL, re.S)[1]
EXAMPLES = dict(re.findall(r"^### (\S+)\n.*?```diff\n(.*?)```", MANUAL, re.S | re.M))
TRIES = 4  # on a busy machine a run may truly not have had the timing that it was written to have


def run_example(code, left_out):
    source = "\n".join(line[1:] for line in EXAMPLES[code].splitlines() if not line.startswith(left_out))
    names = {}

    def execute():
        try:
            exec(PREAMBLE + source, names)
        except Exception as error:
            return error

    error, trace = recorded(execute)
    return error, trace, names


def run_until(code, left_out, found):
    for _ in range(TRIES):
        error, trace, _ = run_example(code, left_out)
        findings = findings_in(trace)
        if any(finding.code == code for finding in findings) == found:
            return error, findings
    if code == "gil-bound" and found:
        skip_if_denied_a_core(trace)
    pytest.fail(f"{error!r}, {[finding.message for finding in findings]}")


@pytest.mark.parametrize("code", codes())
def test_the_example_gives_its_finding(code):
    error, findings = run_until(code, "+", found=True)
    assert (error is not None) == (codes()[code] == "error"), error
    assert alarms(findings) <= {code}


@pytest.mark.parametrize("code", [code for code in codes() if code != "replayed-node"])
def test_the_fix_cures_it(code):
    error, findings = run_until(code, "-", found=False)
    assert (error, alarms(findings)) == (None, set())


def test_the_fix_for_a_replay_takes_the_deposit_once():
    assert [run_example("replayed-node", left_out)[2]["deposits"] for left_out in "+-"] == [[20, 20], [20]]
