"""The lines above the lanes: where the run stands, the call being made, and what needs the user's attention."""

import json
from collections import Counter
from collections.abc import Iterator

from msgspec import UNSET

from stepscope.analysis.findings import SEVERITIES
from stepscope.analysis.wording import count, duration, names, preview, step_name
from stepscope.control.feed import Feed
from stepscope.control.replay import Replay
from stepscope.control.workbench import Workbench
from stepscope.events.commands import Fork, Resume
from stepscope.events.schema import Loaded
from stepscope.events.topology import GraphInfo
from stepscope.ui.inspector.findings_tab import MARKS
from stepscope.ui.lanes.draw import OUTCOMES
from stepscope.ui.line import Line, fit, wrap

MAX_NOTICE_LINES = 3
_ROOM_FOR_NAME_AND_MODES = 35
_APIS = {"sync": "stream()", "async": "astream()"}


def status_line(feed: Feed, width: int) -> Line:
    run, roomy = feed.run, width >= 100
    gap = " " * (5 if roomy else 2)
    rest, standing = Line(gap), _phase(feed).add(gap)
    if run:
        standing.add(duration(run.now)).add(gap).extend(_findings(feed, roomy))
    if isinstance(feed, Workbench):
        mode = run.root.mode if run else feed.mode
        both = mode is None or standing.width + _ROOM_FOR_NAME_AND_MODES <= width
        for each, api in _APIS.items():
            if both or each == mode:
                rest.add(f"[{api}]" if each == mode else api, "bold accent" if each == mode else "muted")
                rest.add(" / " if both and each == "sync" else gap, "muted")
    rest.extend(standing)
    name = Line(" stepscope", "bold").add(" · ", "muted") if width >= 90 else Line(" ")
    label = feed.label if Line(feed.label).width <= 30 else "…" + feed.label[-29:]
    return name.add(fit(label, max(width - name.width - rest.width, 8)), "bold").extend(rest)


def _phase(feed: Feed) -> Line:
    run, phase = feed.run, feed.phase
    if isinstance(feed, Replay) and feed.progress is not None:
        return Line(f"… reading {feed.progress:.0%}", "accent")
    if run and (run.status != "running" or feed.chosen):
        glyph, style = OUTCOMES[run.status]
        return Line(f"{glyph} {run.status}", f"bold {style}")
    if step := feed.paused_step:
        return Line(f"‖ paused before {step_name(step)}", "bold accent")
    if phase == "ready":
        return Line("‖ paused at the start", "bold accent")
    if phase in ("unloadable", "ended"):
        return Line("✗ did not load" if phase == "unloadable" else "✗ ended", "bold error")
    if phase == "loading":
        return Line("… loading", "muted")
    return Line(f"▶ running step {run.root.steps[-1].number}" if run and run.root.steps else "▶ running", "bold good")


def _findings(feed: Feed, roomy: bool) -> Line:
    found = Counter(finding.severity for finding in feed.findings(feed.run).all) if feed.run else Counter()
    line = Line("" if found else "no findings", "muted")
    for severity in SEVERITIES:
        if number := found[severity]:
            told = count(number, severity) if roomy or len(found) == 1 else str(number)
            line.add(f"{MARKS[severity]} {told}  ", f"bold {severity}")
    return line


def call_line(feed: Feed, width: int) -> Line:
    run, runs, line = feed.run, feed.runs, Line(" ")
    if run and len(runs) > 1:
        line.add(f"run {runs.index(run) + 1:,} of {len(runs):,}", "bold").add(" (R) · ", "muted")
    if isinstance(feed, Workbench) and not feed.chosen:
        if feed.session.loaded is None:
            return line
        call, checkpointer, more = _call(feed, feed.session.loaded), feed.session.loaded.checkpointer, ""
    elif run:
        root, info = run.root, run.process.info
        call = f"{root.graph.name}.{root.api}(stream_mode={json.dumps(root.stream_modes)})"
        checkpointer, more = root.checkpointer, f" · pid {info.pid} on {info.host}"
    else:
        return line
    parts = [call, f"checkpointer: {checkpointer or 'none'}"]
    # Whether a database is being written must not be what gets cut off.
    if checkpointer and line.width + len(" · ".join(parts)) > width:
        parts.reverse()
    return line.add(" · ".join(parts) + more, "muted")


def _call(bench: Workbench, loaded: Loaded) -> str:
    options, invocation = bench.options, bench.invocation
    arguments = ["input"]
    if isinstance(invocation, Resume):
        arguments = ["None" if invocation.answer is UNSET else "Command(resume=…)"]
    if isinstance(invocation, Fork):
        arguments = ["None", "config of a fork"]
    elif options.config or loaded.checkpointer:
        arguments.append("config")
    arguments += ["context=…"] if options.context is not None else []
    arguments.append(
        f"stream_mode={json.dumps(loaded.stream_modes if options.stream_modes else loaded.stream_modes[0])}"
    )
    arguments += ["subgraphs=True"] if options.subgraphs else []
    return f"{_APIS[loaded.mode][:-1]}{', '.join(arguments)})"


def notice_lines(feed: Feed, width: int, problems_seen: int) -> list[Line]:
    lines = [
        Line(" ").sentence(text, style)
        for notice, style in _notices(feed, problems_seen)
        for text in wrap(notice[:600], width - 2)
    ]
    return lines[:MAX_NOTICE_LINES]


def _notices(feed: Feed, problems_seen: int) -> Iterator[tuple[str, str]]:
    step, run = feed.paused_step, feed.latest
    if step and (reason := feed.pause_reasons.get(step, "step")) != "step":
        yield f"‖ Paused: {reason}.", "accent"
    if run and (called := [node for node in feed.breakpoints.nodes if node in run.root.called_nodes]):
        yield f"No pause at {names(called)}: a run pauses between steps, and a `@task` runs within one.", "warning"
    if isinstance(feed, Workbench):
        if feed.watcher and feed.watcher.changed:
            yield f"{feed.watcher.changed} has changed. Press r to reload.", "warning"
        if run and run.status == "interrupted" and feed.phase == "ended":
            questions = run.root.questions
            asked = (
                f"The graph asks {preview(questions[0].value, 200)}"
                if questions
                else "The graph stopped at an interrupt"
            )
            more = f", and {len(questions) - 1} more" if len(questions) > 1 else ""
            yield f"{asked}{more}. Press a to {'answer' if questions else 'go on'}.", "warning"
        known = {name for graph in feed.graphs.values() for name in graph.nodes}
        if feed.phase == "ready" and (unknown := [node for node in feed.breakpoints.nodes if node not in known]):
            yield f"There is a breakpoint on {names(unknown)}, but no such node is known yet. B lists them.", "warning"
        awaited = _async_only(feed.graph, feed.graphs) if feed.graph and feed.mode == "sync" else []
        if awaited and feed.phase in ("ready", "paused", "running"):
            yield f"! stream() will fail on reaching {names(awaited)}: `async def` needs astream(). Press m.", "warning"
    if problems := feed.trace.problems[problems_seen:]:
        more = f" ({len(problems) - 1} more under Findings)" if len(problems) > 1 else ""
        yield f"{problems[0]}{more} Esc hides this.", "warning"


def _async_only(graph: GraphInfo, graphs: dict[int, GraphInfo]) -> list[str]:
    found = [name for name, node in graph.nodes.items() if node.kind == "async"]
    inner = [graphs.get(each) for node in graph.nodes.values() if node.kind == "subgraph" for each in node.subgraphs]
    return found + [name for each in inner if each for name in _async_only(each, graphs)]
