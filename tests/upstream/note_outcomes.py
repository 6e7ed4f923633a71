"""A pytest plugin that appends each test's outcome to the file named by $OUTCOMES."""

import json
import os


def note(report):
    with open(os.environ["OUTCOMES"], "a", encoding="utf-8") as file:
        print(json.dumps([report.nodeid, report.outcome]), file=file)


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        note(report)


def pytest_collectreport(report):
    if report.failed:
        note(report)
