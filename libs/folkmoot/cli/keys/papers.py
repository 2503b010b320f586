"""The files that pass between a project and those who join it. None holds a private key."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from folkmoot.cli.terminal import compact, show_json
from folkmoot.project import files
from folkmoot.wire.content import Json, decode
from folkmoot.wire.errors import Code, FolkmootError

REQUEST, GRANT = "request", "grant"
INVITATION, INTRODUCTION, VOUCHER = "invitation", "introduction", "voucher"

_MAX_BYTES = 256 * 1024


def put(kind: str, fields: Json, output: Path | None) -> None:
    paper = {**fields, "version": files.VERSION, "kind": kind}
    if output:
        output.write_text(f"{compact(paper)}\n")
    else:
        show_json(paper)


@contextlib.contextmanager
def reading(path: Path, *kinds: str) -> Iterator[Json]:
    """Whatever is then found missing or malformed in it is put down to the file."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES)
        fields = decode(files.text_of(data).encode())
        if fields["kind"] not in kinds or fields["version"] != files.VERSION:
            raise ValueError(
                f"its kind is {fields['kind']!s:.20}, version {fields['version']!s:.9}"
            )
        yield fields
    except (FolkmootError, KeyError, TypeError, ValueError) as error:
        if isinstance(error, FolkmootError) and error.code not in (Code.MALFORMED, Code.FORGED):
            raise
        why = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        maker = {GRANT: "issue", VOUCHER: "issue", INVITATION: "invite"}.get(kinds[0], "request")
        message = f"{path} is no {kinds[0]}: {why[:200]}"
        raise FolkmootError(Code.INVALID_INPUT, message, f"`keys {maker}` makes one.") from None
