"""Files as facts: a passage of a document, or a row of a table."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from folkmoot.flow.fields import suggest
from folkmoot.protocols.memory import Note
from folkmoot.rows import read_prose, read_rows
from folkmoot.wire.errors import Code, FolkmootError

PASSAGE = 600
"""The most characters in one, its heading aside. Small embedding models read little more."""

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx")
_PROSE = (".txt", ".md", ".markdown", ".rst")
_HEADING = re.compile(r"^#{1,6} +(.+)$", re.MULTILINE)
_FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
_BREAK = re.compile(r"\n\s*\n|(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])")


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Of a folder, those of the known kinds that are not hidden."""
    found = []
    for path in paths:
        inside = [
            each
            for each in sorted(path.rglob("*"))
            if each.suffix.lower() in (*_TABLES, *_PROSE)
            and each.is_file()
            and not any(part.startswith((".", "~$")) for part in each.relative_to(path).parts)
        ]
        if path.is_dir() and not inside:
            raise _bad(path, "the folder holds no document", f"Give {', '.join(_PROSE + _TABLES)}.")
        found += inside or [path]
    return list(dict.fromkeys(found))


def notes_of(path: Path, name: str, column: str) -> list[Note]:
    """Each has the key `name#n`, so loading a file again replaces what it held."""
    is_table = path.suffix.lower() in _TABLES
    parts = _rows(path, column) if is_table else ((p, None) for p in passages(read_prose(path)))
    notes = []
    for n, (text, data) in enumerate(parts, 1):
        try:
            notes.append(Note(text=text, data=data, key=f"{name}#{n}"))
        except ValidationError as error:
            fault = error.errors()[0]
            what = f"row {n}, {fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}"
            raise _bad(path, what, "Mend or remove it.") from None
    if not notes:
        raise _bad(path, "the file is empty", "Leave it out.")
    return notes


def passages(document: str) -> Iterator[str]:
    """Whole sentences where they fit. Each passage begins with its Markdown heading, if any."""
    document = _FENCED.sub(lambda code: textwrap.indent(code[0], " "), document)
    sections = ["", *_HEADING.split(document)]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        lead, passage = f"{heading.strip()[:100]}: " if heading else "", ""
        for sentence in _BREAK.split(body):
            for piece in textwrap.wrap(" ".join(sentence.split()), PASSAGE, break_on_hyphens=False):
                if passage and len(passage) + len(piece) >= PASSAGE:
                    yield lead + passage
                    passage = ""
                passage = f"{passage} {piece}".lstrip()
        if passage:
            yield lead + passage


def _rows(path: Path, column: str) -> Iterator[tuple[str, object]]:
    for row in read_rows(path):
        if row.problem:
            raise FolkmootError(Code.INVALID_INPUT, row.problem)
        fields = dict(row.value) if isinstance(row.value, dict) else {column: row.value}
        named = next((name for name in fields if name.casefold() == column.casefold()), None)
        if named is None:
            remedy = f"Name the one with the text in --column. {suggest(column, fields)}"
            raise _bad(path, f"row {row.number} has no {column!r}", remedy)
        text = fields.pop(named)
        yield "" if text is None else str(text), fields or None


def _bad(path: Path, what: str, remedy: str) -> FolkmootError:
    return FolkmootError(Code.INVALID_INPUT, f"{path}: {what}", remedy)
