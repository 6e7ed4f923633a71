"""A server with two uvicorn workers on loopback, under `stepscope record`."""

import asyncio
import json
import re
import socket
import subprocess
import sys
from contextlib import AsyncExitStack
from itertools import pairwise
from pathlib import Path

import httpx
import psutil
import pytest

from stepscope.control.batch import read_trace
from stepscope.events.tracefile import TraceError
from tests.probe.graphs import nodes_by_step
from tests.support import wait_until

REQUESTS = 200
APIS = ("astream", "astream_events")
PATIENCE = 90

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uvloop and inherited sockets need Unix")


class Server:
    def __init__(self, loop, folder):
        self.loop, self.trace, self.log = loop, folder / "trace.jsonl", folder / "server.log"
        with socket.create_server(("127.0.0.1", 0), backlog=2 * REQUESTS) as listener, self.log.open("wb") as log:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            uvicorn = [sys.executable, "-m", "uvicorn", "served_app:app", "--fd", str(listener.fileno())]
            uvicorn += ["--workers", "2", "--loop", loop, "--no-access-log", "--timeout-worker-healthcheck", "90"]
            uvicorn += ["--app-dir", Path(__file__).parent]
            self.process = subprocess.Popen(
                [sys.executable, "-m", "stepscope", "record", "-o", self.trace, "--", *uvicorn],
                cwd=folder,
                pass_fds=[listener.fileno()],
                stdout=log,
                stderr=log,
            )

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.log.read_text().count("Application startup complete") == 2

    def stop(self):
        family = psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        finally:
            for survivor in psutil.wait_procs(family, timeout=0)[1]:
                survivor.kill()

    def client(self):
        limits = httpx.Limits(max_connections=None)
        return httpx.AsyncClient(base_url=self.url, timeout=PATIENCE, trust_env=False, limits=limits)

    def ended_runs(self, prefix, count):
        """The runs of the requests with this prefix, by request, once that many have ended."""

        def find():
            try:
                trace = read_trace(self.trace)
            except TraceError:  # nothing has been written yet
                return None
            ended = [run for run in trace.runs if run.status != "cut" and run.root.state["request"].startswith(prefix)]
            return len(ended) >= count and (trace, ended)

        trace, runs = wait_until(find, PATIENCE)
        assert len(runs) == count
        assert [problem for problem in trace.problems if "last line" not in problem] == []
        return {run.root.state["request"]: run for run in runs}


@pytest.fixture(scope="module", params=["uvloop", "asyncio"])
def server(request, tmp_path_factory):
    server = Server(request.param, tmp_path_factory.mktemp(request.param))
    try:
        wait_until(server.is_ready, PATIENCE)
        yield server
    finally:
        server.stop()
    assert read_trace(server.trace).problems == []


async def connect_to_both_workers(server, stack):
    """A client that is kept alive to each worker: the kernel may hand one of them a whole burst of connections."""
    clients = {}
    async with asyncio.timeout(PATIENCE):
        while len(clients) < 2:
            client = await stack.enter_async_context(server.client())
            worker = (await client.get("/worker")).json()
            assert worker["loop"] == server.loop
            if clients.setdefault(worker["pid"], client) is not client:
                await client.aclose()
    return list(clients.values())


async def test_concurrent_requests_are_whole_and_separate_runs(server):
    apis = {f"request-{n}": APIS[n // 2 % 2] for n in range(REQUESTS)}
    async with AsyncExitStack() as stack:
        clients = await connect_to_both_workers(server, stack)
        calls = [clients[n % 2].get(f"/run/{api}/{name}") for n, (name, api) in enumerate(apis.items())]
        responses = await asyncio.gather(*calls)

    runs = server.ended_runs("request", REQUESTS)
    for (name, api), response in zip(apis.items(), responses, strict=True):
        run, logged = runs[name], sorted(map(json.loads, response.text.splitlines()))
        assert (run.status, run.root.api, run.process.info.pid) == ("done", api, int(response.headers["worker"]))
        assert nodes_by_step(run.root) == [["plan"], ["fetch", "lookup"], ["answer"]]
        tasks = [task for step in run.steps[1:] for task in step.tasks]
        assert sorted([task.node, task.input["request"], task.placement, task.thread.name] for task in tasks) == logged
        assert sorted(run.root.output["seen"]) == logged
    assert len({run.process for run in runs.values()}) == 2
    spans = sorted((run.started_at, run.started_at + run.now / 1e6) for run in runs.values())
    assert any(later[0] < earlier[1] for earlier, later in pairwise(spans))


@pytest.mark.parametrize("api", APIS)
async def test_a_client_that_disconnects_cancels_its_run(server, api):
    name = f"hang-{api}-once"
    async with server.client() as client, client.stream("GET", f"/run/{api}/{name}") as response:
        lines = response.aiter_lines()
        assert [json.loads(await anext(lines))[0] for _ in range(2)] == ["plan", "lookup"]

    run = server.ended_runs(name, 1)[name]
    assert run.status == "cancelled"
    assert not run.steps[-1].merged and [task.node for task in run.steps[-1].tasks] == ["fetch", "lookup"]

    # Starlette cancels LangGraph's clean-up too, which can leave the node running. The trace must say what it did.
    (server.log.parent / name).touch()
    logged = wait_until(lambda: re.search(rf"{name} ended (\w+)\.", server.log.read_text()))[1]
    assert wait_until(lambda: server.ended_runs(name, 1)[name].steps[-1].tasks[0].outcome) == logged
