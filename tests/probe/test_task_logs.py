"""What a task says is filed under it, and still reaches its usual place."""

import logging
import sys
import threading

from langgraph.config import get_stream_writer

from tests.probe.graphs import PATIENCE, chunks_of, line, observed, side_by_side, task_of
from tests.support import recorded


def test_interleaved_output_is_kept_apart(mode, capsys, caplog):
    together = threading.Barrier(2, timeout=PATIENCE)

    def talker(name):
        def node(state):
            print(name, end=" ")
            together.wait()
            print("speaks")
            print(f"{name} complains", file=sys.stderr)
            logging.getLogger("app").warning("%s warns", name)
            get_stream_writer()({"from": name})
            print("unfinished", end="")

        return node

    run = observed(side_by_side(a=talker("a"), b=talker("b")).compile(), {}, mode)
    for name in "ab":
        assert [(line.source, line.value) for line in task_of(run, name).logs] == [
            ("stdout", f"{name} speaks"),
            ("stderr", f"{name} complains"),
            ("logging", f"WARNING app: {name} warns"),
            ("writer", {"from": name}),
            ("stdout", "unfinished"),
        ]
    assert capsys.readouterr().out.count("speaks") == 2
    assert sorted(caplog.messages) == ["a warns", "b warns"]


def test_a_subgraphs_chunk_is_logged_once_under_its_own_task(mode):
    graph = line(inner=line(a=lambda state: get_stream_writer()("hi")).compile()).compile()
    chunks, trace = recorded(lambda: chunks_of(graph, {}, mode, stream_mode="custom", subgraphs=True))
    assert [chunk for _, chunk in chunks] == ["hi"]
    assert [(line.task.node, line.value) for line in trace.runs[0].logs] == [("a", "hi")]
