"""`clarify` finds out what a request means before acting on it, and holds later steps to that."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from folkmoot.flow.fields import Duration
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.meaning import Meanings
from folkmoot.flow.steps.pattern import Pattern, Speech, camps_of, minute, quoted, short
from folkmoot.flow.steps.role import MOST_SEATS, Role, Roles
from folkmoot.flow.steps.step import Block, Scope, Step, sparing
from folkmoot.flow.steps.talk import Talk
from folkmoot.flow.steps.verdict import chosen, leaders, numbered, reply_in
from folkmoot.mechanisms.agreement import entropy
from folkmoot.mechanisms.positions import clipped
from folkmoot.protocols.brief import NO_BRIEF, Note
from folkmoot.wire.content import MAX_BYTES, Json
from folkmoot.wire.envelope import CALLER
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR

_QUESTION = "Which did you mean? Answer with its number, or say more."


class Clarify(Pattern):
    kind = "clarify"

    clarify: Role
    n: int = Field(default=5, ge=1, le=MOST_SEATS)
    bits: float = Field(default=0.9, gt=0)
    """The entropy from which the sender is asked."""
    rounds: int = Field(default=2, ge=0, le=20)
    """How often the sender may be asked, and how often the conversation may be rolled back."""
    sender: Role | None = None
    patience: Duration | None = None
    then: Roles | None = None
    terms: list[str] | None = None
    nli: Role | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.by_cache:
            raise ValueError("readings are shown to the sender, so they are handed off as text")
        if self.terms is not None and not self.then:
            raise ValueError("`terms` needs a `then` to hold to them")
        if self.patience and self.sender:
            raise ValueError("`patience` is for the task's caller. Give `sender` a `timeout`")
        return self

    def answering(self) -> Sequence[Block]:
        return [Block("then", self.then, names=["reading"])] if self.then else self._reader()

    def assisting(self) -> dict[str, Step | None]:
        return {"sender": self.sender, "nli": self.nli}

    def inner(self) -> Sequence[Block]:
        return [*self._reader(), *super().inner()] if self.then else super().inner()

    def _reader(self) -> list[Block]:
        return [Block(self.kind, [self.clarify])]

    async def decide(self, scope: Scope) -> Speech:
        meanings = Meanings(self, self.nli, scope)
        reading = await self._read(scope, meanings)
        if not self.then:
            return reading
        terms = self.terms
        if terms is None:
            terms = sorted(reading.answer) if isinstance(reading.answer, dict) else []
        talk = Talk(self, self.then, terms, reading, meanings)
        return await talk.hold(scope.naming(reading=reading.answer), self.rounds)

    async def _read(self, scope: Scope, meanings: Meanings) -> Speech:
        seats, brief = self.seats([self.clarify], self.n, scope), scope.brief
        for number in range(self.rounds + 1):
            round = replace(scope, path=f"{scope.path}[{number}]")
            turns = {n: (*seated, brief) for n, seated in enumerate(seats)}
            heard = await sparing(round, 2, partial(self.panel, part="reader", turns=turns))
            speeches = list((await meanings.unify(heard)).values())
            bits, readings = entropy([c.share for c in camps_of(speeches)]), leaders(speeches)
            verdict = "clear" if bits < self.bits else "ambiguous"
            says = (
                f"the request is {verdict}: {len(speeches)} readings have {bits:g} bits of entropy"
            )
            held = [short(each.position) for each in readings]
            minute(round, "ambiguity", says, bits=bits, clear=bits < self.bits, readings=held)
            if bits < self.bits:
                return readings[0]
            if number < self.rounds:
                reply = await self._ask_sender(round, readings)
                if meant := chosen(reply, readings):
                    says = f"the sender meant {quoted(meant.position)}"
                    minute(round, "clarification", says, position=short(meant.position))
                    return meant
                minute(
                    round, "clarification", f"the sender said {quoted(reply)}", said=short(reply)
                )
                brief = brief.adding("", Note(kind="clarification", value=reply))
        raise FolkmootError(
            Code.NOT_UNDERSTOOD,
            f"the request can be read in {len(readings)} ways",
            "Say more in it, or raise `bits`.",
            {"readings": held},
        )

    async def _ask_sender(self, scope: Scope, readings: Sequence[Speech]) -> Json:
        shown = [clipped(each.answer, MAX_BYTES // 4 // len(readings)) for each in readings]
        question = {"question": _QUESTION, "request": scope.given, "readings": numbered(shown)}
        caller = scope.job.opening.envelope.labels.get(CALLER, OPERATOR)
        sender = self.sender or Approve.model_construct(approve=caller, timeout=self.patience)
        asking = replace(scope.naming(readings=shown), given=question, brief=NO_BRIEF, seat=None)
        reply = await sender.perform(asking, "sender")
        return reply_in(reply, len(shown)) if isinstance(sender, Approve) else reply
