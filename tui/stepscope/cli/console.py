"""Standard output holds only a command's result; all else goes to standard error."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

import click

from stepscope.analysis.wording import preview, printable_lines
from stepscope.model import LogLine


def result(content: str | bytes) -> None:
    click.echo(content.encode() if isinstance(content, str) else content, nl=False)


def remark(text: str) -> None:
    click.echo("\n".join(printable_lines(text)), err=True)


def pass_on(line: LogLine) -> None:
    remark(line.value if isinstance(line.value, str) else preview(line.value, 2000))


@contextmanager
def progress(label: str) -> Generator[Callable[[int, int], None]]:
    """Yields a function of (done, total). The bar shows only on a terminal, and is gone afterwards."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(label, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)
