"""Stand-ins for the parts of a node's runnable, which time its body where it really runs.

The user's graph is never edited: a task is given a copy of its node's sequence, with these in it.
"""

import copy
import inspect
import types
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextlib import contextmanager
from functools import partial, wraps
from time import thread_time_ns
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.runnables.config import run_in_executor
from langgraph._internal._runnable import RunnableSeq
from langgraph.errors import ParentCommand
from langgraph.pregel._write import ChannelWrite

from stepscope.events.schema import BodyOutlived, LoopHeld
from stepscope.probe.context import CURRENT_TASK, guarded, now
from stepscope.probe.describe import BINDINGS, kind_of, sends_to_executor
from stepscope.probe.sampler import HELD_MICROSECONDS

if TYPE_CHECKING:
    from stepscope.probe.task import TaskWatch

_CACHE = "_stepscope"


_running: Callable[[], "TaskWatch"] = CURRENT_TASK.get  # type: ignore[assignment]


class _Hopped:
    """Times a body on the executor's thread."""

    __slots__ = ("cpu", "watch")

    def __init__(self, step: Any) -> None:
        self.watch = watch = _running()
        watch.begin("executor", step)

    def __enter__(self) -> None:
        self.watch.body_running = True
        self.cpu = thread_time_ns()

    def __exit__(self, *_: object) -> None:
        watch = self.watch
        watch.cpu += thread_time_ns() - self.cpu
        watch.body_running = False
        watch.body_end = now()
        if watch.ended:
            watch.recorder.emit(BodyOutlived(watch.id, watch.body_end))


def _on_executor(step: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with _Hopped(step):
        return function(*args, **kwargs)


@types.coroutine
def _held(awaitable: Awaitable[Any], watch: "TaskWatch") -> Generator[Any, Any, Any]:
    """Await, timing each stretch between two suspensions: for that long nothing else ran on the loop."""
    steps = awaitable.__await__()
    loop: Any = watch.call.loop
    resume: Callable[[Any], Any] = steps.send
    message = None
    while True:
        outer, loop.holder, loop.where = loop.holder, watch, None
        start, cpu = now(), thread_time_ns()
        try:
            waits_for = resume(message)
        except StopIteration as done:
            return done.value
        finally:
            message, loop.holder = None, outer
            cpu = thread_time_ns() - cpu
            watch.cpu += cpu
            watch.body_end = end = now()
            if end - start >= HELD_MICROSECONDS:
                watch.recorder.emit(LoopHeld(watch.id, start, end, cpu // 1000, loop.where))
        try:
            resume, message = steps.send, (yield waits_for)
        except BaseException as error:
            resume, message = steps.throw, error
        del waits_for


class Body(Runnable[Any, Any]):
    """One step of a node's body: the function, or one of the runnables piped together."""

    def __init__(self, step: Any) -> None:
        self.step = step
        self.async_only = kind_of(step) == "async"

    def invoke(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        if self.async_only:
            return self.step.invoke(input, config, **kwargs)  # raises, and the body never runs
        watch = _running()
        watch.begin(None, self.step)
        cpu = thread_time_ns()
        try:
            watch.returned = returned = self.step.invoke(input, config, **kwargs)
        except ParentCommand as handover:
            watch.returned = handover.args[0]
            raise
        finally:
            watch.cpu += thread_time_ns() - cpu
            watch.body_end = now()
        return returned

    async def ainvoke(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        watch = _running()
        try:
            if hopping := _hopping(self.step):
                returned = await hopping.ainvoke(input, config, **kwargs)
            else:
                watch.begin("loop", self.step)
                returned = await _held(self.step.ainvoke(input, config, **kwargs), watch)
        except ParentCommand as handover:
            watch.returned = handover.args[0]
            raise
        watch.returned = returned
        return returned

    def astream(self, input: Any, config: Any = None, **kwargs: Any) -> AsyncIterator[Any]:
        if type(self.step).astream is Runnable.astream:
            return super().astream(input, config, **kwargs)
        return self._relay("astream", input, config, kwargs)

    def atransform(self, input: Any, config: Any = None, **kwargs: Any) -> AsyncIterator[Any]:
        if type(self.step).atransform is Runnable.atransform:
            return super().atransform(input, config, **kwargs)
        return self._relay("atransform", input, config, kwargs)

    async def _relay(self, method: str, input: Any, config: Any, kwargs: dict[str, Any]) -> AsyncIterator[Any]:
        watch = _running()
        hopping = _hopping(self.step)
        on_loop = not hopping and method == "astream"
        if on_loop:
            watch.begin("loop", self.step)
        chunks = getattr(hopping or self.step, method)(input, config, **kwargs)
        try:
            while True:
                # A later step's `anext` also runs the earlier steps, which are timed on their own.
                watch.returned = chunk = await (_held(anext(chunks), watch) if on_loop else anext(chunks))
                yield chunk
        except StopAsyncIteration:
            watch.body_end = watch.body_end if hopping else now()
        except ParentCommand as handover:
            watch.returned = handover.args[0]
            raise
        finally:
            if hasattr(chunks, "aclose"):
                await chunks.aclose()


@guarded
def _hopping(step: Any) -> Any:
    """If the step's async side only sends it to an executor: a copy that is timed when it gets there.

    Copied for each use, because tests and hot patches replace a node's function between runs.
    """
    if type(step) in BINDINGS:
        bound = _hopping(step.bound)
        return bound and step.model_copy(update={"bound": bound})
    afunc = vars(step).get("afunc")
    if sends_to_executor(afunc):
        twin = _shallow_copy(step)
        twin.afunc = partial(run_in_executor, afunc.args[0], _on_executor, step, afunc.args[1])
    elif type(step) is RunnableLambda and afunc is None:
        twin = _shallow_copy(step)
        twin.func = _timed_like(step, step.func)
    elif type(step).ainvoke is Runnable.ainvoke and type(step).astream is Runnable.astream:
        twin = _SyncOnly(step)
    else:
        return None
    return twin


class _SyncOnly(Runnable[Any, Any]):
    """Inherits the same `ainvoke` as the runnable that it stands for."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def get_name(self, *args: Any, **kwargs: Any) -> str:
        return self.step.get_name(*args, **kwargs)  # type: ignore[no-any-return]

    def invoke(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        return _on_executor(self.step, self.step.invoke, input, config, **kwargs)

    def atransform(self, input: Any, config: Any = None, **kwargs: Any) -> AsyncIterator[Any]:
        return self.step.atransform(input, config, **kwargs)  # type: ignore[no-any-return]


def _timed_like(step: Any, function: Any) -> Callable[..., Any]:
    """RunnableLambda reads a function's signature, and whether it is a generator."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        return _on_executor(step, function, *args, **kwargs)

    def generating(*args: Any, **kwargs: Any) -> Any:
        with _Hopped(step):
            yield from function(*args, **kwargs)

    return wraps(function)(generating if inspect.isgeneratorfunction(function) else plain)


def _shallow_copy(runnable: Any) -> Any:
    twin = object.__new__(type(runnable))
    twin.__dict__.update(runnable.__dict__)
    return twin


class _Writer(Runnable[Any, Any]):
    """The write of a node's return value, in a node that has routers after it."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def invoke(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        output = self.step.invoke(input, config, **kwargs)
        _running().take_writes()
        return output

    async def ainvoke(self, input: Any, config: Any = None, **kwargs: Any) -> Any:
        output = await self.step.ainvoke(input, config, **kwargs)
        _running().take_writes()
        return output


class _Copy:
    """Kept on the node's sequence, so that it lives just as long; and left behind when that is copied or pickled."""

    __slots__ = ("proc", "steps")

    def __init__(self, sequence: Any) -> None:
        self.steps = steps = sequence.steps
        body_length = next((at for at, step in enumerate(steps) if ChannelWrite.is_writer(step)), len(steps))
        self.proc = None
        if body_length:
            writers = steps[body_length:]
            self.proc = copy.copy(sequence)
            self.proc.steps = [*map(Body, steps[:body_length]), *writers]
            if len(writers) > 1 and type(writers[0]) is ChannelWrite:
                self.proc.steps[body_length] = _Writer(writers[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def watched_proc(proc: Any) -> Any:
    """A copy of the task's runnable that reports its body, or None if it has no body, like the input task."""
    if type(proc) is not RunnableSeq:
        return None if ChannelWrite.is_writer(proc) else Body(proc)
    cached = proc.__dict__.get(_CACHE)
    if cached is None or cached.steps is not proc.steps:
        cached = proc.__dict__[_CACHE] = _Copy(proc)
    return cached.proc


class Attempts:
    """Stands in for the runnable of a task that may be retried."""

    def __init__(self, proc: Any) -> None:
        self.proc = proc

    @contextmanager
    def _attempt(self) -> Generator[None]:
        watch = _running()
        watch.attempt_begins()
        try:
            yield
        except BaseException as error:
            watch.attempt_failed(error)
            raise

    def invoke(self, input: Any, config: Any) -> Any:
        with self._attempt():
            return self.proc.invoke(input, config)

    async def ainvoke(self, input: Any, config: Any) -> Any:
        with self._attempt():
            return await self.proc.ainvoke(input, config)

    async def astream(self, input: Any, config: Any) -> AsyncIterator[Any]:
        with self._attempt():
            async for chunk in self.proc.astream(input, config):
                yield chunk
