"""What is typed into the search box."""

import re

from folkmoot.archive.search import Query
from folkmoot.project.keys import Keys
from folkmoot.wire.envelope import SUBJECT
from folkmoot.wire.errors import Code, FolkmootError

_FIELDS = "flow", "agent", "owner", "subject", "label"
_FILTER = re.compile(rf'(?<!\S)((?ai:{"|".join(_FIELDS)})):(?:"([^"]*)"?|(\S*))')


def query_of(typed: str, keys: Keys) -> Query:
    """`agent:critic subject:"Ann Lee" ticket-4`: filters, and the rest is part of an id or flow."""
    given: dict[str, list[str]] = {field: [] for field in _FIELDS}
    for field, quoted, bare in _FILTER.findall(typed):
        if value := quoted or bare:  # One with no value is still being typed.
            given[field.lower()].append(value)
    if len(given["flow"]) > 1:
        raise FolkmootError(Code.INVALID_INPUT, "a task has one flow", "Keep one `flow:`.")
    return Query(
        text=_FILTER.sub("", typed).strip(),
        flow="".join(given["flow"]),
        agents=tuple(name.lower() for name in given["agent"]),
        owners=tuple(name.lower() for name in given["owner"]),
        labels=(
            *((SUBJECT, keys.subject_label(person)) for person in given["subject"]),
            *(label.partition("=")[::2] for label in given["label"]),
        ),
    )
