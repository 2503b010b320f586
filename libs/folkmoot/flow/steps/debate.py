"""`debate`: several answer blind, then read each other, and may be moved by evidence alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from folkmoot.flow.expressions import render
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.meaning import Meanings
from folkmoot.flow.steps.pattern import Pattern, Speech, minute, quoted, short
from folkmoot.flow.steps.role import MOST_SEATS, Role, Roles, check_seats
from folkmoot.flow.steps.seat import Seat
from folkmoot.flow.steps.step import Block, Scope, Step, Template, sparing
from folkmoot.flow.steps.verdict import (
    judged,
    leaders,
    record_contradictions,
    record_outcome,
    shuffled,
)
from folkmoot.mechanisms.evidence import cited, fresh, is_hearsay, listed
from folkmoot.mechanisms.positions import clipped
from folkmoot.protocols.brief import Brief, Note
from folkmoot.wire.content import Json
from folkmoot.wire.errors import FolkmootError

_ARGUMENT_BYTES = 4000
"""So that no debater can fill the others' windows."""


def _expression(evidence: str) -> str:
    if not evidence.startswith("${"):
        raise ValueError('evidence is named by an expression, such as "${answer.sources}"')
    return evidence


class Debate(Pattern):
    kind = "debate"

    debate: Roles
    n: int | None = Field(default=None, ge=1, le=MOST_SEATS)
    rounds: int = Field(default=2, ge=0, le=20)
    """After the blind one."""
    evidence: Annotated[str, AfterValidator(_expression)] | None = None
    advocate: Annotated[Role | None, BeforeValidator(lambda value: value or None)] = None
    judge: Role | None = None
    blind: bool = False
    """The judge, too, answers first, and may be moved by evidence alone."""
    nli: Role | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_of_their_own(cls, step: Json) -> Json:
        """`advocate: true` gives the part to the first of the debaters' skills."""
        if not (isinstance(step, dict) and step.get("advocate") is True):
            return step
        roles = step.get("debate")
        first = roles[0] if isinstance(roles, list) and roles else roles
        return {**step, "advocate": first}

    @model_validator(mode="after")
    def _fits(self) -> Self:
        check_seats(self.debate, self.n)
        if "latent" in self.model_fields_set and self.latent:
            raise ValueError("a debate's positions go on record, so it takes no latent steps")
        if self.blind and (self.judge is None or isinstance(self.judge, Approve)):
            raise ValueError("`blind` needs a `judge` that can answer the request itself")
        return self

    def answering(self) -> Sequence[Block]:
        blocks = [Block(self.kind, [role], n) for n, role in enumerate(self.debate)]
        return [*blocks, Block("advocate", [self.advocate])] if self.advocate else blocks

    def assisting(self) -> dict[str, Step | None]:
        return {"judge": self.judge, "nli": self.nli}

    def own_templates(self) -> Sequence[Template]:
        evidence = Template("evidence", self.evidence, names=["answer"], after=True)
        return [*super().own_templates(), evidence]

    async def decide(self, scope: Scope) -> Speech:
        floor = _Floor(self, scope, Meanings(self, self.nli, scope))
        await floor.open()
        for number in range(1, self.rounds + 1):
            if not await floor.round(number):
                break
        speeches = list(floor.standing.values())
        if self.judge:
            cases = await floor.admissible(self.judge) if self.blind else floor.cases()
            winner = await judged(self, self.judge, scope, cases)
        else:
            winner = leaders(speeches)[0]
        record_outcome(scope, self.kind, "judge" if self.judge else "agreement", winner, speeches)
        return winner


@dataclass(slots=True)
class _Floor:
    """One debate, as it goes."""

    rules: Debate
    scope: Scope
    meanings: Meanings
    seats: list[tuple[Step, Seat]] = field(default_factory=list)
    standing: dict[int, Speech] = field(default_factory=dict)
    """By seat, the last speech that counted."""
    said: dict[int, list[Json]] = field(default_factory=dict)
    """By seat, every answer so far."""
    opposition: Speech | None = None

    async def open(self) -> None:
        self.seats = self.rules.seats(self.rules.debate, self.rules.n, self.scope)
        blind = self.rules.told(self.scope.brief, aloud=True)
        self.standing = await self._hear(0, dict.fromkeys(range(len(self.seats)), blind))
        self.said = {n: [speech.answer] for n, speech in self.standing.items()}
        await record_contradictions(self._in(0), self.meanings, list(self.standing.values()))

    async def round(self, number: int) -> bool:
        """Whether anything new was said, so that another round could go differently."""
        await self._oppose(number)
        cases = self.cases()
        if len(cases) < 2:
            return False
        briefs = {n: self._brief(own, cases) for n, own in self.standing.items()}
        try:
            heard = await self._hear(number, briefs)
        except FolkmootError as error:
            says = f"nobody answered, so all keep their positions: {short(error.message)}"
            minute(self._in(number), "abstention", says, code=error.code)
            return False
        return sum(self._weigh(number, n, speech, cases) for n, speech in heard.items()) > 0

    def cases(self) -> list[Speech]:
        """The best-evidenced speech for each position, so that a crowd is heard as one."""
        speeches = [*self.standing.values(), *filter(None, [self.opposition])]
        sides = [each.side for each in leaders(list(self.standing.values()))]
        return [
            max((each for each in speeches if each.side == side), key=lambda s: len(self._cites(s)))
            for side in dict.fromkeys([*sides, *(each.side for each in speeches)])
        ]

    async def admissible(self, judge: Step) -> list[Speech]:
        """The case for the judge's own blind answer, and those that cite something new to it.
        All of them, if nobody holds that answer."""
        if len(cases := self.cases()) < 2:
            return cases
        brief = self.rules.told(self.scope.brief, aloud=True)
        speak = partial(self.rules.answer, judge, part="judge", seat=Seat())
        own = await sparing(replace(self._in("blind"), brief=brief), 2, speak)
        if own.position is not None:
            own = (await self.meanings.unify({0: own}))[0]
        if any(case.side == own.side for case in cases):
            cases = [
                case
                for case in cases
                if case.side == own.side or fresh(self._cites(case), [own.answer], case.position)
            ]
        says = f"{own.speaker}, as judge, answered {quoted(own.position)} blind"
        facts = {"position": short(own.position), "admitted": [short(c.position) for c in cases]}
        minute(self._in("blind"), "opinion", says, agent=own.speaker, **facts)
        return cases

    def _brief(self, own: Speech, cases: Sequence[Speech]) -> Brief:
        others = shuffled([case for case in cases if case.side != own.side])
        notes = [own.note("previous"), *map(_argument, others)]
        return self.rules.told(self.scope.brief, "argue", *notes, after=own, aloud=True)

    async def _hear(self, number: int, briefs: dict[int, Brief]) -> dict[int, Speech]:
        turns = {n: (*self.seats[n], brief) for n, brief in briefs.items()}
        hear = partial(self.rules.panel, part="debater", turns=turns)
        return await self.meanings.unify(await sparing(self._in(number), 3, hear))

    async def _oppose(self, number: int) -> None:
        """The advocate argues against whichever position leads. It has no vote."""
        if self.rules.advocate is None:
            return
        leading = leaders(list(self.standing.values()))[0]
        if self.opposition and self.opposition.side != leading.side:
            return
        brief = self.rules.told(self.scope.brief, "oppose", _argument(leading), aloud=True)
        speak = partial(
            self.rules.answer, self.rules.advocate, part="advocate", seat=Seat(may_act=False)
        )
        speech = await sparing(replace(self._in(number), brief=brief), 2, speak)
        if speech.position is not None:
            self.opposition = speech = (await self.meanings.unify({0: speech}))[0]
        says = f"{speech.speaker}, as devil's advocate, argued for {quoted(speech.position)}"
        facts = {"agent": speech.speaker, "position": short(speech.position)}
        minute(self._in(number), "advocacy", says, **facts)

    def _weigh(self, number: int, n: int, speech: Speech, cases: Sequence[Speech]) -> bool:
        """A speech replaces its seat's last only if it cites something new."""
        before = self.standing[n]
        evidence = fresh(self._cites(speech), self.said[n], speech.position)
        for case in cases if evidence else ():
            argument, cites = clipped(case.answer, _ARGUMENT_BYTES), self._cites(case)
            evidence = [piece for piece in evidence if not is_hearsay(piece, argument, cites)]
        self.said[n].append(speech.answer)
        if evidence:
            self.standing[n] = speech
        if speech.side != before.side:
            gave_way = not evidence and any(speech.side == case.side for case in cases)
            move = f"{speech.speaker} went from {quoted(before.position)} to"
            why = "gave way to its peers with no new evidence" if gave_way else "cited nothing new"
            why = f"citing {quoted(evidence[0])}" if evidence else f"which does not count: it {why}"
            minute(
                self._in(number),
                "flip",
                f"{move} {quoted(speech.position)}, {why}",
                seat=n,
                agent=speech.speaker,
                owner=speech.seat.owner,
                old=short(before.position),
                new=short(speech.position),
                evidence=[short(piece) for piece in evidence[:4]],
                counted=bool(evidence),
                sycophantic=gave_way,
            )
        return bool(evidence)

    def _cites(self, speech: Speech) -> list[str]:
        if self.rules.evidence is None:
            return cited(speech.answer)
        try:
            return listed(
                render(self.rules.evidence, self.scope.naming(answer=speech.answer).variables)
            )
        except FolkmootError:  # An answer that lacks the field cites nothing.
            return []

    def _in(self, round: int | str) -> Scope:
        return replace(self.scope, path=f"{self.scope.path}[{round}]")


def _argument(speech: Speech) -> Note:
    return speech.note("argument", _ARGUMENT_BYTES)
