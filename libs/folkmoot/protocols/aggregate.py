"""`aggregate`: one vector from each owner, combined in the open, by gossip or under seal."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from folkmoot.mechanisms import robust
from folkmoot.protocols import gossip, secure_sum
from folkmoot.protocols.assembly import Assembly, Motion
from folkmoot.protocols.gossip import MOST_ROUNDS
from folkmoot.protocols.job import Job
from folkmoot.protocols.privacy import Privacy
from folkmoot.protocols.sitting import (
    ANSWER,
    MOST_PARTIES,
    Sitting,
    Skill,
    Terms,
    codes_of,
    speakers_of,
    too_few,
)
from folkmoot.protocols.vectors import numbers_in, shape_of, shaped, usual_shape
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_KRUM_WORK = 20_000_000
"""Pairs of owners times numbers: a few seconds' worth."""


class Way(BaseModel):
    """How the vectors are to be combined."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    method: Literal["mean", "sum", "median", "trimmed_mean", "krum"] = "mean"
    byzantine: NonNegativeInt | None = None
    secure: bool = False
    threshold: Annotated[int, Field(ge=2, le=MOST_PARTIES)] | None = None
    gossip: bool = False
    rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] | None = None
    private: Privacy | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.secure and self.gossip:
            raise ValueError("it is `secure` or by `gossip`, not both")
        if (self.secure or self.gossip) and self.method not in ("mean", "sum"):
            raise ValueError(f"{self.method} has to see every vector; use mean or sum")
        if self.byzantine is not None and self.method not in ("trimmed_mean", "krum"):
            raise ValueError("`byzantine` needs the method trimmed_mean or krum")
        if self.threshold and not self.secure:
            raise ValueError("`threshold` needs `secure: true`")
        if self.rounds and not self.gossip:
            raise ValueError("`rounds` needs `gossip: true`")
        return self

    @property
    def fewest(self) -> int:
        """Of owners."""
        if self.method == "krum":
            return 2 * (self.byzantine or 0) + 3
        if self.method == "trimmed_mean":
            return 2 * (1 if self.byzantine is None else self.byzantine) + 1
        return self.threshold or (3 if self.secure else 2 if self.gossip else 1)

    @property
    def in_the_open(self) -> bool:
        return not (self.secure or self.gossip or self.private)

    def require(self, owners: int, absent: Mapping[str, FolkmootError] | None = None) -> None:
        if owners < self.fewest:
            what = "the secure sum" if self.secure else "gossip" if self.gossip else self.method
            raise too_few(what, self.fewest, owners, absent or {})

    def terms(self, owners: int) -> Terms:
        self.require(owners)
        if self.secure:
            threshold = self.threshold or max(self.fewest, owners // 2 + 1)
            return Terms(protocol="secure", threshold=threshold, privacy=self.private)
        return Terms(protocol="gossip" if self.gossip else "noise", privacy=self.private)


class Aggregation(Motion, frozen=True):
    way: Way


async def aggregate(job: Job) -> Json:
    motion = Aggregation.model_validate(job.input)
    way = motion.way
    if way.in_the_open:
        return _combined(way, *await _ask_openly(job, motion))

    sitting, mean = Sitting.convene(job, motion, way.terms), way.method == "mean"
    if way.secure:
        result = await secure_sum.collect(sitting, mean=mean)
    elif way.gossip:
        result = await gossip.collect(sitting, way.rounds, mean=mean)
    else:
        noisy = await sitting.collect(ANSWER, sitting.seats, lambda _, it: it, sitting.deadline)
        answers = {sitting.seats[agent].owner: each for agent, each in noisy.items()}
        return _combined(way, answers, sitting.absent())
    absent = dict.fromkeys(sitting.owners(sitting.seats), str(Code.INVALID_OUTPUT))
    absent |= codes_of(sitting.absent())
    return {
        **result,
        "absent": {o: code for o, code in absent.items() if o not in result["owners"]},
    }


async def take_part(sitting: Sitting, skill: Skill) -> Json:
    """With noise alone there is nothing to discuss. The Host has added it to the skill's answer."""
    return await skill()


async def _ask_openly(job: Job, motion: Motion) -> tuple[dict[str, Json], dict[str, FolkmootError]]:
    assembly = Assembly(job, motion)
    owners = {agent: owner for owner, agent in speakers_of(assembly).items()}
    replies = await assembly.ask(dict.fromkeys(owners, motion.input))
    late = FolkmootError(Code.TIMEOUT, "it did not answer in time")
    return (
        {owners[agent]: answer.value for agent, answer in replies.answers.items()},
        {o: replies.failures.get(a, late) for a, o in owners.items() if a not in replies.answers},
    )


def _combined(way: Way, answers: Mapping[str, Json], absent: dict[str, FolkmootError]) -> Json:
    vectors = {}
    for owner in sorted(answers):
        try:
            vectors[owner] = numbers_in(answers[owner])
        except FolkmootError as error:
            absent[owner] = error
    shape, odd = usual_shape({owner: shape_of(answers[owner]) for owner in vectors})
    absent |= odd
    owners = [owner for owner in vectors if owner not in odd]
    way.require(len(owners), absent)

    rows, more = [vectors[owner] for owner in owners], {}
    match way.method:
        case "sum":
            value = robust.total(rows)
        case "mean":
            value = robust.trimmed_mean(rows, 0)
        case "median":
            value = robust.median(rows)
        case "trimmed_mean":
            trim = max(1, len(rows) // 4) if way.byzantine is None else way.byzantine
            value = robust.trimmed_mean(rows, trim)
        case "krum":
            if len(rows) ** 2 * shape // 2 > _KRUM_WORK:
                message = f"Krum on {len(rows)} vectors of {shape:,} numbers would take too long"
                raise FolkmootError(Code.TOO_LARGE, message, "Use trimmed_mean.")
            best = robust.krum(
                rows, (len(rows) - 3) // 2 if way.byzantine is None else way.byzantine
            )
            value, more = rows[best], {"chosen": owners[best]}
    return {"value": shaped(value, shape), "owners": owners, "absent": codes_of(absent), **more}
