"""Every change to the board, as a signed record in a stream that nothing trims.

The board is folded from that stream, and the service has no file. So a backup of the streams holds
all of memory, and erasing a task's records leaves nothing of its facts or their embeddings.
"""

import asyncio
import base64
import contextlib
import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from folkmoot.bus.connection import LostSwap, Stored
from folkmoot.bus.pull import follow
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.project.embedding import Embedder, Vector
from folkmoot.protocols.memory import ERASED, MAX_FACTS, Fact
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, token
from folkmoot.wire.envelope import UNTRUSTED, notice
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR, FACTS, MEMORY

from .access import Asker, scope_of
from .board import Board

log = logging.getLogger("folkmoot.memory")

_WRITTEN = "folkmoot.memory.written/1"
_SUMMED_UP = "folkmoot.memory.summed-up/1"
_FORGOTTEN = "folkmoot.memory.forgotten/1"
_EMBEDDED = "folkmoot.memory.embedded/1"


class Ledger:
    def __init__(self, member: Member, board: Board, embedder: Embedder | None) -> None:
        self.done: dict[str, int] = {}
        """The requests that have been carried out, and how many facts each touched."""
        self._member = member
        self._bus = member.bus
        self._board = board
        self._embedder = embedder
        self._position = 0
        self._folding = asyncio.Lock()
        self._erased: set[str] = set()
        self._unembedded: dict[str, tuple[str, str]] = {}
        """Facts that this model has not embedded, with their subjects and shelves."""

    # Writing.

    async def write(
        self, asker: Asker, shelf: str, notes: list[Json], vectors: Sequence[Vector], taint: bool
    ) -> None:
        embedded = self._packed([fact_id(asker, n) for n in range(len(notes))], vectors)
        record = {**_signature(asker, shelf, taint), **embedded, "notes": notes}
        await self._store(subjects.facts(asker.request.envelope.task, shelf), _WRITTEN, record)

    async def sum_up(self, asker: Asker, shelf: str, summary: Json, taint: bool) -> None:
        record = {**_signature(asker, shelf, taint), "notes": [summary]}
        await self._store(subjects.summaries(token(shelf)), _SUMMED_UP, record)

    async def forget(self, asker: Asker, ids: list[str]) -> None:
        """The record holds no content, so it can outlive the erasure of the task that asked."""
        record = {"source": asker.request.id.hex(), "ids": ids}
        await self._store(subjects.WITHDRAWALS, _FORGOTTEN, record)

    async def _store(self, subject: str, kind: str, record: Json, after: int | None = None) -> None:
        signed = self._member.sign(notice(MEMORY, kind, record, self._member.now()))
        await self._bus.store(subject, signed.SerializeToString(), after=after)
        await self.catch_up()

    def _packed(self, ids: Sequence[str], vectors: Sequence[Vector]) -> Json:
        packed = (base64.b64encode(each.tobytes()).decode() for each in vectors)
        model = self._embedder.name if self._embedder else ""
        return {"model": model, "vectors": dict(zip(ids, packed, strict=False))}

    # Reading.

    async def follow(self) -> None:
        """Many records at a time, for a start, and then so that erased facts do not linger."""
        async for batch in follow(self._bus, FACTS, 0):
            for stored in batch:
                await self._fold(stored)

    async def rebuilt(self) -> None:
        while await self._bus.next(FACTS, subjects.ANY_FACTS, self._position + 1):
            await self._bus.pause(0.05)
        await self.catch_up()

    async def catch_up(self) -> None:
        """Before each answer, so that none rests on what has been erased."""
        async for stored in self._bus.scan(FACTS, subjects.ANY_FACTS, self._position):
            await self._fold(stored)
        if self._unembedded:
            await self._embed_afresh()

    async def _fold(self, stored: Stored) -> None:
        async with self._folding:
            if stored.position <= self._position:
                return
            if stored.data:  # A restore holds the place of what was erased with an empty one.
                said = await self._member.message(parse(Signed, stored.data))
                self._apply(stored, said.envelope.sender, said.envelope.ontology, said.value)
            self._position = stored.position

    def _apply(self, stored: Stored, signer: str, kind: str, record: Json) -> None:
        board = self._board
        if (signer, kind) == (AUDITOR, ERASED):
            self._erased.add(record["task"])
            board.erase(record["task"])
        elif signer != MEMORY or kind not in (_WRITTEN, _SUMMED_UP, _FORGOTTEN, _EMBEDDED):
            message = f"record {stored.position} of {FACTS} is not this release's, or not memory's"
            raise FolkmootError(Code.MALFORMED, message)
        elif kind == _EMBEDDED:
            self._take_vectors(record)
        elif record["source"] in self.done or record.get("task") in self._erased:
            pass
        elif kind == _FORGOTTEN:
            self.done[record["source"]] = len(record["ids"])
            board.remove(record["ids"])
        else:
            self.done[record["source"]] = len(record["notes"])
            for n, note in enumerate(record["notes"]):
                fact = _fact(record, note, n, stored.position)
                if kind == _SUMMED_UP:
                    board.sum_up(record["shelf"], fact)
                    return
                board.add(record["shelf"], fact, note["replaces"])
                if self._embedder:
                    self._unembedded[fact.id] = stored.subject, record["shelf"]
            self._take_vectors(record)

    def _take_vectors(self, record: Json) -> None:
        if self._embedder and record["model"] == self._embedder.name:
            for id, packed in record["vectors"].items():
                self._board.embed(id, np.frombuffer(base64.b64decode(packed), np.int8))
                self._unembedded.pop(id, None)

    async def _embed_afresh(self) -> None:
        """After a change of model. The vectors are filed with their facts, and erased with them."""
        assert self._embedder
        waiting, self._unembedded = self._unembedded, {}
        filed: dict[str, list[Fact]] = defaultdict(list)
        for id, (subject, shelf) in waiting.items():
            if fact := self._board.get(shelf, id):
                filed[subject].append(fact)
        if count := sum(map(len, filed.values())):
            log.info("embedding %d facts with %s", count, self._embedder.name)
        for subject, facts in filed.items():
            for start in range(0, len(facts), MAX_FACTS):
                some = facts[start : start + MAX_FACTS]
                vectors = await asyncio.to_thread(self._embedder.facts, [f.text for f in some])
                record = self._packed([fact.id for fact in some], vectors)
                self._take_vectors(record)
                if last := await self._bus.last(FACTS, subject):
                    with contextlib.suppress(LostSwap):  # They have just been erased.
                        await self._store(subject, _EMBEDDED, record, after=last.position)


def fact_id(asker: Asker, n: int) -> str:
    return _id(asker.request.id.hex(), n)


def _id(source: str, n: int) -> str:
    return token(source, str(n))[:20]


def _signature(asker: Asker, shelf: str, taint: bool) -> Json:
    said = asker.request.envelope
    return {
        "shelf": shelf,
        "author": asker.name,
        "owner": asker.owner,
        "task": said.task,
        "source": asker.request.id.hex(),
        "at": said.sent_at,
        "untrusted": taint or UNTRUSTED in said.labels,
    }


def _fact(record: Json, note: Json, n: int, position: int) -> Fact:
    return Fact(
        id=_id(record["source"], n),
        scope=scope_of(record["shelf"]),
        key=note.get("key", ""),
        text=note["text"],
        data=note.get("data"),
        version=note["version"],
        sources=tuple(note.get("sources", ())),
        number=position * MAX_FACTS + n,
        **{name: record[name] for name in ("author", "owner", "task", "source", "at", "untrusted")},
    )
