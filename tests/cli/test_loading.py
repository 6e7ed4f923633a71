import json
import sys

import pytest

from tests.cli.projects import graph_file, write
from tests.support import cli, report

LAYOUT = {
    "pyproject.toml": "",
    "src/shop/__init__.py": "",
    "src/shop/words.py": "ABSOLUTE = 'absolute'\nRELATIVE = 'relative'",
    "src/loose/namespace.py": "WORD = 'namespace'",
    "src/shop/flows/graph.py": graph_file("""
        from shop.words import ABSOLUTE
        from loose.namespace import WORD
        from ..words import RELATIVE
        graph = build(lambda state: {"value": [ABSOLUTE, RELATIVE, WORD, __name__]})
    """),
}


@pytest.mark.parametrize(("target", "cwd"), [("app/src/shop/flows/graph.py", "."), ("shop.flows.graph:graph", "app")])
def test_a_src_layout(tmp_path, target, cwd):
    write(tmp_path / "app", LAYOUT)
    (run,) = report(target, cwd=tmp_path / cwd)
    assert run["output"] == {"value": ["absolute", "relative", "namespace", "shop.flows.graph"]}
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_script_with_a_sibling_and_all_the_options(tmp_path):
    source = """
        import argparse, dataclasses, os
        from sibling import WORD
        argparse.ArgumentParser().parse_args()
        print("printed on import")

        @dataclasses.dataclass
        class Context:
            user: str

        async def node(state, config, runtime):
            print("printed in a node")
            os.system("echo printed by a child")
            given = [state["value"], config["configurable"]["tone"], runtime.context.user, os.environ["REGION"]]
            return {"value": [WORD, *given]}

        graph = StateGraph(State, context_schema=Context).add_node(node).add_edge(START, "node").compile()
        if __name__ == "__main__":
            raise SystemExit("run as a script")
    """
    files = {"my flows/json.py": graph_file(source), "my flows/sibling.py": "WORD = 'sibling'"}
    write(tmp_path, {**files, "in.json": '\ufeff{"value": "né"}\r\n', "vars": "REGION=north"})
    done = cli(
        *("report", "my flows/json.py", "--json", "--input", "@in.json", "--env-file", "vars", "-o", "run.jsonl"),
        *("--config", '{"configurable": {"tone": "dry"}}', "--context", '{"user": "ada"}'),
        cwd=tmp_path,
    )
    (run,) = json.loads(done.stdout)["runs"]
    assert (done.returncode, run["mode"]) == (0, "async")
    assert run["output"] == {"value": ["sibling", "né", "dry", "ada", "north"]}
    assert sorted(done.stderr.splitlines()) == ["printed by a child", "printed in a node", "printed on import"]
    assert report("run.jsonl", cwd=tmp_path) == [run]


def test_a_langgraph_json_as_the_server_reads_it(tmp_path):
    source = """
        import os
        from pathlib import Path
        from langgraph.types import interrupt
        from shared_words import WORD

        def make(config):
            thread = config["configurable"]["thread_id"]

            def node(state, config, runtime):
                runtime.store.put(("notes",), "first", {"text": interrupt("Say?")})
                said = runtime.store.get(("notes",), "first").value["text"]
                same = thread == config["configurable"]["thread_id"]
                return {"value": [WORD, os.environ["REGION"], Path("prompt.txt").read_text(), said, same]}

            return build(node).compile()
    """
    settings = {
        "graphs": {"bot": {"path": "./bot/main.py:make"}},
        "env": "./.env",
        "dependencies": [".", "../lib", "x"],
    }
    files = {"app/langgraph.json": json.dumps(settings), "app/.env": "REGION=south", "app/prompt.txt": "beside"}
    write(tmp_path, {**files, "app/bot/main.py": graph_file(source), "lib/shared_words.py": "WORD = 'dependency'"})
    runs = report("app/langgraph.json:bot", "--resume", '"hello"', cwd=tmp_path)
    assert [(run["mode"], run["status"]) for run in runs] == [("async", "interrupted"), ("async", "done")]
    assert runs[1]["output"] == {"value": ["dependency", "south", "beside", "hello", True]}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "\nimport not_installed",
            ["No module named 'not_installed'", "flow.py:2", sys.executable, "install Stepscope"],
        ),
        ("\n\ndef broken(:", ["SyntaxError", "flow.py:3"]),
        ("def make_graph():\n    return {}['\\x1b[2J']", ["KeyError", "flow.py:2"]),
        ("import os\nos._exit(3)", ["exited with status 3"]),
    ],
)
def test_a_target_that_does_not_load(tmp_path, source, expected):
    write(tmp_path, {"flow.py": source})
    done = cli("report", "flow.py", "--json", "-o", "run.jsonl", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert [text for text in expected if text not in done.stderr] == []
    assert "executor" not in done.stderr
    assert not (tmp_path / "run.jsonl").exists()


def test_a_graph_that_the_import_runs_is_left_out(tmp_path):
    source = """
        graph = build(lambda state: {"value": state["value"] + 1}).compile()
        graph.invoke({"value": 10})
    """
    write(tmp_path, {"flow.py": graph_file(source)})
    done = cli("report", "flow.py", "--json", "--input", '{"value": 1}', cwd=tmp_path)
    assert [run["output"] for run in json.loads(done.stdout)["runs"]] == [{"value": 2}]
    assert "__main__" in done.stderr


def test_answers_are_passed_as_they_are_and_need_a_checkpointer(tmp_path):
    source = """
        from langgraph.types import interrupt
        graph = build(lambda state: {"value": [interrupt(1), interrupt(2)]})
    """
    write(tmp_path, {"flow.py": graph_file(source)})
    answers = ("--resume", "false", "--resume", '{"size": 2}')
    runs = report("flow.py", "--checkpointer", "memory", *answers, cwd=tmp_path)
    assert [run["status"] for run in runs] == ["interrupted", "interrupted", "done"]
    assert runs[2]["output"] == {"value": [False, {"size": 2}]}
    done = cli("report", "flow.py", *answers, cwd=tmp_path)
    assert done.returncode == 1
    assert "Add --checkpointer memory" in done.stderr
