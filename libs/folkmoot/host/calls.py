"""A running skill's calls, each made once: after a crash, the journal answers instead."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from folkmoot.host.journal import Journal, Page
from folkmoot.host.member import now
from folkmoot.protocols.machine import Returned
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.envelope import Message


class Calls:
    def __init__(
        self, order: Message, journal: Journal, commit: Callable[[Returned], Awaitable[Page]]
    ) -> None:
        self._order = order
        self._journal = journal
        self._commit = commit
        self._made: Counter[tuple[str, str, bytes]] = Counter()

    async def once(
        self, kind: str, name: str, request: Json, make: Callable[[Call], Awaitable[Json]]
    ) -> tuple[Returned, bool]:
        """A call's recorded result, making it first if there is none, and whether there was one.

        A call is known by what it asks, not by its turn, so changed code never takes an old answer
        for a new question. `make` may note on the `Call` what it used.
        """
        asked = digest(self._order.signed.salt, encode(request))
        occurrence = self._made[kind, name, asked]
        self._made[kind, name, asked] += 1
        call = Call(
            kind=kind, name=name, request_digest=asked, occurrence=occurrence, started_at=now()
        )
        recalled = self._journal.recall(call)
        page = recalled or await self._commit(Returned(call, await make(call)))
        assert isinstance(page.turn.input, Returned)
        return page.turn.input, recalled is not None


Runner: TypeAlias = Callable[[Message, Calls], Awaitable[Json]]
"""Runs the skill that a message orders, and gives {"output": ...} or {"error": ...}."""
