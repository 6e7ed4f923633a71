"""What stands in for the lanes until there is a run."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import UNSET

from stepscope.control.catalog import docstring_of
from stepscope.control.feed import Feed
from stepscope.control.workbench import Workbench
from stepscope.ui.inspector.values import section
from stepscope.ui.line import reflow
from stepscope.ui.outline import Item


def welcome_items(feed: Feed) -> Iterator[Item]:
    if feed.failure:
        headline, _, details = feed.failure.partition("\n")
        yield Item(headline, style="bold error", value=feed.failure)
        yield Item(details, value=feed.failure)
        yield Item("\nPress r to reload it, or o to open something else.", style="accent")
        return
    if not isinstance(feed, Workbench) or feed.session.loaded is None:
        yield Item(f"Loading {feed.label}…", style="muted")
        return
    file = feed.target.target.file
    if about := docstring_of(Path(file)) if file else "":
        title, _, rest = reflow(about).partition("\n\n")
        yield Item(title[:500], style="bold")
        yield Item(f"{rest[:2000]}\n" if rest else "")
    if feed.needs_input:
        yield Item("The graph has not been called, and needs an input. Press e to type one.", style="accent")
        return
    yield Item("The graph has not been called. Press n to run one step, or space to run it all.", style="accent")
    yield Item("")
    from stepscope.control.memory import masked

    given = feed.options.input
    environment = feed.options.environment_for(feed.target)
    yield section("input", feed.session.loaded.input if given is UNSET else masked(given, environment))
