"""Run LangGraph's own test suite plainly and under `stepscope record`, and compare the outcomes.

    uv run python tests/upstream/compare_suite.py [--work FOLDER] [TEST ...]

The suite comes from the source distribution of the installed LangGraph, and runs in an environment of its own. Both
are kept in the work folder, as are the plain outcomes. A test that differs is run again both ways, since some of the
suite is timed. The exit status is 1 if one still differs, or if the recording has a fault.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from stepscope.control.batch import read_trace

HERE = Path(__file__).parent.resolve()
PINNED = ("langgraph", "langgraph-checkpoint", "langgraph-prebuilt", "langchain-core")
NEEDED = (
    *("pytest<9", "pytest-mock", "pytest-repeat", "syrupy", "httpx", "uvloop", "redis", "pycryptodome"),
    *("langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres", "psycopg[binary]"),
)
# These need servers, or only measure speed.
LEFT_OUT = ("*postgres*", "*remote_graph*", "*benchmark*", "*example_app*")
RERUNS = 2


class Suite:
    def __init__(self, work):
        self.work = work
        self.python = work / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
        self.source = work / f"langgraph-{version('langgraph')}"

    def prepare(self):
        if self.source.exists():
            return
        subprocess.run([sys.executable, "-m", "venv", "--clear", self.work / "venv"], check=True)
        pip = [self.python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        pins = [f"{name}=={version(name)}" for name in PINNED]
        subprocess.run([*pip, "install", "--no-compile", "-e", HERE.parent.parent, *pins, *NEEDED], check=True)
        subprocess.run([*pip, "download", "--no-deps", "--no-binary=langgraph", "-d", self.work, pins[0]], check=True)
        with tarfile.open(f"{self.source}.tar.gz") as archive:
            # Without the package's own source, so that the tests run on the installed one, as a user's graph does.
            wanted = [member for member in archive if Path(member.name).parts[1:2] != ("langgraph",)]
            archive.extractall(self.work, wanted, filter="data")

    def run(self, name, tests, recorded):
        """Each test's outcome, and the problems of the recording. pytest's own output goes to NAME.log."""
        outcomes, trace = self.work / f"{name}.outcomes", self.work / f"{name}.trace"
        outcomes.write_text("")
        command = [self.python, "-m", "pytest", "-o", "addopts=", "-p", "note_outcomes", "-q", "--tb=short"]
        command += [
            "--continue-on-collection-errors",
            "-k",
            "not remote_graph",
            *(f"--ignore-glob={each}" for each in LEFT_OUT),
            *tests,
        ]
        if recorded:
            shutil.rmtree(trace, ignore_errors=True)
            command = [self.python, "-m", "stepscope", "record", "-o", trace, "--", *command]
        environment = {key: value for key, value in os.environ.items() if not key.startswith("LANG") or key == "LANG"}
        environment |= {"NO_DOCKER": "true", "OUTCOMES": str(outcomes), "PYTHONPATH": str(HERE)}
        with open(self.work / f"{name}.log", "wb") as log:
            subprocess.run(command, cwd=self.source, env=environment, stdout=log, stderr=subprocess.STDOUT)
        found = dict(map(json.loads, outcomes.read_text(encoding="utf-8").splitlines()))
        if not found:
            sys.exit(f"No test ran. See {log.name}")
        return found, read_trace(trace) if recorded else None

    def baseline(self):
        cache = self.work / "plain.json"
        if not cache.exists():
            cache.write_text(json.dumps(self.run("plain", ["tests"], recorded=False)[0]))
        return json.loads(cache.read_text())


def differing(tests, plain, recorded):
    return sorted(test for test in tests if plain.get(test) != recorded.get(test))


def counts(things):
    return ", ".join(f"{count:,} {name}" for name, count in Counter(things).most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, help="where to keep the suite (default: a temporary folder)")
    parser.add_argument("--plain-only", action="store_true", help="only fetch the suite and keep its plain outcomes")
    parser.add_argument("tests", nargs="*", metavar="TEST", help="files or test ids, as in tests/test_retry.py")
    options = parser.parse_args()
    work = options.work or Path(tempfile.gettempdir()) / f"stepscope-upstream-{version('langgraph')}"
    work.mkdir(mode=0o700, parents=True, exist_ok=True)
    suite = Suite(work.resolve())
    suite.prepare()
    plain = suite.run("some", options.tests, recorded=False)[0] if options.tests else suite.baseline()
    print(f"plain:    {counts(plain.values())}", flush=True)
    if options.plain_only:
        return 0
    recorded, trace = suite.run("recorded", options.tests or ["tests"], recorded=True)
    print(f"recorded: {counts(recorded.values())}")
    print(f"runs:     {counts(run.status for run in trace.runs)}")
    problems = trace.problems if trace.runs else ["No run was recorded."]
    different = differing(plain.keys() | recorded.keys(), plain, recorded)
    for _ in range(RERUNS):
        if different:
            print("running again:", *different, sep="\n  ", flush=True)
            plain, _ = suite.run("plain-again", different, recorded=False)
            recorded, trace = suite.run("recorded-again", different, recorded=True)
            problems += trace.problems
            different = differing(different, plain, recorded)
    for test in different:
        print(f"DIFFERS {test}: {plain.get(test)} plainly, {recorded.get(test)} when recorded")
    for problem in problems:
        print(f"PROBLEM {problem}")
    print(f"{len(different)} tests differ; {len(problems)} problems with the recording. The logs are in {work}")
    return int(bool(different or problems))


if __name__ == "__main__":
    sys.exit(main())
