"""What each of memory's skills does."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from folkmoot.project.embedding import Embedder, Vector
from folkmoot.protocols import memory as asked
from folkmoot.protocols.memory import Fact, Facts, Forgotten, History, Likeness, Ranked, Recalled
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

from .access import Asker, scope_of
from .board import Board
from .index import Index
from .ledger import Ledger, fact_id
from .telling import recalled, recounted, sendable

_QUERY_TOKENS = 2000
_CANDIDATES = 4
"""For each fact that is wanted, as some are repeats or too long."""
_MOST_FORGOTTEN = 20_000
"""At once, as their ids must fit a record."""


@dataclass(frozen=True, slots=True)
class Answer:
    output: object
    drawn_on: Sequence[Fact] = ()
    """The facts whose words it passes on."""
    changed: str = ""
    """The scope that was changed."""
    ids: Sequence[str] = ()


class Skills:
    def __init__(self, board: Board, ledger: Ledger, embedder: Embedder | None) -> None:
        self._board = board
        self._ledger = ledger
        self._embedder = embedder
        self._writing = asyncio.Lock()

    async def remember(self, asker: Asker, request: asked.Remember) -> Answer:
        shelf, notes = asker.shelf(request.scope, write=True), request.notes
        vectors = await self._embedded([note.text for note in notes])
        async with self._writing:
            if await self._is_new(asker):
                asker.require_room(self._board)
                numbered = self._numbered(shelf, notes)
                await self._ledger.write(asker, shelf, numbered, vectors, request.untrusted)
        ids = [fact_id(asker, n) for n in range(len(notes))]
        if not (facts := sendable(self._found([shelf], ids))):
            raise FolkmootError(Code.CONFLICT, "it was withdrawn as soon as it was written")
        return Answer(Facts(facts), [f for f in facts if f.conflicts], scope_of(shelf), ids)

    async def recall(self, asker: Asker, request: asked.Recall) -> Answer:
        query, vector = await self.question(request.query)
        await self._ledger.catch_up()
        shelves = asker.shelves(request.scope, self._board)
        found = self._board.search(query, vector, shelves, _CANDIDATES * request.limit + 20)
        good = (fact for fact in found if fact.score and fact.score >= request.least)
        told: Recalled = recalled(good, request.tokens, request.limit)
        return Answer(told, told.facts)

    async def browse(self, asker: Asker, request: asked.Browse) -> Answer:
        await self._ledger.catch_up()
        board, shelves = self._board, asker.shelves(request.scope, self._board)
        if request.ids is None:
            each = (board.facts(s, request.key, versions=request.versions) for s in shelves)
            found = [fact for facts in each for fact in facts]
        else:
            found = self._found(shelves, request.ids)
        found = [f for f in found if f.number > request.after and f.key.startswith(request.prefix)]
        found.sort(key=lambda fact: fact.number)
        facts = sendable([board.disputed(fact) for fact in found[: request.limit]])
        return Answer(Facts(facts), facts)

    async def forget(self, asker: Asker, request: asked.Forget) -> Answer:
        async with self._writing:
            is_new = await self._is_new(asker)
            shelves = asker.existing(request.scope, self._board, write=True)
            if is_new and (ids := self._withdrawn(shelves, request)):
                await self._ledger.forget(asker, ids)
        count = self._ledger.done.get(asker.request.id.hex(), 0)
        return Answer(Forgotten(count), changed=scope_of(shelves[0]) if count else "")

    async def similar(self, asker: Asker, request: asked.Similar) -> Answer:
        query, vector = await self.question(request.query)
        names = sorted(request.among, reverse=True)  # The last of equals comes first.
        texts = [asked.clipped(request.among[name], _QUERY_TOKENS) for name in names]
        index = Index(self._board.index.keywords)
        for text in texts:
            index.show(index.add(text), 0)
        for row, embedded in enumerate(await self._embedded(texts)):
            index.embed(row, embedded)
        scored = index.search(query, vector, [0], len(names))
        return Answer(Ranked([Likeness(names[row], score) for row, score in scored]))

    async def history(self, asker: Asker, request: asked.Recount) -> Answer:
        shelf = asker.shelf(str(request.conversation))
        await self._ledger.catch_up()
        summaries = self._board.summaries(shelf).values()
        summary = max(summaries, key=lambda each: self._reach(shelf, each), default=None)
        reach = self._reach(shelf, summary) if summary else 0
        turns = [turn for turn in self._board.facts(shelf) if turn.number > reach]
        told = recounted(summary, turns, request.tokens)
        if not asker.may(shelf, write=True):
            told = History(told.facts, told.text, told.tokens, told.omitted)
        backlog = self._found([shelf], told.backlog.sources) if told.backlog else []
        return Answer(told, [*told.facts, *backlog])

    async def compact(self, asker: Asker, request: asked.Compact) -> Answer:
        """Nothing is stored if a source has gone meanwhile."""
        shelf = asker.shelf(str(request.conversation), write=True)
        async with self._writing:
            is_new, sources = await self._is_new(asker), self._found([shelf], request.sources)
            if is_new and len(sources) == len(request.sources):
                asker.require_room(self._board)
                version = len(self._board.summaries(shelf)) + 1
                summary = {"text": request.text, "sources": request.sources, "version": version}
                await self._ledger.sum_up(asker, shelf, summary, any(f.untrusted for f in sources))
        return Answer(Facts(self._found([shelf], [fact_id(asker, 0)])))

    async def _is_new(self, asker: Asker) -> bool:
        """A request comes again if the service died before it had answered."""
        await self._ledger.catch_up()
        return asker.request.id.hex() not in self._ledger.done

    def _numbered(self, shelf: str, notes: Sequence[asked.Note]) -> list[Json]:
        last: dict[str, int] = {}
        numbered = []
        for note in notes:
            before = last.get(note.key) or self._board.last_version(shelf, note.key)
            last[note.key] = before + 1 if note.key else 1
            numbered.append({**note.model_dump(), "version": last[note.key]})
        return numbered

    def _withdrawn(self, shelves: Sequence[str], request: asked.Forget) -> list[str]:
        named = self._found(shelves, request.ids)
        keys = {fact.key for fact in named if fact.key}
        ids = [
            fact.id
            for shelf in shelves
            for fact in self._board.facts(shelf, request.key or None, versions=True)
            if (not request.ids or fact.id in request.ids or fact.key in keys)
            and fact.key.startswith(request.prefix)
            and (request.before is None or fact.number < request.before)
        ]
        if len(ids) > _MOST_FORGOTTEN:
            message = f"that is {len(ids):,} facts, and the limit is {_MOST_FORGOTTEN:,} at once"
            raise FolkmootError(Code.TOO_LARGE, message, "Give a longer `prefix`, or `before`.")
        return ids

    def _found(self, shelves: Sequence[str], ids: Sequence[str]) -> list[Fact]:
        found = (self._board.get(shelf, id) for id in ids for shelf in shelves)
        return [self._board.disputed(fact) for fact in found if fact]

    def _reach(self, shelf: str, summary: Fact) -> int:
        """The number of the last turn that it sums up."""
        last = self._board.get(shelf, summary.sources[-1])
        return last.number if last and not last.sources else 0

    async def _embedded(self, texts: Sequence[str]) -> list[Vector]:
        return await asyncio.to_thread(self._embedder.facts, texts) if self._embedder else []

    async def question(self, query: str) -> tuple[str, Vector | None]:
        query, embedder = asked.clipped(query, _QUERY_TOKENS), self._embedder
        return query, await asyncio.to_thread(embedder.query, query) if embedder else None
