"""Looking for words in a task's messages. Content is never indexed, so that erasure is whole."""

import json
import re

from sqlalchemy import Connection

from folkmoot.archive import log, tables
from folkmoot.audit.leaf import Kind
from folkmoot.wire.errors import Code, FolkmootError

_leaf = tables.leaves.c
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])')
_NOT_WITHIN_A_WORD = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"
"""Only Latin words, as some scripts put nothing between theirs."""


def phrase(text: str) -> re.Pattern[str]:
    """Whole words, or a short id would be found in every hash."""
    if not text.strip():
        raise FolkmootError(Code.INVALID_INPUT, "there is no text to look for")
    return re.compile(_NOT_WITHIN_A_WORD + re.escape(text.strip().casefold()) + _NOT_WITHIN_A_WORD)


def mentions(db: Connection, task: str, sought: re.Pattern[str]) -> bool:
    pages = log.pages(db, _leaf.task == task, _leaf.kind == Kind.MESSAGE)
    return any(sought.search(_plain(leaf.signed.content)) for page in pages for leaf in page)


def _plain(content: bytes) -> str:
    """Its JSON, with each text as it was written."""
    text = content.decode(errors="replace")
    return _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text).casefold()
