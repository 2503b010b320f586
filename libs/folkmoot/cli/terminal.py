"""Results go to standard output and all else to standard error. Agents' text stays text."""

import contextlib
import re
import sys
from datetime import UTC, datetime

import orjson

from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

FAILED, BAD_INPUT, UNREACHABLE = 1, 2, 3

_MISTAKES = (
    Code.BAD_CONFIG,
    Code.CONFLICT,
    Code.INVALID_INPUT,
    Code.MALFORMED,
    Code.TOO_LARGE,
    Code.UNKNOWN_NAME,
    Code.UNKNOWN_TASK,
)
# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def exit_code(error: FolkmootError) -> int:
    if error.code == Code.UNREACHABLE:
        return UNREACHABLE
    return BAD_INPUT if error.code in _MISTAKES else FAILED


def explained(raised: BaseException) -> FolkmootError | None:
    """The error to show for an exception, or None if it is a bug, and deserves its traceback."""
    if isinstance(raised, BaseExceptionGroup):
        return next(filter(None, map(explained, raised.exceptions)), None)
    if isinstance(raised, OSError) and raised.filename:
        return FolkmootError(Code.BAD_CONFIG, f"{raised.filename}: {raised.strerror}")
    return raised if isinstance(raised, FolkmootError) else None


def show(line: str = "") -> None:
    print(_safe(line), flush=True)


def show_json(value: Json) -> None:
    show(compact(value))


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # It may be a log on a full disk.
        print(_safe(line), file=sys.stderr, flush=True)


def compact(value: Json, width: int = 0) -> str:
    text = orjson.dumps(value).decode()
    return f"{text[: width - 1]}…" if 0 < width < len(text) else text


def moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(min(milliseconds // 1000, 2**37), UTC).isoformat()


def show_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _safe(line: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def counted(number: int, noun: str) -> str:
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else ending}"
