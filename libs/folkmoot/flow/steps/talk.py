"""The steps after a `clarify`: a conversation that is rolled back when its agents disagree."""

from collections.abc import Sequence
from dataclasses import replace

from folkmoot.flow.steps.meaning import Meanings
from folkmoot.flow.steps.pattern import Pattern, Speech, minute, quoted, short
from folkmoot.flow.steps.seat import Seat
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.mechanisms.grounding import Dispute, Statement, confirmed, disputes, settled
from folkmoot.protocols.brief import Brief, Note
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_MOST_TOLD = 8


class Talk:
    def __init__(
        self,
        pattern: Pattern,
        steps: Sequence[Step],
        terms: Sequence[str],
        reading: Speech,
        meanings: Meanings,
    ) -> None:
        self._pattern, self._steps, self._terms, self._meanings = pattern, steps, terms, meanings
        self._reading = reading.answer
        self._said = [Statement(reading.speaker, self._stated(reading.answer), binding=True)]
        """The reading, and then one for each step so far."""
        self._disputed: list[Dispute] = []
        """What led to the last roll-back. Once there has been one, the checks are stricter."""
        self._owed: dict[int, set[str]] = {}
        """The terms that each step has ever stated."""

    async def hold(self, scope: Scope, rollbacks: int) -> Speech:
        before, take = dict(scope.results), 0
        while True:
            own = replace(scope, path=f"{scope.path}/then[{take}]")
            speech, found = await self._next(own)
            if not found and len(self._said) > len(self._steps):
                return speech
            if found:
                self._object(own, speech, found, last=take == rollbacks)
                self._roll_back(own, found)
                undone = (id for step in self._steps[len(self._said) - 1 :] for id in step.ids())
                scope.results.update({id: before[id] for id in undone})
                take += 1

    async def _next(self, scope: Scope) -> tuple[Speech, list[Dispute]]:
        """Run a step, and take what it states unless that is disputed."""
        n, seat = len(self._said), Seat()
        own = replace(self._pattern.limited(scope), brief=self._brief(scope.brief), seat=seat)
        speech = Speech(seat, await self._steps[n - 1].perform(own, n))
        if scope.seat:
            scope.seat.acted |= seat.acted
        seat.agent = seat.agent or f"step {n}"
        stated = self._stated(speech.answer)
        # A step that is done again may not dodge a term by leaving it out.
        owed = self._owed.setdefault(n, set())
        dodged = dict.fromkeys(owed & settled(self._said).keys())
        owed.update(stated)
        found = disputes(self._said, dodged | stated, exact=bool(self._disputed))
        if await self._meanings.denies(self._reading, speech.answer):
            found.append(Dispute("the request", self._said[0].agent, self._reading, speech.answer))
        if not found:
            self._said.append(Statement(seat.agent, stated, seat.acted))
        return speech, found[:_MOST_TOLD]

    def _brief(self, brief: Brief) -> Brief:
        terms = settled(self._said)
        if isinstance(self._reading, dict):
            values = [{**self._reading, **terms}]
        else:
            values = [self._reading, terms] if terms else [self._reading]
        notes = [Note(kind="disputed", value=each.term) for each in self._disputed]
        notes += [Note(kind="settled", value=value) for value in values]
        return brief.adding("restate" if self._disputed else "", *notes)

    def _object(self, scope: Scope, speech: Speech, found: list[Dispute], *, last: bool) -> None:
        """Record the disputes, and fail if no roll-back can mend them."""
        for each in found:
            agents, held = [each.agent, speech.speaker], [short(each.settled), short(each.said)]
            minute(scope, "contradiction", _told(each, speech), agents=agents, positions=held)
        if speech.seat.acted:
            remedy = "Its effects cannot be rolled back: see what it did."
        elif last:
            remedy = "Raise `rounds`, or name in `terms` only what must not change."
        else:
            return
        data = {"terms": [each.term for each in found]}
        raise FolkmootError(Code.NOT_UNDERSTOOD, _told(found[0], speech), remedy, data)

    def _roll_back(self, scope: Scope, found: list[Dispute]) -> None:
        del self._said[confirmed(self._said) :]
        self._disputed, terms = found, settled(self._said)
        restated = quoted(terms or self._reading)
        says = f"rolled back to {self._said[-1].agent}'s message, and restated {restated}"
        minute(scope, "rollback", says, kept=len(self._said) - 1, settled=short(terms))

    def _stated(self, answer: Json) -> dict[str, Json]:
        fields = answer if isinstance(answer, dict) else {}
        return {term: fields[term] for term in self._terms if fields.get(term) is not None}


def _told(dispute: Dispute, speech: Speech) -> str:
    return (
        f"{dispute.agent} took {short(dispute.term)} to be {quoted(dispute.settled)}, "
        f"and {speech.speaker} took it to be {quoted(dispute.said)}"
    )
