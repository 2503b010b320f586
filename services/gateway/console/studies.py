"""What takes a task's whole record to answer. These run in a process of their own."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from folkmoot.archive.precedent import precedent
from folkmoot.archive.proofs import verdict_of
from folkmoot.archive.search import summary
from folkmoot.archive.store import Archive
from folkmoot.audit import blame as blaming
from folkmoot.audit.account import MINUTE, Account, Event, explain
from folkmoot.audit.graph import graph_of
from folkmoot.audit.history import Fault, History
from folkmoot.audit.render_layout import BOX_WIDTH, lay_out
from folkmoot.audit.verifier import CHECKS
from folkmoot.host.caller import unknown_task
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError

from .content import Content

BRIEF_CHARACTERS = 2000
REPLAY_STEPS = 100_000


@dataclass(frozen=True, slots=True)
class Source:
    """Where the archive is, and the public key that its record is judged by."""

    location: Path | str = field(repr=False)
    root: bytes


def task(source: Source, id: str, known: str) -> bytes:
    """All that a task's page shows, or null if its stamp is still `known`."""
    with Archive.open(source.location) as archive:
        if (found := summary(archive, id)) is None:
            raise unknown_task(id)
        record = archive.record(id)
        held = (leaf.data for leaf in record.leaves)
        stamp = digest(encode([found, len(record.spans)]), *held).hex()
        if stamp == known:
            return b"null"
        verdict = verdict_of(archive, id, source.root)
    try:
        account = _for_the_page(explain(record, source.root))
    except Fault:  # The verdict says why.
        account = None
    page = {"stamp": stamp, "summary": found, "account": account, "verdict": verdict}
    return orjson.dumps({**page, "checks": CHECKS})


def content(source: Source, id: str, part: str) -> bytes:
    """Of one message or call, however long."""
    with Archive.open(source.location) as archive:
        graph = graph_of(_history(archive, id, source.root), [])
    held = {m.id: m.content for m in graph.messages} | {c.id: c.result for c in graph.calls}
    if part not in held:
        raise FolkmootError(Code.UNKNOWN_NAME, f"the task {id!r} has no such message or call")
    return orjson.dumps(Content.of(held[part]))


def blame(source: Source, id: str, against: str) -> bytes:
    with Archive.open(source.location) as archive:
        history = _history(archive, id, source.root)
        other = _history(archive, against, source.root) if against else None
        usual = None if other else precedent(archive, history, source.root)
    return orjson.dumps(blaming.blame(history, other, precedent=usual, most_steps=REPLAY_STEPS))


def _for_the_page(account: Account) -> Json:
    graph, erased = account.graph, account.erased_at is not None

    def brief(value: Json, *, gone: bool) -> Content | None:
        return None if gone else Content.of(value, BRIEF_CHARACTERS)

    messages = [replace(m, content=brief(m.content, gone=m.erased)) for m in graph.messages]
    calls = [replace(c, result=brief(c.result, gone=erased)) for c in graph.calls]
    return {
        "erased_at": account.erased_at,
        "input": None if graph.messages[0].erased else Content.of(account.input),
        "output": Content.of(account.output) if account.state == "done" else None,
        "error": account.error,
        "variant": account.variant and str(account.variant),
        "minutes": [_minute(event) for event in account.events if event.act == MINUTE],
        "feedback": [
            replace(each, expected=brief(each.expected, gone=each.expected is None))
            for each in account.feedback
        ],
        "graph": replace(graph, messages=messages, calls=calls),
        "layout": lay_out(graph),
        "box_width": BOX_WIDTH,
        "measures": account.measures,
        "trace": account.trace,
        "refusals": account.refusals,
    }


def _minute(event: Event) -> Json:
    """A team's own coordinator may have written anything in one."""
    facts = dict(event.content)
    told = {key: str(facts.pop(key, ""))[:BRIEF_CHARACTERS] for key in ("kind", "step", "says")}
    shown = Content.of(facts, BRIEF_CHARACTERS) if facts else None
    return {**told, "at_ms": event.at_ms, "agent": event.agent, "facts": shown}


def _history(archive: Archive, id: str, root: bytes) -> History:
    if summary(archive, id) is None:
        raise unknown_task(id)
    try:
        return History(archive.record(id), root)
    except Fault as fault:
        message = f"the record of {id} is {fault.verdict}: {fault}"
        raise FolkmootError(Code.CONFLICT, message) from None
