"""Read the call chain from the graph's API down to a node's body off the live stacks, once for each kind of path."""

import sys
from types import FrameType
from typing import TYPE_CHECKING, Any

from stepscope.events.schema import ChainSeen, Placement
from stepscope.probe.frames import is_engine

if TYPE_CHECKING:
    from stepscope.probe.task import TaskWatch

HAND_OVER = ""


def chain_id(key: tuple[object, ...], watch: "TaskWatch", placement: Placement, body: Any) -> int:
    call, recorder = watch.call, watch.recorder
    functions = [*call.entry, "PregelRunner.atick" if call.loop else "PregelRunner.tick"]
    if not watch.inline:
        functions.append(HAND_OVER)
    if body is not None:
        functions += _awaiting(watch.awaited) if call.loop else _on_this_stack(sys._getframe())
        functions.append(f"{type(body).__name__}.{'ainvoke' if call.loop else 'invoke'}")
    if placement == "executor":
        functions += [HAND_OVER, *_on_this_stack(sys._getframe())]
    chain = recorder.new_ids()
    recorder.emit(ChainSeen(chain, functions))
    recorder.chains[key] = chain
    return chain


def _awaiting(coroutine: Any) -> list[str]:
    names = []
    while code := getattr(coroutine, "cr_code", None):
        if is_engine(code.co_filename):
            names.append(code.co_qualname)
        coroutine = coroutine.cr_await
    return names


def _on_this_stack(frame: FrameType | None) -> list[str]:
    names: list[str] = []
    while frame and names[:1] != ["run_with_retry"]:
        if is_engine(frame.f_code.co_filename):
            names.insert(0, frame.f_code.co_qualname.partition(".<locals>")[0])
        frame = frame.f_back
    return names
