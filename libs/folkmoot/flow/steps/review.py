"""`review` has an answer criticised and revised, until it is stable or the rounds run out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator

from folkmoot.flow.expressions import holds
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.auto import Auto
from folkmoot.flow.steps.pattern import Pattern, Speech, minute, quoted, short
from folkmoot.flow.steps.plan import Plan
from folkmoot.flow.steps.role import Role, takes_a_form
from folkmoot.flow.steps.seat import Seat
from folkmoot.flow.steps.step import Block, Scope, Step, Template
from folkmoot.flow.steps.vote import Vote
from folkmoot.mechanisms.positions import plain
from folkmoot.wire.content import Json

_NO_FAULTS = "", "ok", "none", "no faults"
_ENDINGS = {
    "accepted": "the critic accepted the answer",
    "stable": "the answer was stable",
    "rounds": "the rounds ran out",
}


class Review(Pattern):
    kind = "review"

    review: Role
    critic: Role | None = None
    """Without one, the author is its own."""
    rounds: int = Field(default=2, ge=1, le=100)
    min_rounds: int = Field(default=0, ge=0)
    """So many revisions are made whatever the critic says, and however stable the answer is."""
    until: str | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.min_rounds > self.rounds:
            raise ValueError(f"`min_rounds` is more than the {self.rounds} `rounds`. Raise those")
        return self

    def answering(self) -> Sequence[Block]:
        return [Block(self.kind, [self.review])]

    def assisting(self) -> dict[str, Step | None]:
        return {"critic": self.critic}

    def own_templates(self) -> Sequence[Template]:
        until = Template("until", self.until, names=["answer", "critique"], after=True)
        return [*super().own_templates(), until]

    async def decide(self, scope: Scope) -> Speech:
        author = replace(scope.seat or Seat(), may_act=False)
        first = replace(scope, path=f"{scope.path}[0]", brief=self.told(scope.brief))
        speech = await self.answer(self.review, first, "author", author)
        written = not (self.by_cache and self.latent)
        ending, revisions = "rounds", 0
        while ending == "rounds" and revisions < self.rounds:
            round = replace(scope, path=f"{scope.path}[{revisions + 1}]")
            critique = await self._criticise(round, speech)
            may_end = written and revisions >= self.min_rounds
            if may_end and self._accepts(round, speech.answer, critique.answer):
                ending = "accepted"
                break
            revisions += 1
            notes = speech.note("previous"), critique.note("critique")
            last = revisions == self.rounds
            brief = self.told(scope.brief, "revise", *notes, after=critique, aloud=last)
            before = speech
            speech = await self.answer(self.review, replace(round, brief=brief), "author", author)
            if written and _gist(speech) == _gist(before):
                ending = "stable" if revisions >= self.min_rounds else ending
            elif written:
                old, new = _gist(before), _gist(speech)
                says = f"{speech.speaker} revised {quoted(old)} to {quoted(new)}"
                minute(
                    round, "revision", says, agent=speech.speaker, old=short(old), new=short(new)
                )
        says = f"review ended as {_ENDINGS[ending]}, at revision {revisions}"
        minute(scope, "review", says, ending=ending, revisions=revisions)
        return speech

    async def _criticise(self, scope: Scope, speech: Speech) -> Speech:
        brief = self.told(scope.brief.afresh(), "criticise", speech.note("answer"), after=speech)
        scope = replace(scope.naming(answer=speech.answer), brief=brief)
        if self.critic:
            return await self.examine(self.critic, scope, "critic", speech.answer)
        author = self.review
        while inner := _voice_in(author):
            author, scope = inner, author.with_input(scope)
        if not self.by_cache and takes_a_form(author, scope):
            scope = replace(scope, brief=brief.but(form={"type": "string"}))
        return await self.hear(author, scope, "critic")

    def _accepts(self, scope: Scope, answer: Json, critique: Json) -> bool:
        if self.until:
            return holds(self.until, scope.naming(answer=answer, critique=critique).variables)
        return _finds_no_fault(critique)


def _voice_in(author: Step) -> Step | None:
    """Who is to criticise for it, as a critique is not to be compared, voted on or planned for."""
    match author:
        case Pattern() | Plan():
            return author.inner()[0].steps[0]
        case Auto() | Vote():
            return Ask(ask=author.needs()[0])
    return None


def _gist(speech: Speech) -> Json:
    """Two answers that both lack the compared part are not therefore the same."""
    return speech.answer if speech.position is None else speech.position


def _finds_no_fault(critique: Json) -> bool:
    if isinstance(critique, dict):
        if isinstance(critique.get("ok"), bool):
            return bool(critique["ok"])
        return all(not isinstance(it, bool) and _finds_no_fault(it) for it in critique.values())
    return critique is None or critique is True or critique == [] or plain(critique) in _NO_FAULTS
