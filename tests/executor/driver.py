"""Steer a real executor as the app does."""

import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from stepscope.control.child import Child
from stepscope.control.launch import RunOptions
from stepscope.control.session import Session
from stepscope.control.targets import resolve
from stepscope.events.commands import Advance

GRAPHS = Path(__file__).parent / "graphs"


class Driver(Session):
    def until(self, condition, seconds=40):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert not self.ended, (self.failure, self.trace.problems)
            assert time.monotonic() < deadline, "the condition never held"
            self.pump(0.02, wait=True)
        return result

    def finish(self, invocation=None):
        """Makes the call, or lets the open one run, and returns its run once it has ended."""
        self.call(invocation) if invocation else self.child.send(Advance("run"))
        self.until(lambda: not self.calls_open)
        return self.run

    def send(self, *commands):
        for command in commands:
            self.child.send(Advance(command)) if isinstance(command, str) else self.call(command)

    def until_paused_at(self, *places):
        self.until(lambda: sorted(map(place, self.run.paused)) == list(places))

    def paused_after(self, *commands):
        """Where the run next pauses, as `outer/node`; None if it ends instead."""
        before = set(self.run.paused) if self.run else set()
        self.send(*commands)
        self.until(lambda: not self.calls_open or (self.run and set(self.run.paused) - before))
        return place(self.run.paused[-1]) if self.calls_open else None


def place(step):
    return "/".join([*step.call.path, "+".join(task.node for task in step.tasks)])


def nodes_run(run):
    return [task.node for step in run.steps for task in step.tasks if task.tries and task.node != "__start__"]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def driving(target, **options):
    graph, chosen = resolve(str(target)), RunOptions(**options)
    driver = Driver(Child(chosen.environment_for(graph)), chosen.load(graph))
    try:
        driver.until(lambda: driver.loaded)
        yield driver
    finally:
        driver.child.kill()
        driver.child.wait()
