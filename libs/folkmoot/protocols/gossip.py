"""Push-sum. In each round a party keeps half of its sum and of its weight, and pushes the other
halves to one peer. The totals never change, so each party's ratio closes in on the mean."""

from pydantic import BaseModel, Field

from folkmoot.mechanisms.robust import median
from folkmoot.protocols.sitting import (
    ANSWER,
    BEGIN,
    MOST_PARTIES,
    READY,
    Sitting,
    Skill,
    too_few,
)
from folkmoot.protocols.vectors import LARGEST, call_roll, numbers_in, shape_of, shaped
from folkmoot.wire.content import Json
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR

MOST_ROUNDS = 200

_SWEEPS = 8
"""Of log n rounds each. A sweep leaves at most a third of the disagreement."""


class Plan(BaseModel, frozen=True):
    agents: tuple[str, ...]
    rounds: int = Field(le=MOST_ROUNDS)


async def collect(sitting: Sitting, rounds: int | None, *, mean: bool) -> Json:
    """The negotiator's part. It hears no party's numbers, only where each has ended up."""
    shape, roll = await call_roll(sitting, "gossip", 2)
    plan = Plan(agents=tuple(roll), rounds=rounds or _SWEEPS * _doublings(len(roll)))
    for agent in roll:
        sitting.tell(agent, BEGIN, plan.model_dump())
    estimates = await sitting.collect(
        ANSWER, roll, lambda _, said: _sized(said, max(shape, 1)), sitting.deadline
    )
    if not estimates:
        raise too_few("gossip", 1, 0, sitting.absent())
    scale, columns = 1 if mean else len(roll), zip(*estimates.values(), strict=True)
    return {
        "value": shaped([scale * each for each in median(list(estimates.values()))], shape),
        "owners": sitting.owners(estimates),
        "rounds": plan.rounds,
        "spread": scale * max(max(column) - min(column) for column in columns),
    }


async def take_part(sitting: Sitting, skill: Skill) -> Json:
    own = await skill()
    sums, weight = numbers_in(own), 1.0
    sitting.tell(NEGOTIATOR, READY, {"shape": shape_of(own)})
    plan = await sitting.expect(NEGOTIATOR, BEGIN, Plan.model_validate)
    ring, me = plan.agents, plan.agents.index(sitting.job.agent)
    # Rounds end at fixed times, or waiting for a silent party would make this one seem silent.
    endings = [sitting.after(round + 1, of=2 * plan.rounds) for round in range(plan.rounds)]

    owed: list[tuple[str, str]] = []
    for round, ending in enumerate(endings):
        stride, topic = 2 ** (round % _doublings(len(ring))), f"push.{round + 1}"
        sums, weight = [each / 2 for each in sums], weight / 2
        sitting.tell(ring[(me + stride) % len(ring)], topic, {"sums": sums, "weight": weight})
        owed.append((ring[me - stride], topic))
        while owed[-1] not in sitting.words and await sitting.hear(ending):
            pass
        for push in [push for push in owed if push in sitting.words]:  # Late ones count too.
            owed.remove(push)
            more, heavier = _mass(sitting.words[push], len(sums))
            sums, weight = [a + b for a, b in zip(sums, more, strict=True)], weight + heavier
    return [each / weight for each in sums]


def _doublings(parties: int) -> int:
    """In that many rounds, with the stride doubled in each, every party has heard from all."""
    return (parties - 1).bit_length()


def _mass(push: Json, length: int) -> tuple[list[float], float]:
    """None at all, if no honest party could have pushed it."""
    try:
        sums, weight = _sized(push["sums"], length), numbers_in(push["weight"])[0]
        if 0 < weight <= MOST_PARTIES and max(map(abs, sums)) <= 2 * LARGEST * weight:
            return sums, weight
    except (FolkmootError, LookupError, TypeError, ValueError):
        pass
    return [0.0] * length, 0.0


def _sized(said: Json, length: int) -> list[float]:
    if len(numbers := numbers_in(said, 2 * MOST_PARTIES * LARGEST)) != length:
        raise ValueError("it has the wrong length")
    return numbers
