"""Start, step, resume and fork a run."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from stepscope.analysis.wording import names, preview
from stepscope.control import edits, memory
from stepscope.control.launch import STREAM_MODES
from stepscope.control.workbench import Workbench
from stepscope.events.commands import Stride
from stepscope.events.topology import START
from stepscope.events.values import is_message
from stepscope.ui.dialogs.chooser import Choice, Chooser
from stepscope.ui.selection import outermost, step_of

if TYPE_CHECKING:
    from stepscope.ui.screen import RunScreen

_WAITERS = ("messages", "custom", "tools", "subgraphs")


def _bench(screen: RunScreen) -> Workbench:
    assert isinstance(screen.feed, Workbench)
    return screen.feed


def _edit(screen: RunScreen, title: str, about: str, text: str, accept: Callable[[str], Any]) -> None:
    from stepscope.ui.dialogs.editor import Editor  # its text area takes a while to import

    screen.app.push_screen(Editor(title, about, text, accept), lambda _: screen.follow_the_run())


def advance(screen: RunScreen, stride: Stride | None) -> None:
    feed = screen.feed
    if isinstance(feed, Workbench) and feed.phase == "ended":
        feed.free_running = stride is None
        answer(screen)
    elif isinstance(feed, Workbench) and feed.needs_input:
        edit_input(screen)
    else:
        feed.advance(stride) if stride else feed.run_or_pause()
        screen.follow_the_run()


def restart(screen: RunScreen) -> None:
    screen.feed.restart()
    screen.follow_the_run()


def choose_graph(screen: RunScreen) -> None:
    bench = _bench(screen)

    def load(name: Any) -> None:
        if name:
            bench.choose_graph(name)
            screen.wake()

    screen.app.push_screen(
        Chooser("Which graph?", [Choice(name, name) for name in bench.choices], bench.failure or ""), load
    )


def toggle_mode(screen: RunScreen) -> None:
    _bench(screen).toggle_mode()
    screen.follow_the_run()


def edit_input(screen: RunScreen) -> None:
    bench = _bench(screen)
    loaded, graph = bench.session.loaded, bench.session.graph
    assert loaded and graph
    environment = bench.options.environment_for(bench.target)
    last = (
        memory.last_input(bench.target)
        if bench.options.input is UNSET
        else memory.masked(bench.options.input, environment)
    )
    start = loaded.input if last is UNSET else last

    def accept(text: str) -> None:
        value = edits.parse_input(text, graph)
        memory.remember_input(bench.target, value, environment)
        bench.set_input(value)

    chat = edits.is_chat(graph)
    is_blank_form = last is UNSET and not loaded.input_given
    text = ("" if is_blank_form else _lone_message(start)) if chat else None
    about = (
        "Type the message, or the whole input as a JSON object." if chat else "As JSON. The graph is not called yet."
    )
    _edit(screen, "Input", about, edits.as_text(start) if text is None else text, accept)


def _lone_message(input: Any) -> str | None:
    messages = input.get("messages") if type(input) is dict and len(input) == 1 else None
    if type(messages) is not list or len(messages) != 1:
        return None
    content = (
        messages[0]["content"] if is_message(messages[0]) else messages[0][-1] if type(messages[0]) is list else None
    )
    return content if type(content) is str and not content.lstrip().startswith("{") else None


def _has_checkpointer(screen: RunScreen, purpose: str) -> bool:
    bench = _bench(screen)

    def restart_with_one(choice: object) -> None:
        if choice:
            bench.restart_with(checkpointer="memory")
            screen.follow_the_run()

    if not bench.has_checkpointer:
        choices = [Choice("Restart with an in-memory checkpointer", True), Choice("Leave it as it is", False)]
        about = f"{purpose} needs a checkpointer, and this graph has none."
        screen.app.push_screen(Chooser("No checkpointer", choices, about), restart_with_one)
    return bench.has_checkpointer


def answer(screen: RunScreen, answers: dict[str, Any] | None = None) -> None:
    bench, given = _bench(screen), answers or {}
    if bench.latest is None or not _has_checkpointer(screen, "Resuming after an interrupt"):
        return
    questions = bench.latest.root.questions
    if len(given) == len(questions):
        bench.resume(given or UNSET)
        screen.follow_the_run()
        return
    question = questions[len(given)]

    def accept(text: str) -> None:
        screen.call_later(answer, screen, {**given, question.id: edits.parse_answer(text)})

    asked = question.value if isinstance(question.value, str) else preview(question.value, 1500)
    title = f"Question {len(given) + 1} of {len(questions)}" if len(questions) > 1 else "The graph asks"
    _edit(screen, title, f"{asked[:1500]}\n\nAnswer with text, or with JSON.", "", accept)


def send_further(screen: RunScreen) -> None:
    bench = _bench(screen)
    graph = bench.session.graph
    if graph and _has_checkpointer(screen, "A further input on the same thread"):
        chat = edits.is_chat(graph)
        about = "Type the next message." if chat else "As JSON. It is merged into the thread's state."
        _edit(
            screen,
            "Continue",
            about,
            "" if chat else "{}",
            lambda text: bench.send_further(edits.parse_input(text, graph)),
        )


def choose_streams(screen: RunScreen) -> None:
    bench = _bench(screen)
    current = [
        *(bench.session.loaded.stream_modes if bench.session.loaded else ()),
        *["subgraphs"] * bench.options.subgraphs,
    ]

    def apply(chosen: Any) -> None:
        if chosen is not None and set(chosen) != set(current):
            modes = tuple(mode for mode in chosen if mode != "subgraphs")
            bench.restart_with(stream_modes=modes, subgraphs="subgraphs" in chosen)
            screen.follow_the_run()

    choices = [
        Choice(
            "subgraphs=True" if mode == "subgraphs" else mode, mode, "adds a waiter: no fast path" * (mode in _WAITERS)
        )
        for mode in (*STREAM_MODES, "subgraphs")
    ]
    screen.app.push_screen(
        Chooser("Stream modes", choices, "Make the very call that your server makes.", current), apply
    )


def fork(screen: RunScreen) -> None:
    bench, step = _bench(screen), step_of(screen.selected)
    inner = bool(step and step.call.parent)
    step = outermost(step)
    if step and step.is_input and step.index + 1 < len(step.call.steps):
        step = step.call.steps[step.index + 1]
    if step and START not in step.call.graph.nodes:
        screen.tell("An @entrypoint is a single step with no state to edit. Press e to change its input.")
        return
    if step is None or not _has_checkpointer(screen, "Going back to a step"):
        return
    if step.call.run not in bench.trace.runs or bench.session.ended or not step.checkpoint:
        screen.tell("A restart ends a run's process, and its checkpoints go with it. Run again, and fork from that.")
        return
    if bench.phase == "running":
        screen.tell("Pause the run first, with space.")
        return
    state, graph, checkpoint = step.call.state_before(step), step.call.graph, step.checkpoint
    shown = edits.editable(state)

    async def accept(text: str) -> None:
        session, runs = bench.session, len(bench.trace.runs)
        bench.fork(checkpoint, edits.edits_from(shown, text, graph))
        while not (session.refusal or session.ended or len(session.trace.runs) > runs):
            screen.wake()
            await asyncio.sleep(0.02)
        if session.refusal:
            raise edits.TypingError(session.refusal)

    left_out = (
        f" Too large to edit, and kept as they are: {names(state.keys() - shown.keys())}."
        if len(shown) < len(state)
        else ""
    )
    next_nodes = names(task.node for task in step.tasks[:50])
    about = f"A new run starts here, paused before {next_nodes}. This one is kept.{left_out}"
    if step.fans:
        about += " These tasks were sent their payloads already: to change those, fork from the step before."
    _edit(
        screen,
        f"Fork from the state before {'the outer graph’s ' * inner}step {step.number}",
        about,
        edits.as_text(shown),
        accept,
    )
