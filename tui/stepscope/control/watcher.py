"""Notice when a graph's source files change."""

import os
import threading
from collections.abc import Callable


class SourceWatcher:
    def __init__(self, files: list[str], on_change: Callable[[], object]) -> None:
        self.changed: str | None = None
        self.watching = threading.Event()
        self._files = {os.path.realpath(file) for file in files if os.path.exists(file)}
        self._on_change = on_change
        self._stop = threading.Event()
        # Not a daemon: the interpreter aborts if it ends while watchfiles waits.
        threading.Thread(target=self._watch, name="source-watcher").start()

    def stop(self) -> None:
        self._stop.set()

    def _watch(self) -> None:
        from watchfiles import watch

        if not self._files:
            return
        # Folders, because many editors save by replacing the file.
        batches = watch(
            *{os.path.dirname(file) for file in self._files},
            watch_filter=lambda _, path: path in self._files,
            recursive=False,
            stop_event=self._stop,
            step=100,
            rust_timeout=500,
            yield_on_timeout=True,
        )
        for changes in batches:
            self.watching.set()
            if changes:
                self.changed = os.path.basename(next(iter(changes))[1])
                self._on_change()
            if changes or not threading.main_thread().is_alive():
                return
