"""Model and tool calls, seen at the callback managers, which are told of them even with no handler installed."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import manager as managers

from stepscope.events.changes import Put
from stepscope.events.schema import SpanEnded, SpanStarted, SpanText
from stepscope.events.snapshot import Snapshotter
from stepscope.probe.context import CURRENT_TASK, guarded, now
from stepscope.probe.frames import describe_error
from stepscope.probe.mirror import reuse
from stepscope.probe.patches import Patches
from stepscope.probe.task import TaskWatch

_UNFINISHED_WORD = re.compile(r"[!-~]*\Z")


@dataclass(slots=True)
class _Span:
    id: int
    held_back: str = ""
    streaming: bool = False


@dataclass(slots=True)
class _Prompt:
    span: int
    marks: list[tuple[int, int]]
    held: list[tuple[Any, Any]]  # an id means nothing once its object is gone


def _open(watch: TaskWatch, run_manager: Any) -> int:
    span = _Span(watch.recorder.new_ids())
    if watch.spans is None:
        watch.spans = {}
    watch.spans[run_manager.run_id] = span
    return span.id


def _name(serialized: Any, manager: Any, options: dict[str, Any], fallback: str) -> str:
    model = manager.metadata.get("ls_model_name") if fallback == "model" else None
    return str(model or options.get("name") or (serialized or {}).get("name") or fallback)


def _model_started(
    watch: TaskWatch, manager: Any, runs: Any, serialized: Any, prompts: Any = None, *_: Any, **options: Any
) -> None:
    recorder = watch.recorder
    for run_manager, prompt in zip(runs, prompts or options.get("messages", ()), strict=False):
        span = _open(watch, run_manager)
        marked = _mark(span, prompt) if recorder.values and isinstance(prompt, list) else None
        # An agent sends its whole conversation each time; only what is new to the last prompt is kept.
        last = watch.call.last_prompt
        pieces = reuse(last.marks, marked.marks, prompt, Snapshotter()) if last and marked else None
        arguments, base = (pieces, last.span) if pieces else (Put(recorder.value(prompt)), None)
        name = _name(serialized, manager, options, "model")
        recorder.emit(SpanStarted(span, now(), watch.id, "model", name, recorder.thread(), arguments, base))
        # Only now, or a parallel task could cite a span that is not in the trace yet.
        watch.call.last_prompt = marked


def _mark(span: int, prompt: list[Any]) -> _Prompt:
    held = [(message, getattr(message, "content", None)) for message in prompt]
    return _Prompt(span, [(id(message), id(content)) for message, content in held], held)


def _tool_started(
    watch: TaskWatch, manager: Any, run: Any, serialized: Any, input_str: Any, *_: Any, **options: Any
) -> None:
    recorder = watch.recorder
    inputs = options.get("inputs")
    arguments = Put(recorder.value(input_str if inputs is None else inputs))
    name = _name(serialized, manager, options, "tool")
    recorder.emit(SpanStarted(_open(watch, run), now(), watch.id, "tool", name, recorder.thread(), arguments))


def _token(watch: TaskWatch, run_manager: Any, _: Any, token: Any, **options: Any) -> None:
    span = (watch.spans or {}).get(run_manager.run_id)
    if span is None:
        return
    if type(token) is list:  # content blocks
        token = "".join(block.get("text", "") if type(block) is dict else block for block in token)
    # The last word waits for its end: a secret that came in several tokens must leave in one piece.
    text = span.held_back + token if type(token) is str and watch.recorder.values else span.held_back
    cut = _UNFINISHED_WORD.search(text, max(len(text) - 2000, 0)).start()  # type: ignore[union-attr]
    span.held_back = text[cut:]
    if cut or not span.streaming:
        span.streaming = True
        watch.recorder.emit(SpanText(span.id, now(), text[:cut]))


def _stream_event(watch: TaskWatch, run_manager: Any, _: Any, event: Any, **options: Any) -> None:
    delta = event.get("delta") if isinstance(event, dict) else None
    if isinstance(delta, dict):
        _token(watch, run_manager, None, delta.get("text", ""))


def _close(watch: TaskWatch, run_manager: Any, result: Any, usage: Any = None, error: Any = None) -> None:
    span, recorder = (watch.spans or {}).pop(run_manager.run_id, None), watch.recorder
    if span is None:
        return
    if span.held_back:
        recorder.emit(SpanText(span.id, now(), span.held_back))
    tokens = [
        count if type(count := (usage or {}).get(key)) is int else None for key in ("input_tokens", "output_tokens")
    ]
    failure = describe_error(error, recorder.values) if error else None
    recorder.emit(SpanEnded(span.id, now(), recorder.value(result), tokens[0], tokens[1], failure))


def _model_ended(watch: TaskWatch, run_manager: Any, _: Any, response: Any, **options: Any) -> None:
    first = next((generation for batch in response.generations for generation in batch), None)
    message = getattr(first, "message", None)
    _close(watch, run_manager, message or getattr(first, "text", None), getattr(message, "usage_metadata", None))


def _tool_ended(watch: TaskWatch, run_manager: Any, _: Any, output: Any, **options: Any) -> None:
    _close(watch, run_manager, output)


def _failed(watch: TaskWatch, run_manager: Any, _: Any, error: Any, **options: Any) -> None:
    _close(watch, run_manager, None, error=error)


_LISTENERS: dict[str, dict[str, Any]] = {
    "CallbackManager": {
        "on_chat_model_start": _model_started,
        "on_llm_start": _model_started,
        "on_tool_start": _tool_started,
    },
    "CallbackManagerForLLMRun": {
        "on_llm_new_token": _token,
        "on_stream_event": _stream_event,
        "on_llm_end": _model_ended,
        "on_llm_error": _failed,
    },
    "CallbackManagerForToolRun": {"on_tool_end": _tool_ended, "on_tool_error": _failed},
}


def _listening(original: Any, listener: Callable[..., None]) -> Any:
    @guarded
    def tell(manager: Any, result: Any, args: Any, kwargs: Any) -> None:
        if watch := CURRENT_TASK.get():
            listener(watch, manager, result, *args, **kwargs)

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        tell(self, result, args, kwargs)
        return result

    async def async_method(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = await original(self, *args, **kwargs)
        tell(self, result, args, kwargs)
        return result

    return async_method if inspect.iscoroutinefunction(original) else method


def install(patches: Patches) -> None:
    for class_name, listeners in _LISTENERS.items():
        for owner in (getattr(managers, class_name), getattr(managers, f"Async{class_name}")):
            for name, listener in listeners.items():
                if name in vars(owner):
                    patches.replace(owner, name, _listening(vars(owner)[name], listener))
