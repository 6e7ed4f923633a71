"""The options shared by every command that runs a graph."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from stepscope.control.launch import STREAM_MODES, RunOptions
from stepscope.control.targets import TargetError, parse_json, read_env_file, read_text


class Json(click.ParamType[Any]):
    name = "JSON"

    def __init__(self, shape: Any = Any) -> None:
        self._shape = shape

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            text = read_text(Path(value[1:]).expanduser()) if value.startswith("@") else value
            # Boxed, because click takes a bare None for an option that was not given.
            return [parse_json(text, self._shape)]
        except TargetError as error:
            self.fail(str(error), param, ctx)
        except ValueError as error:
            source = f"{value[1:]}: " if value.startswith("@") else ""
            self.fail(
                f'{source}{error}. Give JSON, such as \'{{"topic": "refunds"}}\' or \'"yes"\', or @file.', param, ctx
            )


def _stream_modes(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    modes = tuple(mode.strip() for entry in given for mode in entry.split(","))
    if unknown := [mode for mode in modes if mode not in STREAM_MODES]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(STREAM_MODES)}.")
    return modes


def _checkpointer(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    if given in (None, "memory", "own"):
        return given
    if not given.startswith("sqlite:"):
        raise click.BadParameter(f"{given!r} is not memory, own or sqlite:PATH.")
    return f"sqlite:{Path(given.removeprefix('sqlite:')).expanduser().absolute()}"


_OPTIONS = [
    click.option("--mode", type=click.Choice(["sync", "async"]), help="Call stream() or astream()."),
    click.option("--input", "input_", type=Json(), help="The graph's input: JSON or @file."),
    click.option("--config", type=Json(dict[str, Any]), help="The run's config: JSON or @file."),
    click.option("--context", type=Json(), help="The run's context: JSON or @file."),
    click.option("--stream-mode", multiple=True, metavar="MODE", callback=_stream_modes, help="Repeatable."),
    click.option("--subgraphs", is_flag=True, help="Pass subgraphs=True."),
    click.option("--env-file", type=click.Path(path_type=Path), help="Variables for the graph's process."),
    click.option(
        "--checkpointer",
        metavar="memory|own|sqlite:PATH",
        callback=_checkpointer,
        help="Only `own` writes to a persistent checkpointer.",
    ),
    click.option("--resume", multiple=True, type=Json(), help="An answer to an interrupt. Repeatable."),
]


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes them on as one argument, `options`."""

    @wraps(command)
    def collect(**given: Any) -> None:
        env_file = given.pop("env_file")
        options = RunOptions(
            mode=given.pop("mode"),
            input=(given.pop("input_") or [msgspec.UNSET])[0],
            config=(given.pop("config") or [None])[0],
            context=(given.pop("context") or [None])[0],
            stream_modes=given.pop("stream_mode"),
            subgraphs=given.pop("subgraphs"),
            environment=read_env_file(env_file) if env_file else {},
            checkpointer=given.pop("checkpointer"),
            resumes=tuple(answer for (answer,) in given.pop("resume")),
        )
        command(options=options, **given)

    decorated: Callable[..., None] = collect
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
