"""Print figures against their targets."""

import json
import subprocess
import sys

from tests.support import ROOT


def figure(what, value, at_most=None, detail=""):
    verdict = "" if at_most is None else f"{'met' if value <= at_most else 'MISSED'}, at most {at_most:.3g}"
    print(f"  {what:<52}{value:>9.3f}  {verdict:<22}{detail}", flush=True)


def in_own_process(module, *arguments):
    command = [sys.executable, "-m", f"tests.benchmarks.{module}", *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
