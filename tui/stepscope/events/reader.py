"""Read the lines of a trace back into events, keeping all that is readable."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from stepscope.events.schema import FORMAT_VERSION, Batch, Event
from stepscope.events.tracefile import TraceError, files_of, size_of

CHUNK_BYTES = 32_768  # small enough to fold between two frames

_DECODER = msgspec.json.Decoder(Event)
_BATCH = re.compile(rb'\[\s*"stepscope"\s*,\s*(\d{1,9})\s*(?:,\s*"([\w-]*)"\s*,\s*(\d{1,18}))?')


class LineDecoder:
    """Turns one source's bytes, in chunks of any size, into events."""

    def __init__(self, name: str, complain: Callable[[str], None]) -> None:
        self.name = name
        self.recognised = False
        self._complain = complain
        self._unfinished: list[bytes] = []
        self._lines_read = 0
        self._batch: Batch | None = None
        self._too_new = False
        self._at_last_line = False

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this chunk completes, led by the batch that they belong to."""
        whole, newline, rest = chunk.rpartition(b"\n")
        if not newline:
            self._unfinished.append(rest)
            return []
        lines = b"".join([*self._unfinished, whole])
        self._unfinished = [rest]
        if not self._lines_read:
            lines = lines.removeprefix(codecs.BOM_UTF8)
        events: list[Event] = [self._batch] if self._batch else []
        events += self._decode(lines)
        self._lines_read += lines.count(b"\n") + 1
        self._batch = next((event for event in reversed(events) if type(event) is Batch), None)
        return events

    def finish(self) -> list[Event]:
        self._at_last_line = True
        return self.feed(b"\n") if any(self._unfinished) else []

    def _decode(self, lines: bytes) -> list[Event]:
        if self._batch and not self._too_new:
            try:
                events: list[Event] = _DECODER.decode_lines(lines)
            except (ValueError, RecursionError):
                pass
            else:
                if all(event.version <= FORMAT_VERSION for event in events if type(event) is Batch):
                    return events
        numbered = enumerate(lines.split(b"\n"), self._lines_read + 1)
        return [event for number, line in numbered if (event := self._decode_line(line, number))]

    def _decode_line(self, line: bytes, number: int) -> Event | None:
        if not line.strip():
            return None
        opening = _BATCH.match(line.lstrip())
        batch = self._open_batch(opening, number) if opening else None
        if self._too_new:
            return None
        try:
            event: Event = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            self._complain(f"{self.name}, line {number}: {self._diagnosis(line, error)}.")
            # A process that was killed in mid-line leaves the next batch's first line stuck to its last.
            stuck = _BATCH.match(line, max(line.rfind(b'["stepscope"'), 0))
            return self._open_batch(stuck, number) if stuck else batch
        self.recognised = True
        return event

    def _diagnosis(self, line: bytes, error: Exception) -> str:
        if b"]\r[" in line:
            return "its lines end in CR alone; save it with LF or CRLF"
        if self._at_last_line and self._batch and line.startswith(b"["):
            return "cut short, as when a program is killed or a disk is full"
        if isinstance(error, UnicodeDecodeError) or b"\0" in line:
            return "not UTF-8 text"
        return f"not a Stepscope event ({str(error)[:200]})"

    def _open_batch(self, opening: re.Match[bytes], number: int) -> Batch | None:
        version = int(opening[1])
        if version > FORMAT_VERSION and not self._too_new:
            self._complain(
                f"{self.name}, line {number}: written in trace format {version}, and this Stepscope reads up to "
                f"{FORMAT_VERSION}. Upgrade Stepscope."
            )
        self._too_new = version > FORMAT_VERSION
        return None if self._too_new else Batch(version, (opening[2] or b"").decode(), int(opening[3] or 0))


class TraceReader:
    """Reads a file or a folder, and on each later call whatever has been added since."""

    def __init__(self, trace: Path, complain: Callable[[str], None]) -> None:
        if not trace.exists():
            raise TraceError(f"{trace} does not exist.")
        self.trace = trace
        self._complain = complain
        self._offsets: dict[Path, int] = {}
        self._decoders: dict[Path, LineDecoder] = {}

    @property
    def bytes_read(self) -> int:
        return sum(self._offsets.values())

    @property
    def recognised(self) -> bool:
        return any(decoder.recognised for decoder in self._decoders.values())

    def size(self) -> int:
        return size_of(self.trace)

    def read(self) -> Iterator[list[Event]]:
        for path in files_of(self.trace):
            if path not in self._decoders:
                name = path.name if path == self.trace else str(path.relative_to(self.trace))
                self._decoders[path] = LineDecoder(name, self._complain)
            decoder = self._decoders[path]
            try:
                with path.open("rb") as file:
                    file.seek(self._offsets.setdefault(path, 0))
                    while chunk := file.read(CHUNK_BYTES):
                        self._offsets[path] += len(chunk)
                        yield decoder.feed(chunk)
            except OSError as error:
                self._complain(f"Cannot read {path}: {error.strerror}.")

    def finish(self) -> Iterator[list[Event]]:
        """Take each file's last line as complete, though it has no line end."""
        return (decoder.finish() for decoder in self._decoders.values())
