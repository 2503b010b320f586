"""What `review`, `select`, `debate` and `clarify` share: hearing roles, and comparing answers."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, TypeGuard

from pydantic import AfterValidator, Field, model_validator

from folkmoot.flow.expressions import render
from folkmoot.flow.fields import suggest
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.role import MOST_SEATS
from folkmoot.flow.steps.seat import Seat
from folkmoot.flow.steps.step import Block, Scope, Step, Template
from folkmoot.mechanisms.agreement import Camp, Voice, camps
from folkmoot.mechanisms.positions import clipped, last_line, last_number, plain
from folkmoot.protocols.brief import Brief, Duty, Handed, Handoff, Kind, Note
from folkmoot.protocols.offers import offers
from folkmoot.wire.content import MAX_BYTES, Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import PLATFORM_OWNER

_PARTS: dict[str, Callable[[Json], Json]] = {
    "text": plain,
    "exact": lambda answer: answer,
    "number": last_number,
    "line": last_line,
}
_UNFIT = Code.INVALID_INPUT, Code.BAD_EXPRESSION
_MINUTED_BYTES = 200


def _comparison(compare: str) -> str:
    if compare not in _PARTS and not compare.startswith("${"):
        choices = suggest(compare, [*_PARTS, "${answer.FIELD}"])
        raise ValueError(f"{compare!r} is no part of an answer. {choices}")
    return compare


@dataclass(frozen=True, slots=True)
class Speech:
    """What a role answered, once."""

    seat: Seat
    answer: Json
    position: Json = None
    """The part that is compared. Without one, it takes no side."""
    handle: str = ""
    """Under `handoff: kv`, the cache that it left."""
    summary: Sequence[int] = ()
    """With that, its mean hidden state."""

    def note(self, kind: Kind, most: int = MAX_BYTES) -> Note:
        """For another's brief: its cache, or else about `most` bytes of its words."""
        if self.handle:
            return Note(kind=kind, handle=self.handle)
        return Note(kind=kind, value=clipped(self.answer, most))

    @property
    def side(self) -> bytes:
        return encode(self.position)

    @property
    def speaker(self) -> str:
        return self.seat.agent or f"seat {self.seat.number}"


class Pattern(Step):
    compare: Annotated[str, AfterValidator(_comparison)] = "text"
    temperature: float | None = Field(default=None, ge=0, le=2)
    handoff: Literal["text", "kv"] = "text"
    latent: int = Field(default=8, ge=0, le=256)

    @abstractmethod
    def answering(self) -> Sequence[Block]:
        """The roles of which one gives the result."""

    def assisting(self) -> dict[str, Step | None]:
        """The other roles, by their keys."""
        return {}

    @abstractmethod
    async def decide(self, scope: Scope) -> Speech:
        """The speech that is the result."""

    async def run(self, scope: Scope) -> Json:
        if self.temperature is not None:
            scope = replace(scope, brief=scope.brief.but(temperature=self.temperature))
        chosen = await self.decide(scope)
        if scope.seat:
            scope.seat.agent, scope.seat.owner = chosen.seat.agent, chosen.seat.owner
        return chosen.answer

    def inner(self) -> Sequence[Block]:
        roles = [(key, role) for key, role in self.assisting().items() if role]
        blocks = (
            Block(key, [role], names=_NAMES.get(key, ()), examines=True) for key, role in roles
        )
        return [*self.answering(), *blocks]

    def own_templates(self) -> Sequence[Template]:
        return [Template("compare", self.compare, names=["answer"], after=True)]

    # Hearing.

    async def hear(self, role: Step, scope: Scope, part: str, seat: Seat | None = None) -> Speech:
        """Run a role once, within the `timeout`. No role sees the results of another's steps."""
        seat = seat or Seat()
        own = replace(self.limited(scope), seat=seat, results=dict(scope.results))
        try:
            answer = await role.perform(own, part)
        finally:
            if scope.seat:
                scope.seat.acted |= seat.acted
        if not scope.brief.handoff:
            return Speech(replace(seat), answer)
        handed = Handed.of(answer)
        return Speech(replace(seat), handed.output, handle=handed.handle, summary=handed.summary)

    async def answer(self, role: Step, scope: Scope, part: str, seat: Seat) -> Speech:
        """Hear a role, and find the position that it takes."""
        speech = await self.hear(role, scope, part, seat)
        if scope.brief.handoff and scope.brief.handoff.latent:
            return speech
        if self.compare in _PARTS:
            return replace(speech, position=_PARTS[self.compare](speech.answer))
        variables = scope.naming(answer=speech.answer).variables
        return replace(speech, position=plain(render(self.compare, variables)))

    async def examine(self, role: Step, scope: Scope, part: str, matter: Json) -> Speech:
        """Hand a critic or a judge the matter that its brief holds, with the request in the brief
        instead. A skill whose input that does not fit is handed the request after all."""
        if not scope.brief.handoff:
            brief = scope.brief.but(notes=(Note(kind="request", value=scope.given),))
            try:
                return await self.hear(role, replace(scope, given=matter, brief=brief), part)
            except FolkmootError as error:
                if error.code not in _UNFIT or not _is_bare(role):
                    raise
            scope = replace(scope, path=f"{scope.path}/request")
        return await self.hear(role, scope, part)

    def seats(self, roles: Sequence[Step], n: int | None, scope: Scope) -> list[tuple[Step, Seat]]:
        """`n` for each role. By default a lone role has a seat for each who offers it, or three."""
        if n is None and len(roles) == 1 and isinstance(roles[0], Ask):
            agent, _, skill = roles[0].ask.rpartition(".")
            offered = offers(scope.job, skill, agent)
            owners = len({offer.owner for offer in offered})
            n = min(MOST_SEATS, owners if owners > 1 else len(offered)) if offered[1:] else None
        each = n or (3 if len(roles) == 1 else 1)
        first = (scope.seat and scope.seat.number) or 0
        lot = digest(encode(scope.given)).hex()
        return [(role, Seat(first + k, lot, may_act=False)) for k in range(each) for role in roles]

    async def panel(
        self, scope: Scope, part: str, turns: dict[int, tuple[Step, Seat, Brief]]
    ) -> dict[int, Speech]:
        """Hear several side by side. One that fails is left out, unless all do."""
        failures: dict[int, FolkmootError] = {}

        async def turn(n: int, own: Scope) -> Speech | None:
            role, seat, brief = turns[n]
            own = replace(own, path=f"{scope.path}[{n}]", brief=brief.numbered(n))
            try:
                speech = await self.answer(role, own, part, seat)
                if speech.position is None and not (brief.handoff and brief.handoff.latent):
                    message = f"{speech.speaker}'s answer has nothing for `compare: {self.compare}`"
                    raise FolkmootError(Code.INVALID_OUTPUT, message)
            except FolkmootError as error:
                failures[n] = error
                return None
            return speech

        shares = [scope.allowance.share(left) for left in range(len(turns), 0, -1)]
        scopes = [replace(scope, allowance=share) for share in shares]
        try:
            heard = await scope.job.gather(list(map(turn, turns, scopes)))
        finally:
            for share in shares:
                scope.allowance.purse.put_back(share.purse)
        if len(failures) == len(turns):
            raise failures[min(failures)]
        for n, error in sorted(failures.items()):
            says = f"seat {n} took no side: {clipped(error.message, _MINUTED_BYTES)}"
            minute(scope, "abstention", says, seat=n, code=error.code)
        return {n: speech for n, speech in zip(turns, heard, strict=True) if speech}

    # Briefing.

    @property
    def by_cache(self) -> bool:
        return self.handoff == "kv"

    def cached_skills(self) -> list[str]:
        """What is asked under `handoff: kv`, and so must be on a local model."""
        return [role.ask for role in self._cached_roles() if isinstance(role, Ask)]

    def _cached_roles(self) -> list[Step]:
        blocks = (block for block in self.inner() if block.key != "nli")
        return [role for block in blocks for role in block.steps if not isinstance(role, Approve)]

    def told(
        self,
        brief: Brief,
        duty: Duty = "",
        *notes: Note,
        after: Speech | None = None,
        aloud: bool = False,
    ) -> Brief:
        """A brief with these notes. Under `handoff: kv` it goes on from the cache of `after`, and
        the answer is not put into words unless `aloud`."""
        if not self.by_cache:
            return brief.adding(duty, *notes)
        handoff = Handoff(
            after=after.handle if after else "",
            latent=0 if aloud or self.handoff == "text" else self.latent,
            to=tuple(sorted(set(self.cached_skills()))),
        )
        if after:  # Its cache holds the old brief, and all of the exchange but others' arguments.
            brief, notes = brief.afresh(), tuple(n for n in notes if n.kind == "argument")
        return brief.adding(duty, *notes).but(handoff=handoff)

    @model_validator(mode="after")
    def _can_hand_off(self) -> Self:
        if self.by_cache and not all(isinstance(role, Ask) for role in self._cached_roles()):
            raise ValueError("a cache passes only between skills. Name skills, or hand off text")
        return self


_NAMES = {
    "critic": ["answer"],
    "judge": ["candidates"],
    "sender": ["readings"],
    "nli": ["premise", "hypothesis"],
}
"""The variables that each role's `with` sees."""


def _is_bare(role: Step) -> bool:
    """All that it does with the input which it is handed is to put it to a skill."""
    if "with_" in role.model_fields_set:
        return False
    if not isinstance(role, Pattern):
        return isinstance(role, Ask)
    return all(block.key != "then" and _is_bare(block.steps[0]) for block in role.answering())


def is_cached(step: Step) -> TypeGuard[Pattern]:
    return isinstance(step, Pattern) and step.by_cache


def camps_of(speeches: Sequence[Speech]) -> list[Camp]:
    """A flow is the platform's, and the platform takes no side."""
    owners = ("" if each.seat.owner == PLATFORM_OWNER else each.seat.owner for each in speeches)
    return camps([Voice(each.side, owner) for each, owner in zip(speeches, owners, strict=True)])


def minute(scope: Scope, kind: str, says: str, **facts: Json) -> None:
    scope.job.minute({"kind": kind, "step": scope.path, "says": says, **facts})


def short(value: Json) -> Json:
    """For a minute. The whole is in the message that it came by."""
    return clipped(value, _MINUTED_BYTES)


def quoted(value: Json) -> str:
    return encode(clipped(value, _MINUTED_BYTES // 3)).decode()
