"""The places where the probe attaches to the engine. Each wrapper tells a watch, and otherwise changes nothing."""

import asyncio
import sys
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib.metadata import version
from threading import get_ident
from typing import Any

from langgraph.pregel import _loop, _runner
from langgraph.pregel.main import Pregel

from stepscope.events.schema import CheckpointSaved
from stepscope.probe.body import Attempts, watched_proc
from stepscope.probe.call import CALLS, CallWatch, record_refusal
from stepscope.probe.context import CURRENT_TASK, guarded, now
from stepscope.probe.frames import describe_error
from stepscope.probe.patches import Patches
from stepscope.probe.step import StepWatch
from stepscope.probe.task import PLANNED, TaskWatch

SUPPORTED = "1.2 and 1.3"
_WATCH = "_stepscope"
_INTERRUPT = "__interrupt__"


class UnsupportedLangGraphError(Exception):
    pass


@guarded
def _watch_loop(loop: Any) -> None:
    graph = getattr(loop._migrate_checkpoint, "__self__", None)
    mode = "async" if isinstance(loop, _loop.AsyncPregelLoop) else "sync"
    if graph is not None and loop.manager is not None and (call := CallWatch.around(graph, mode)):  # type: ignore[arg-type]
        call.attach(loop)
        setattr(loop, _WATCH, call)


def _init(original: Any) -> Any:
    def init(loop: Any, *args: Any, **kwargs: Any) -> None:
        original(loop, *args, **kwargs)
        _watch_loop(loop)

    return init


def _defaults(original: Any) -> Any:
    def defaults(graph: Any, config: Any, **kwargs: Any) -> Any:
        try:
            return original(graph, config, **kwargs)
        except Exception as error:
            record_refusal(graph, "async" if sys._getframe(1).f_code.co_name == "astream" else "sync", config, error)
            raise

    return defaults


def _first(original: Any) -> Any:
    def first(loop: Any, **kwargs: Any) -> Any:
        if call := getattr(loop, _WATCH, None):
            call.load(loop)
        return original(loop, **kwargs)

    return first


def _suppress_interrupt(original: Any) -> Any:
    def on_exit(loop: Any, kind: Any, error: Any, traceback: Any) -> Any:
        if call := getattr(loop, _WATCH, None):
            call.note_exit(error)
        return original(loop, kind, error, traceback)

    return on_exit


def _output_writes(original: Any) -> Any:
    def output_writes(loop: Any, task_id: str, writes: Any, *, cached: bool = False) -> Any:
        if writes and writes[0][0] == _INTERRUPT and (call := getattr(loop, _WATCH, None)):
            call.note_streamed(loop.tasks.get(task_id), writes[0][1])
        return original(loop, task_id, writes, cached=cached)

    return output_writes


@guarded
def _open_step(options: dict[str, Any]) -> StepWatch | None:
    loop = getattr(options.get("schedule_task"), "__self__", None)
    call: CallWatch | None = getattr(loop, _WATCH, None)
    return (
        StepWatch(call, loop, options.get("timeout") is not None, options.get("get_waiter") is not None)
        if call
        else None
    )


def _tick(original: Any) -> Any:
    def tick(runner: Any, tasks: Any, **options: Any) -> Generator[None]:
        ticks = original(runner, tasks, **options)
        # The first yield lets the previous step's chunks out; a pause before it would withhold them.
        yield next(ticks)
        if step := _open_step(options):
            if step.call.recorder.gate and (pause := step.call.pause(step)):
                try:
                    pause.result()
                finally:
                    step.call.resume(step)
            step.runner = get_ident()
        yield from ticks

    return tick


class _AsyncTicks:
    """An iterator and not a generator, which asyncio would have to track and finalise."""

    __slots__ = ("_count", "_options", "_ticks")

    def __init__(self, ticks: Any, options: dict[str, Any]) -> None:
        self._ticks = ticks
        self._options = options
        self._count = 0

    def __aiter__(self) -> "_AsyncTicks":
        return self

    def __anext__(self) -> Any:
        self._count += 1
        if self._count == 2 and (step := _open_step(self._options)):
            step.runner = asyncio.current_task()
            if step.call.recorder.gate and (pause := step.call.pause(step)):
                return self._after(pause, step)
        return self._ticks.__anext__()

    async def _after(self, pause: Future[None], step: StepWatch) -> Any:
        try:
            await asyncio.wrap_future(pause)
        finally:
            step.call.resume(step)
        return await self._ticks.__anext__()


def _atick(original: Any) -> Any:
    def atick(runner: Any, tasks: Any, **options: Any) -> _AsyncTicks:
        return _AsyncTicks(original(runner, tasks, **options), options)

    return atick


@guarded
def _enter(watch: TaskWatch, runner: object, retried: Any) -> None:
    task = watch.task
    watch.entered = True
    watch.inline = runner == watch.step.runner
    proc = watched_proc(task.proc)
    if proc is None:
        watch.begin(None, None)
    else:
        object.__setattr__(task, "proc", Attempts(proc) if retried or task.retry_policy else proc)


def _run_with_retry(original: Any) -> Any:
    def run(task: Any, retry_policy: Any, **options: Any) -> Any:
        watch = PLANNED.pop(id(task), None)
        if watch is None:
            return original(task, retry_policy, **options)
        _enter(watch, get_ident(), retry_policy)
        token = CURRENT_TASK.set(watch)
        try:
            result = original(task, retry_policy, **options)
        except BaseException as error:
            watch.leave(token, error)
            raise
        watch.leave(token, None)
        return result

    return run


def _arun_with_retry(original: Any) -> Any:
    async def run(task: Any, retry_policy: Any, **options: Any) -> Any:
        watch = PLANNED.pop(id(task), None)
        if watch is None:
            return await original(task, retry_policy, **options)
        watch.awaited = original(task, retry_policy, **options)
        _enter(watch, asyncio.current_task(), retry_policy)
        token = CURRENT_TASK.set(watch)
        try:
            result = await watch.awaited
        except BaseException as error:
            watch.leave(token, error)
            raise
        watch.leave(token, None)
        return result

    return run


def _apply_writes(original: Any) -> Any:
    def apply_writes(checkpoint: Any, channels: Any, tasks: Any, *args: Any) -> Any:
        call = CALLS.get(id(channels))
        step = call.step if call else None
        if step is None:
            updated = original(checkpoint, channels, tasks, *args)
            if call:
                call.take_input(tasks)
            return updated
        try:
            updated = original(checkpoint, channels, step.before_merge(tasks, channels) or tasks, *args)
        except BaseException as error:
            step.after_merge(channels, (), error)
            raise
        step.after_merge(channels, updated, None)
        return updated

    return apply_writes


def _add_task(loop: Any, task: Any, source: Any, is_call: bool) -> Any:
    call = getattr(loop, _WATCH, None)
    if task is not None and call and call.step:
        call.step.add(task, source, is_call)
    return task


def _accept_push(original: Any) -> Any:
    return lambda loop, task, *args, **kwargs: _add_task(loop, original(loop, task, *args, **kwargs), task, True)


def _aaccept_push(original: Any) -> Any:
    async def accept(loop: Any, task: Any, *args: Any, **kwargs: Any) -> Any:
        return _add_task(loop, await original(loop, task, *args, **kwargs), task, True)

    return accept


def _schedule_handler(original: Any) -> Any:
    return lambda loop, failed, error: _add_task(loop, original(loop, failed, error), failed, False)


def _aschedule_handler(original: Any) -> Any:
    async def schedule(loop: Any, failed: Any, error: Any) -> Any:
        return _add_task(loop, await original(loop, failed, error), failed, False)

    return schedule


@contextmanager
def _saving(loop: Any) -> Generator[None]:
    start = now()
    try:
        yield
    except Exception as error:
        _saved(loop, start, error)
        raise
    _saved(loop, start, None)


@guarded
def _saved(loop: Any, start: int, error: Exception | None) -> None:
    if call := getattr(loop, _WATCH, None):
        failure = describe_error(error, call.recorder.values) if error else None
        call.recorder.emit(CheckpointSaved(call.id, start, now(), failure))


def _save(original: Any) -> Any:
    def save(loop: Any, *args: Any) -> Any:
        with _saving(loop):
            return original(loop, *args)

    return save


def _asave(original: Any) -> Any:
    async def save(loop: Any, *args: Any) -> Any:
        with _saving(loop):
            return await original(loop, *args)

    return save


def install(patches: Patches) -> None:
    base, sync, asynchronous = _loop.PregelLoop, _loop.SyncPregelLoop, _loop.AsyncPregelLoop
    since_1_3 = "_put_checkpoint_after_previous"
    save = since_1_3 if hasattr(sync, since_1_3) else "_checkpointer_put_after_previous"
    seams = [
        (Pregel, "_defaults", _defaults),
        (base, "__init__", _init),
        (base, "_first", _first),
        (base, "_suppress_interrupt", _suppress_interrupt),
        (base, "output_writes", _output_writes),
        (sync, "accept_push", _accept_push),
        (asynchronous, "aaccept_push", _aaccept_push),
        (sync, "schedule_error_handler", _schedule_handler),
        (asynchronous, "aschedule_error_handler", _aschedule_handler),
        (sync, save, _save),
        (asynchronous, save, _asave),
        (_runner.PregelRunner, "tick", _tick),
        (_runner.PregelRunner, "atick", _atick),
        (_runner, "run_with_retry", _run_with_retry),
        (_runner, "arun_with_retry", _arun_with_retry),
        (_loop, "apply_writes", _apply_writes),
    ]
    if missing := [name for owner, name, _ in seams if not hasattr(owner, name)]:
        raise UnsupportedLangGraphError(
            f"Stepscope works with LangGraph {SUPPORTED}. This is {version('langgraph')}, which lacks {missing[0]}."
        )
    for owner, name, wrap in seams:
        patches.replace(owner, name, wrap(getattr(owner, name)))
