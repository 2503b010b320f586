"""The knowledge pool of `auto`: past queries, the approach taken to each, and how it turned out.

An experience is a fact. Its result is not stored with it: that is its task's feedback, which may
come days later, and be corrected.
"""

from dataclasses import asdict, dataclass

from folkmoot.host.feedback import Scores
from folkmoot.mechanisms.likeness import cosine, words
from folkmoot.mechanisms.precedent import WHOLE
from folkmoot.protocols import memory as asked
from folkmoot.protocols.memory import AGENT, Fact
from folkmoot.wire.content import Json

from .access import Asker
from .board import Board
from .ledger import Ledger
from .skills import Answer, Skills

_NEAREST, _JUDGED, _PRECEDENTS = 5000, 200, 20


@dataclass(frozen=True, slots=True)
class _Keeper(Asker):
    """An asker, at one of its pools. No recall of its own reaches that shelf."""

    pool: str = ""

    def shelf(self, scope: str | None, *, write: bool = False) -> str:
        return f"{Asker.shelf(self, AGENT)}/{self.pool}"


class Pool:
    def __init__(self, skills: Skills, board: Board, ledger: Ledger, scores: Scores) -> None:
        self._skills = skills
        self._board = board
        self._ledger = ledger
        self._scores = scores

    async def experience(self, asker: Asker, request: asked.Experience) -> Answer:
        data = {"approach": asdict(request.approach), "failed": request.failed}
        note = asked.Remember(text=request.query, data=data)
        await self._skills.remember(_keeper(asker, request.pool), note)
        return Answer(None)

    async def precedents(self, asker: Asker, request: asked.Consult) -> Answer:
        """They hold no query's words, so they carry no mark, and nothing to be erased."""
        query, vector = await self._skills.question(request.query)
        await self._scores.catch_up()
        await self._ledger.catch_up()
        found: list[Json] = []
        shelf, sought = _keeper(asker, request.pool).shelf(None), words(query)
        for fact in self._board.search(query, vector, [shelf], _NEAREST):
            # By keywords alone, a word that all of a pool's queries share would count for nothing.
            likeness = round(WHOLE * max(fact.score or 0, cosine(sought, words(fact.text))))
            if likeness and (score := self._result(fact)) is not None:
                known = {"task": fact.task, "likeness": likeness, "score": round(WHOLE * score)}
                found.append({**known, "approach": fact.data["approach"]})
            if len(found) == _JUDGED:
                break
        found.sort(key=lambda each: -each["likeness"])
        return Answer({"precedents": found[:_PRECEDENTS]})

    def _result(self, fact: Fact) -> float | None:
        if not (isinstance(fact.data, dict) and fact.data.keys() == {"approach", "failed"}):
            return None  # The operator can write anything anywhere.
        return 0 if fact.data["failed"] else self._scores.of(fact.task)


def _keeper(asker: Asker, pool: str) -> _Keeper:
    return _Keeper(asker.request, asker.config, asker.name, asker.owner, pool)
