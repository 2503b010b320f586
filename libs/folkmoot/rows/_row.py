"""What reading gives: a row, a bad row, or a file that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


@dataclass(frozen=True, slots=True)
class Row:
    """One input from a file."""

    number: int
    """Counts data rows from 1, bad ones too; blank rows, titles and the header are not counted."""
    value: Json | None
    """The input, or None if there is a problem."""
    problem: str = ""
    """The place, the cause and the remedy, if this row could not be read."""


class BadValue(Exception):
    """Spoils one row, and reading goes on. Its text is the cause and the remedy."""


def unreadable(place: object, cause: str, remedy: str) -> FolkmootError:
    return FolkmootError(Code.INVALID_INPUT, f"{place}: {cause}", remedy)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Tells the system's and the decoder's errors as the file's."""
    try:
        yield
    except OSError as error:
        cause = f"the file cannot be read ({error.strerror})"
        raise unreadable(path, cause, "Check its path and permissions.") from None
    except UnicodeError:
        raise unreadable(path, "the text is cut short or damaged", "Save it again.") from None


def shown(text: str) -> str:
    """A user's text, short and escaped enough to stand in a message."""
    return repr(text if len(text) <= 40 else f"{text[:40]}…")
