"""Obey the viewer. The graph runs on the main thread; commands arrive on another."""

import _thread
import asyncio
import os
import signal
import threading
from collections.abc import Generator
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import Any

import msgspec
from langgraph.types import Command as GraphCommand

from stepscope.events import commands
from stepscope.events.commands import CLEANUP_SECONDS, Advance, Continue, Fork, Load, Resume, SetBreakpoints, Start
from stepscope.events.schema import Idle, Refused
from stepscope.executor.crashes import leave_if_forked, watch_for_crashes
from stepscope.executor.edits import EditError
from stepscope.executor.forking import Branch, at_checkpoint
from stepscope.executor.output import Output
from stepscope.executor.pipes import Pipes
from stepscope.executor.program import Program, explain_failure
from stepscope.executor.stepper import Cancelled, Lineage, Stepper
from stepscope.probe import recording
from stepscope.probe.call import record_refusal
from stepscope.probe.frames import free_text
from stepscope.probe.recorder import Recorder

Arguments = tuple[Any, Any]  # the input and the config of one call


class Server:
    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes
        self._stepper = Stepper()
        self._recorder = Recorder(pipes.write_events, gate=self)
        watch_for_crashes(self._recorder)
        self._output = Output(pipes, self._recorder)
        self._load: Future[Load] = Future()
        self._program: Future[Program] = Future()
        self._calls: SimpleQueue[Arguments] = SimpleQueue()
        self._call_queued: Future[None] = Future()
        self._idle = threading.Event()
        self._idle.set()
        self._run_announced = False
        self._quitting = False

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        inbox: SimpleQueue[commands.Command] = SimpleQueue()
        try:
            with suppress(KeyboardInterrupt), asyncio.Runner() as runner, ExitStack() as cleanup:
                threading.Thread(target=self._listen, args=[inbox], name="stepscope-commands", daemon=True).start()
                threading.Thread(target=self._obey, args=[inbox], name="stepscope-control", daemon=True).start()
                if program := self._load_program(self._load.result(), runner, cleanup):
                    self._serve_calls(program, runner)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            self._report(None)

    def arrive(self, nodes: list[str], lineage: Lineage, hazard: str | None) -> tuple[str, Future[None]] | None:
        if not self._run_announced:  # a first node that crashes the process would leave no sign of its run
            self._run_announced = True
            self._recorder.flush()
        return self._stepper.arrive(nodes, lineage, hazard) if self._program.done() else None

    def _load_program(self, load: Load, runner: asyncio.Runner, cleanup: ExitStack) -> Program | None:
        self._recorder.wake()
        try:
            recording.start(self._recorder, prints=False)
            program = Program(load, self._recorder, runner, cleanup)
        except (Exception, SystemExit) as error:
            self._report(explain_failure(error, load.target.label))
            return None
        self._report(program.loaded)
        self._program.set_result(program)
        return program

    def _serve_calls(self, program: Program, runner: asyncio.Runner) -> None:
        if program.mode == "async":
            serving = runner.get_loop().create_task(self._serve_async(program))
            while not serving.done():
                try:
                    runner.run(_wait_for(serving))
                except SystemExit as error:  # asyncio lets a node stop the whole loop; the run has yet to hear of it
                    leave_if_forked(error)
            return
        with _in_background(runner.get_loop()) if program.needs_loop else ExitStack():
            while not self._quitting:
                input, config = self._calls.get()
                with self._one_call(program, config):
                    for _ in program.graph.stream(input, config, **program.options):
                        pass

    async def _serve_async(self, program: Program) -> None:
        while not self._quitting:
            self._call_queued = Future()
            if self._calls.empty():
                await asyncio.wrap_future(self._call_queued)
                continue
            input, config = self._calls.get()
            with self._one_call(program, config):
                async for _ in program.graph.astream(input, config, **program.options):
                    pass

    @contextmanager
    def _one_call(self, program: Program, config: Any) -> Generator[None]:
        runs_before = self._recorder.runs_started
        self._run_announced = False
        try:
            yield
        except (Cancelled, KeyboardInterrupt, asyncio.CancelledError):
            pass
        except BaseException as error:
            leave_if_forked(error)
            if self._recorder.runs_started == runs_before:
                record_refusal(program.graph, program.mode, config, error)
        leave_if_forked(None)
        self._idle.set()
        self._report(Idle())

    def _report(self, event: Any) -> None:
        self._output.drain()
        if event:
            self._recorder.emit(event)
        self._recorder.flush()

    def _listen(self, inbox: SimpleQueue[commands.Command]) -> None:
        """The end of the commands is the order to quit, and also what is left of a viewer that was killed."""
        decoder = msgspec.json.Decoder(commands.Command)
        with suppress(OSError):
            for line in self._pipes.commands:
                try:
                    inbox.put(decoder.decode(line))
                except (ValueError, RecursionError) as error:
                    self._report(Refused(f"The command cannot be read: {error}."))
        self._quitting = True
        if hasattr(signal, "pthread_kill"):  # unlike `interrupt_main`, this ends a sleep
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        else:
            _thread.interrupt_main()
        self._stepper.cancel()
        threading.Event().wait(CLEANUP_SECONDS)
        os._exit(0)

    def _obey(self, inbox: SimpleQueue[commands.Command]) -> None:
        while True:
            command = inbox.get()
            if isinstance(command, Load):
                self._load.set_result(command)
            elif isinstance(command, Advance):
                self._stepper.advance(command.stride)
            elif isinstance(command, SetBreakpoints):
                self._stepper.set_breakpoints(command)
            else:
                try:
                    self._queue_call(command, self._program.result())
                except Exception as error:
                    why = str(error) if isinstance(error, EditError) else f"{type(error).__name__}: {error}"
                    self._report(Refused(free_text(why)))

    def _queue_call(self, command: commands.Invocation, program: Program) -> None:
        if isinstance(command, Start) and command.unless_waiting and program.thread_is_waiting():
            self._report(Idle())
            return
        # Checked before the open run is cancelled, so that a bad edit loses nothing.
        branch = Branch(program.graph, program.config, command) if isinstance(command, Fork) else None
        if not self._idle.is_set():
            self._stepper.cancel()
            self._idle.wait()
        if self._quitting:
            return
        arguments = (None, branch.save()) if branch else _arguments(command, program)
        self._idle.clear()
        self._stepper.begin(command.stride)
        self._calls.put(arguments)
        with suppress(InvalidStateError):
            self._call_queued.set_result(None)


def _arguments(command: commands.Invocation, program: Program) -> Arguments:
    latest = at_checkpoint(program.config, None)
    if isinstance(command, Continue):
        return command.input, latest
    if isinstance(command, Resume):
        return None if command.answer is msgspec.UNSET else GraphCommand(resume=command.answer), latest
    return program.input, program.config


async def _wait_for(task: "asyncio.Task[None]") -> None:
    await task


@contextmanager
def _in_background(loop: asyncio.AbstractEventLoop) -> Generator[None]:
    """What an async factory opened, such as a database, answers sync callers only while its loop runs."""
    thread = threading.Thread(target=loop.run_forever, name="stepscope-factory", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def serve(pipes: Pipes) -> None:
    Server(pipes).run()
