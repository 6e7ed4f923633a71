"""Install Stepscope outside the checkout, from a wheel and from git, and use it: `python -m tests.shipping.check`."""

import json
import subprocess
import tempfile
import zipfile
from pathlib import Path

from tests.support import ROOT
from tests.terminal import Terminal

OWN_GRAPH = """
from langgraph.graph import START, MessagesState, StateGraph
from .replies import reply
graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
"""
OWN_PROJECT = {
    "langgraph.json": json.dumps({"graphs": {"helpdesk": "./src/desk/graph.py:graph"}, "dependencies": ["."]}),
    "src/desk/__init__.py": "",
    "src/desk/graph.py": OWN_GRAPH,
    "src/desk/replies.py": "def reply(state): return {'messages': [('ai', 'On it')]}",
    "main.py": "import sys; sys.path.append('src')\nfrom desk.graph import graph\ngraph.invoke({'messages': ['hi']})",
}


def run(*command, cwd=ROOT, statuses=(0,)):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode in statuses, f"{command}: {done.stderr}"
    return done.stdout


def build_wheel(scratch):
    run("git", "clone", "--quiet", ROOT, scratch / "clone")
    run("uv", "build", "--quiet", "--wheel", "--out-dir", scratch, scratch / "clone")
    (wheel,) = scratch.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    tracked = run("git", "ls-files", "tui", "sample_graphs", cwd=scratch / "clone").splitlines()
    expected = {name.removeprefix("tui/").replace("sample_graphs/", "stepscope/samples/") for name in tracked}
    assert packed == expected, packed ^ expected
    return wheel


def use(requirement, folder):
    run("uv", "venv", "--quiet", folder / ".venv")
    run("uv", "pip", "install", "--quiet", "--python", folder / ".venv", requirement)
    python, stepscope = folder / ".venv/bin/python", folder / ".venv/bin/stepscope"
    for name, text in OWN_PROJECT.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    def runs(*arguments):
        report = json.loads(run(stepscope, "report", *arguments, "--json", cwd=folder, statuses=(0, 1)))
        assert report["runs"] and not report["problems"], arguments
        return report["runs"]

    assert run(python, "-m", "stepscope", "--version", cwd=folder).startswith("stepscope")
    for sample in (ROOT / "sample_graphs").glob("[!_]*.py"):
        assert len(runs(sample.stem)[0]["steps"]) > 1
    assert runs("helpdesk", "--input", '{"messages": ["hi"]}')[0]["output"]["messages"][1]["content"] == "On it"
    run(stepscope, "record", "-o", "run.jsonl", "--", python, "main.py", cwd=folder)
    assert runs("run.jsonl")[0]["status"] == "done"
    with Terminal(stepscope, cwd=folder) as terminal:
        terminal.wait_for("helpdesk")
        terminal.send("j\r")
        terminal.wait_for("paused at the start")
        terminal.send(" ")
        terminal.wait_for("✓ done")
        terminal.send("q")
        assert terminal.exit_status() == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for source, requirement in (("wheel", build_wheel(scratch)), ("git", f"git+{(scratch / 'clone').as_uri()}")):
            use(requirement, scratch / source)
            print(f"installed from {source}: the picker, every sample and a project of one's own work")
