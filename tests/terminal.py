"""Run a program on a real pseudo-terminal, and time what it draws."""

import os
import select
import sys
import time

import psutil

STEPSCOPE = [sys.executable, "-m", "stepscope"]
KEYS = {"down": "\x1b[B", "up": "\x1b[A", "right": "\x1b[C", "pagedown": "\x1b[6~", "end": "\x1b[F", "home": "\x1b[H"}


class Terminal:
    def __init__(self, *command, cwd, size=(45, 160), **environment):
        import pty
        import termios

        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, size)
        self.modes = termios.tcgetattr(self.slave)
        self.output = bytearray()
        self._searched = 0
        environment = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor", **environment}
        self.since = time.perf_counter()
        self.process = psutil.Popen(
            list(map(str, command)),
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env={**environment, "XDG_STATE_HOME": str(cwd)},
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def read(self, seconds):
        ready = select.select([self.master], [], [], seconds)[0]
        if ready:
            self.output += os.read(self.master, 1 << 20)
        return bool(ready)

    def send(self, key):
        while self.read(0):
            pass
        self._searched, self.since = len(self.output), time.perf_counter()
        os.write(self.master, KEYS.get(key, key).encode())

    def wait_for(self, text, seconds=120):
        """Seconds from the last key, or from the start, until the text was drawn."""
        wanted, deadline = text.encode(), time.monotonic() + seconds
        while (at := self.output.find(wanted, self._searched)) < 0:
            assert time.monotonic() < deadline, f"never drew {text!r}: {bytes(self.output[-2000:])!r}"
            self._searched = max(self._searched, len(self.output) - len(wanted))
            self.read(0.1)
        self._searched = at + len(wanted)
        return time.perf_counter() - self.since

    def settle(self, quiet):
        """Seconds from the last key until the last of the drawing that followed it."""
        last, deadline = self.since, time.monotonic() + quiet + 60
        while self.read(quiet):
            last = time.perf_counter()
            assert time.monotonic() < deadline, "it never stopped drawing"
        return last - self.since

    def exit_status(self, seconds=30):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, "it never ended"
            self.read(0.02)
        self.settle(0)
        return self.process.returncode
