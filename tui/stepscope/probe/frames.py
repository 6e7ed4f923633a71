"""Tell the user's code from the engine's and our own, in stacks and tracebacks."""

import os
import sysconfig
import traceback
from functools import lru_cache
from types import FrameType
from typing import Any

from stepscope.events.masking import SECRETS, mask_assignments
from stepscope.events.schema import ErrorInfo

MAX_MESSAGE = 20_000

_OURS = tuple(os.path.join(os.path.dirname(os.path.dirname(__file__)), part) for part in ("probe", "executor"))
_ENGINE = tuple(f"{os.sep}{name}{os.sep}" for name in ("langgraph", "langchain_core"))
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def _is_installed(filename: str) -> bool:
    return "site-packages" in filename or "dist-packages" in filename


@lru_cache(maxsize=1024)
def is_engine(filename: str) -> bool:
    package = filename.rpartition("-packages")[2]
    return _is_installed(filename) and package.startswith(_ENGINE)


@lru_cache(maxsize=1024)
def is_plumbing(filename: str) -> bool:
    standard = filename.startswith((_STANDARD_LIBRARY, "<frozen")) and not _is_installed(filename)
    return standard or filename.startswith(_OURS) or is_engine(filename)


def _users_place(places: list[tuple[str, int | None]]) -> str | None:
    """The innermost line of the user's own; failing that, of a library other than the engine."""
    candidates = [place for place in places if not is_plumbing(place[0])]
    own = [place for place in candidates if not _is_installed(place[0])]
    return "{}:{}".format(*(own or candidates)[-1]) if candidates else None


def place_in(frame: FrameType | None) -> str | None:
    """Where the code that the engine called has got to."""
    places: list[tuple[str, int | None]] = []
    while frame and not frame.f_code.co_filename.startswith(_OURS) and frame.f_code.co_name != "_run":
        places.insert(0, (frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return _users_place(places)


def free_text(text: str) -> str:
    if len(text) > MAX_MESSAGE:
        text = f"{SECRETS.mask(text[: 2 * MAX_MESSAGE])[:MAX_MESSAGE]}… [cut: {len(text):,} characters in all]"
    return mask_assignments(text)


def describe_error(error: BaseException, values: bool = True) -> ErrorInfo:
    report = traceback.TracebackException.from_exception(error)
    where = _users_place([(frame.filename, frame.lineno) for frame in report.stack])
    notes = [note for note in getattr(error, "__notes__", ()) if isinstance(note, str)]
    if not values:
        engine_notes = [note for note in notes if note.startswith(("Before task with", "During task with"))]
        return ErrorInfo(type(error).__name__, where=where, notes=engine_notes)
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [frame for frame in link.stack if not is_plumbing(frame.filename)]
        link = link.__cause__ or link.__context__
    return ErrorInfo(
        type(error).__name__,
        free_text(str(report)),
        free_text("".join(report.format())),
        where,
        [free_text(note) for note in notes],
        _invalid_fields(error),
    )


def _invalid_fields(error: Any) -> list[list[str | int]]:
    if type(error).__name__ == "ValidationError" and type(error).__module__.startswith("pydantic"):
        return [list(problem["loc"]) for problem in error.errors()[:20]]
    return []
