"""A broken sample shows the finding that it is about, and every other graph among the samples is clean."""

import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.pregel import Pregel

from tests.analysis.harness import Scene, alarms, findings_in
from tests.support import MODES, ROOT

SAMPLES = ROOT / "sample_graphs"
BROKEN = {
    ("blocking", "graph"): {"async": "loop-blocked"},
    ("conflict", "graph"): dict.fromkeys(MODES, "write-conflict"),
    ("failure", "graph"): dict.fromkeys(MODES, "siblings-lost"),
    ("joins", "graph"): dict.fromkeys(MODES, "join-twice"),
    ("waves", "graph"): dict.fromkeys(MODES, "pool-queue"),
    ("approval", "graph"): dict.fromkeys(MODES, "replayed-node"),
}


def scenes_of(sample):
    module = runpy.run_path(str(SAMPLES / f"{sample}.py"))
    return {
        name: Scene(
            graph, module["SAMPLE_INPUT"], module.get("SAMPLE_CONFIG"), resume=["yes"] * bool(graph.checkpointer)
        )
        for name, graph in module.items()
        if isinstance(graph, Pregel)
    }


@pytest.mark.parametrize("sample", sorted(path.stem for path in SAMPLES.glob("[!_]*.py")))
def test_each_graph_of_a_sample_gives_only_what_it_should(sample):
    scenes = {(name, mode): scene for mode in MODES for name, scene in scenes_of(sample).items()}
    assert ("graph", "sync") in scenes
    with ThreadPoolExecutor(len(scenes)) as pool:  # the samples mostly sleep
        recordings = {key: pool.submit(scene.record, key[1]) for key, scene in scenes.items()}
    for (name, mode), recording in recordings.items():
        _, trace = recording.result()
        findings = findings_in(trace)
        expected = {BROKEN.get((sample, name), {}).get(mode)} - {None}
        if mode == "sync" and any(info.kind == "async" for info in trace.runs[0].root.graph.nodes.values()):
            # A `def` that had finished beside the async node is truly lost with it.
            assert alarms(findings) - {"siblings-lost"} == {"async-node-in-sync-run"}, name
        else:
            assert alarms(findings) <= expected <= {finding.code for finding in findings}, (name, mode)
