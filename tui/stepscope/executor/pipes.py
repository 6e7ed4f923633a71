"""Move the pipes to the viewer out of the graph's reach, and give it standard streams of its own."""

import os


class Pipes:
    def __init__(self) -> None:
        self.commands = os.fdopen(os.dup(0), "rb")
        self._events = os.fdopen(os.dup(1), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self.output, self._sink = os.pipe()
        os.dup2(self._sink, 1)

    def take_stderr(self) -> None:
        """Until now it went to the viewer, which shows it if this process fails to start."""
        os.dup2(self._sink, 2)

    def write_output(self, text: bytes) -> None:
        os.write(self._sink, text)

    def write_events(self, _process: str, lines: bytes) -> None:
        self._events.write(lines)
        self._events.flush()
