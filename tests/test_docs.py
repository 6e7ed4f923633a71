"""The README's commands run, and the pages agree with the product."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stepscope.analysis.findings import codes
from stepscope.ui.actions import ACTIONS
from tests.support import ROOT
from tests.terminal import STEPSCOPE, Terminal

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS_WITHOUT_THE_APP = ("report", "compare", "record")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_readmes_commands_run(tmp_path):
    shutil.copy(ROOT / "sample_graphs" / "agent.py", tmp_path)
    (tmp_path / "app.py").write_text("import agent\nagent.graph.invoke(agent.SAMPLE_INPUT)\n")
    lines = re.findall(r"^(?:pip install uv && uv run )?stepscope\b(.*)$", README, re.MULTILINE)
    assert len(lines) == 6
    for line in lines:
        arguments = [sys.executable if word == "python" else word for word in shlex.split(line, comments=True)]
        if arguments and arguments[0] in COMMANDS_WITHOUT_THE_APP:
            done = subprocess.run([*STEPSCOPE, *arguments], cwd=tmp_path, capture_output=True)
            assert done.returncode == 0 and b"\x1b" not in done.stdout, done.stderr
            continue
        with Terminal(*STEPSCOPE, *arguments, cwd=tmp_path) as terminal:
            terminal.wait_for("sample" if not arguments else "✓ done" if ".jsonl" in line else "paused at the start")
            terminal.send("q")
            assert terminal.exit_status() == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page_and_counts_the_findings():
    assert {Path(link).name for link in re.findall(r"\((docs/[\w-]+\.md)", README)} == {page.name for page in PAGES[1:]}
    assert f"{len(codes())} kinds" in README


def test_every_key_is_documented():
    page = (ROOT / "docs" / "keys.md").read_text(encoding="utf-8")
    assert [each.name for each in ACTIONS.values() if each.keys and f"| `{each.key}` | {each.help} |" not in page] == []
