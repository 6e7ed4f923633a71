"""Who held the event loop, and at which line."""

import asyncio
import subprocess
import sys
import time

import pytest

from stepscope.probe.context import CURRENT_TASK
from tests.probe.graphs import PATIENCE, line, observed, side_by_side, task_of

LONG = 40_000  # microseconds


def block_until(condition):
    """Stands for a blocking call that lasts long enough to be sampled, however busy the machine is."""
    loop, start = CURRENT_TASK.get().call.loop, time.monotonic()
    while not (condition(loop) and time.monotonic() - start > LONG / 1e6) and time.monotonic() - start < PATIENCE:
        time.sleep(0.2)


BLOCKING_LINE = f"{__file__}:{block_until.__code__.co_firstlineno + 4}"


async def waits(state):
    await asyncio.sleep(0.05)


def test_a_blocking_call_is_pinned_on_its_node_and_its_line():
    async def blocks(state):
        await asyncio.sleep(0)
        block_until(lambda loop: loop.where)

    run = observed(side_by_side(blocks=blocks, waits=waits).compile(), {}, "async")
    hold = max(task_of(run, "blocks").holds, key=lambda hold: hold.end - hold.start)
    assert hold.where == BLOCKING_LINE
    assert hold.end - hold.start >= LONG > hold.cpu
    assert all(other.end <= hold.start or other.start >= hold.end for other in task_of(run, "waits").holds)


async def child():
    block_until(lambda loop: loop.stall and loop.stall.last - loop.stall.first >= LONG)


async def gathers(state):
    await asyncio.gather(child(), asyncio.sleep(0))


async def groups(state):
    async with asyncio.TaskGroup() as group:
        group.create_task(child())


@pytest.mark.parametrize("node", [gathers, groups])
def test_a_child_task_that_blocks_counts_as_its_node(node):
    task = task_of(observed(line(a=node).compile(), {}, "async"), "a")
    [hold] = [hold for hold in task.holds if hold.where == BLOCKING_LINE]
    assert hold.end - hold.start >= LONG and hold.cpu is None


def test_a_child_task_that_keeps_yielding_holds_the_loop_only_between_its_awaits():
    stretches = []

    async def busy():
        for _ in range(100):
            start = time.perf_counter()
            time.sleep(0.002)
            stretches.append(time.perf_counter() - start)
            await asyncio.sleep(0)

    async def node(state):
        await asyncio.gather(busy())

    task = task_of(observed(line(a=node).compile(), {}, "async"), "a")
    assert all(hold.end - hold.start <= max(stretches) * 1e6 + LONG for hold in task.holds if hold.cpu is None)
    assert task.duration >= sum(stretches) * 1e6


def test_a_def_node_holds_no_loop_however_long_it_takes():
    task = task_of(observed(line(a=lambda state: time.sleep(0.05)).compile(), {}, "async"), "a")
    assert task.duration > LONG and not task.holds


SAMPLING_AMID_GARBAGE = """
import gc, sys, threading
from stepscope.probe.sampler import _frame_of

def sample():
    for _ in range(3):
        cycle = [threading.local()]
        cycle.append(cycle)
    del cycle
    return _frame_of(threading.get_ident())

for threshold in range(1, 30):
    gc.set_threshold(threshold)
    assert all(sample().f_code.co_filename for _ in range(200))
gc.disable()
sample()
print(gc.isenabled())
"""


def test_sampling_cannot_deadlock_with_the_garbage_collector():
    done = subprocess.run([sys.executable, "-c", SAMPLING_AMID_GARBAGE], capture_output=True, timeout=PATIENCE)
    assert done.stdout.strip() == b"False", done.stderr
