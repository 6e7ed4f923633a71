"""The commands."""

import gc
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stepscope.cli import console
from stepscope.cli.options import run_options
from stepscope.control.launch import RunOptions
from stepscope.control.targets import TargetError, resolve
from stepscope.events import tracefile

WRONG_CALL = 2
CTRL_C = 130
_TRACE = click.Path(path_type=Path)


class _Stepscope(click.Group):
    """Anything that is not a command is a target to open."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (TargetError, tracefile.TraceError) as error:
            console.remark(f"stepscope: {error}")
            sys.exit(WRONG_CALL)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            console.remark(f"stepscope: {error}")
            sys.exit(WRONG_CALL)
        except KeyboardInterrupt:
            sys.exit(CTRL_C)


@click.group(
    cls=_Stepscope,
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="[TARGET | COMMAND ...]",
)
@click.version_option(package_name="stepscope", prog_name="stepscope")
def main() -> None:
    """Step through a real LangGraph run: lanes, thread hops and reducer merges.

    A TARGET is a sample, file.py[:name], package.module:name, a graph in ./langgraph.json,
    path/langgraph.json[:name], or a trace.

    \b
    Examples:
      stepscope                                  pick a graph, a sample or a trace
      stepscope research                         step through a sample
      stepscope agent.py:graph --mode async      step through your own graph
      stepscope report agent.py --input @in.json --fail-on warning
      stepscope record -o run.jsonl -- python app.py
      stepscope compare research                 sync against async
      stepscope export run.jsonl --to perfetto -o run.json
    """


@main.command("open")
@click.argument("target", required=False)
@click.option("--break", "breakpoints", multiple=True, metavar="NODE", help="Pause before this node. Repeatable.")
@run_options
def open_app(target: str | None, breakpoints: tuple[str, ...], options: RunOptions) -> None:
    """Open the app on TARGET, paused. The word `open` may be left out."""
    source = resolve(target) if target else None
    if isinstance(source, Path) and not source.exists():
        raise TargetError(f"{source} does not exist.")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise TargetError("The app needs a terminal. For a pipe or a script, use `stepscope report TARGET`.")
    # A full collection walks the whole model, a stall of a second at 100,000 tasks, and the model is never garbage.
    gc.set_threshold(20_000, 5, 1_000_000)
    # Textual reads this once, on import. At its own 60, a key can wait a whole frame before anything is drawn.
    os.environ["TEXTUAL_FPS"] = "250"
    from stepscope.ui.app import run_app

    del os.environ["TEXTUAL_FPS"]
    sys.exit(run_app(source, options, breakpoints))


@main.command()
@click.argument("target")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--values", is_flag=True, help="Include the state after each step.")
@click.option(
    "--fail-on", type=click.Choice(["error", "warning", "hint"]), help="Exit with 1 on such a finding, or a worse."
)
@click.option("--ignore", multiple=True, metavar="CODE", help="Leave out a kind of finding. Repeatable.")
@click.option("-o", "--output", type=_TRACE, metavar="TRACE", help="Also save the trace.")
@run_options
def report(
    target: str,
    as_json: bool,
    values: bool,
    fail_on: Any,
    ignore: tuple[str, ...],
    output: Path | None,
    options: RunOptions,
) -> None:
    """Run or read TARGET, and print what happened."""
    from stepscope.analysis.findings import SEVERITIES, Findings, codes
    from stepscope.cli.sources import Cancelled, obtain
    from stepscope.output import json_report, text_report

    if unknown := [code for code in ignore if code not in codes()]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(sorted(codes()))}.", param_hint="--ignore")
    try:
        trace, cancelled = obtain(resolve(target), options, output), False
    except Cancelled as so_far:
        trace, cancelled = so_far.trace, True
    checked = {run: Findings(run, trace.runs, ignore) for run in trace.runs}
    for each in checked.values():
        each.update()
    findings = {run: each.all for run, each in checked.items()}
    for fault in dict.fromkeys(fault for each in checked.values() for fault in each.faults):
        trace.complain(fault)
        console.remark(f"stepscope: {fault}")
    if as_json:
        console.result(json_report.as_json(json_report.json_report(findings, trace.problems, values)))
    else:
        console.result(text_report.text_report(findings, values))
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    met = any(finding.severity in failing for found in findings.values() for finding in found)
    sys.exit(CTRL_C if cancelled else int(met or any(run.status == "error" for run in trace.runs)))


@main.command(context_settings={"allow_interspersed_args": False})
@click.option("-o", "--output", type=_TRACE, required=True, metavar="TRACE", help="A new .jsonl file, or a folder.")
@click.option("--no-values", is_flag=True, help="Keep only structure and timing.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def record(output: Path, no_values: bool, command: tuple[str, ...]) -> None:
    """Run any Python program unchanged, and record each graph run in it."""
    from stepscope.control.recorded import run_recorded

    tracefile.create(output)
    try:
        status, remarks = run_recorded(command, output, not no_values)
    except OSError as error:
        if output.is_file():
            output.unlink()
        raise TargetError(f"Cannot run {command[0]}: {error.strerror}.") from None
    for remark in remarks:
        console.remark(f"stepscope: {remark}")
    sys.exit(status)


@main.command()
@click.argument("trace", type=_TRACE)
@click.option("--to", "target", type=click.Choice(["perfetto", "otlp"]), required=True)
@click.option("-o", "--output", type=_TRACE, metavar="FILE", help="Write to this new file.")
@click.option("--values", is_flag=True, help="Include inputs, writes, messages and the text of errors.")
def export(trace: Path, target: str, output: Path | None, values: bool) -> None:
    """Hand a trace to other tools.

    Without -o, `perfetto` goes to standard output, and `otlp` to the receiver that the OTEL_* variables name.
    """
    from stepscope.cli.exports import export_trace

    export_trace(trace, target, output, values)


@main.command()
@click.argument("first", metavar="TARGET")
@click.argument("second", metavar="[TARGET]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@run_options
def compare(first: str, second: str | None, as_json: bool, options: RunOptions) -> None:
    """Run one graph in each mode, or compare two targets or traces. Of a trace, its last run is taken."""
    from stepscope.analysis import comparison
    from stepscope.cli.sources import obtain
    from stepscope.output import comparison_report, json_report

    source = resolve(first)
    if second:
        traces = [obtain(each, options) for each in (source, resolve(second))]
    elif isinstance(source, Path):
        raise TargetError(f"{first} is a trace, which cannot be run again. Name a second one to compare it with.")
    elif options.mode:
        raise TargetError("With one target, `compare` runs both modes: leave out --mode.")
    else:
        traces = [obtain(source, replace(options, mode="sync")), obtain(source, replace(options, mode="async"))]
    for name, trace in zip((first, second or first), traces, strict=True):
        if not trace.runs:
            raise TargetError(f"{name} holds no run.")
    result = comparison.compare(traces[0].runs[-1], traces[1].runs[-1])
    if as_json:
        console.result(json_report.as_json(comparison_report.comparison_json(result)))
    else:
        console.result(comparison_report.comparison_text(result))
    sys.exit(int(any(trace.runs[-1].status == "error" for trace in traces)))
