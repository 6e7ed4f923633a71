"""The graph's process, seen from outside."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

import msgspec

from stepscope.events.commands import CLEANUP_SECONDS, Command
from stepscope.events.reader import CHUNK_BYTES
from stepscope.events.tracefile import TRACE_VARIABLE

_SHOWN_FRAMES = 3


def _start_watchdog(group: int) -> subprocess.Popen[bytes] | None:
    """Kills the group if this process dies. The child cannot see to that while a node holds the GIL."""
    if os.name != "posix":
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read line; sleep {CLEANUP_SECONDS}; kill -s KILL -- -{group}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _gist(errors: str) -> str:
    """After a crash, the innermost frames; otherwise the end of what was printed."""
    _, crashed, dump = errors.partition("Fatal Python error")
    frames = [line for line in dump.splitlines() if line.startswith("  File ")]
    return "\n".join(frames[:_SHOWN_FRAMES]) if crashed and frames else errors[-4000:]


class Child:
    """Starts at once and imports LangGraph, then waits to be told what to load."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.output: SimpleQueue[bytes | None] = SimpleQueue()  # None follows the last chunk
        self.on_output: Callable[[], object] = lambda: None
        self.stopped = False
        self._complaints = ""
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "stepscope.executor"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, **environment, TRACE_VARIABLE: ""},
            start_new_session=True,  # out of the terminal's reach, and with a process group to kill
        )
        self._watchdog = _start_watchdog(self._process.pid)
        self._commands: SimpleQueue[bytes | None] = SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reaper = threading.Thread(target=self._reap, daemon=True)
        for thread in (self._reader, self._reaper, threading.Thread(target=self._write, daemon=True)):
            thread.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._reaper.is_alive()

    def send(self, command: Command) -> None:
        self._commands.put(msgspec.json.encode(command) + b"\n")

    def stop(self) -> None:
        """Cancel its run, and kill it if it has not cleaned up in time. Returns at once."""
        if not self.stopped:
            self.stopped = True
            self._commands.put(None)
            deadline = threading.Timer(CLEANUP_SECONDS, self.kill)
            deadline.daemon = True
            deadline.start()

    def kill(self) -> None:
        self.stopped = True
        if self.alive:
            self._kill_group()

    def wait(self) -> None:
        self._reaper.join()

    def why_it_ended(self) -> str:
        code = self._process.returncode
        if code is not None and code < 0:
            ending = f"was killed by {signal.Signals(-code).name}" if -code in set(signal.Signals) else "was killed"
        else:
            ending = f"exited with status {code}"
        return f"The graph's process {ending}.\n{self._complaints}".strip()

    def _kill_group(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            else:
                self._process.kill()

    def _write(self) -> None:
        """On a thread, because a large input would fill the pipe of a child that is still starting."""
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while line := self._commands.get():
                pipe.write(line)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while chunk := os.read(pipe.fileno(), CHUNK_BYTES):
                self.output.put(chunk)
                self.on_output()

    def _reap(self) -> None:
        self._process.wait()
        self._kill_group()  # whatever the graph started
        if self._watchdog:
            with self._watchdog:
                self._watchdog.kill()
        self._commands.put(None)
        self._reader.join(CLEANUP_SECONDS / 4)  # a daemon that it forked may hold the pipe open for ever
        with self._errors:
            self._errors.seek(0)
            self._complaints = _gist(self._errors.read().decode(errors="replace"))
        self.output.put(None)
        self.on_output()
