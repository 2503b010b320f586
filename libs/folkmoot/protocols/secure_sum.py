"""The secure sum. Each party deals Shamir shares of its numbers to all, sealed to each. The
negotiator names the dealers whose shares enough parties hold, and those add them up. Only these
sums are ever readable, and they tell the total alone."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter

from folkmoot.mechanisms.shamir import PRIME, recover
from folkmoot.protocols.sitting import ANSWER, BEGIN, READY, Confidence, Sitting, Skill, too_few
from folkmoot.protocols.vectors import call_roll, shaped
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR

UNIT = 10**9
"""Numbers are shared as whole billionths."""
CHAIN, DEAL, HOLDS, ADD = "chain", "deal", "holds", "add"
"""The facts that a party's safe answers. The last two are topics too."""

_SHARE = "share"
_WIDTH = 16
_NAMES = TypeAdapter(set[str]).validate_python
_CHAINS = TypeAdapter(dict[str, str]).validate_python
_TEXT = TypeAdapter(str).validate_python


async def collect(sitting: Sitting, *, mean: bool) -> Json:
    """The negotiator's part."""
    threshold = sitting.summons.terms.threshold

    def require(count: int) -> None:
        if count < threshold:
            raise too_few("the secure sum", threshold, count, sitting.absent())

    shape, roll = await call_roll(sitting, "the secure sum", threshold)
    for agent in roll:
        sitting.tell(agent, BEGIN, {name: ready.chain for name, ready in roll.items()})
    held = await sitting.collect(
        HOLDS, roll, lambda _, said: _NAMES(said) & roll.keys(), sitting.after(1, of=2)
    )
    require(len(held))
    dealers = _held_by_enough(held, threshold)
    adders = [agent for agent in held if dealers <= held[agent]]
    astray = FolkmootError(Code.INVALID_OUTPUT, "its shares, or those for it, went astray")
    sitting.gone |= {agent: astray for agent in held if agent not in adders}
    require(len(dealers))
    for agent in adders:
        sitting.tell(agent, ADD, sorted(dealers))
    sitting.dismiss()

    sums = await sitting.collect(
        ANSWER, adders, lambda _, said: from_bytes(b64decode(_TEXT(said)), shape), sitting.deadline
    )
    require(len(sums))
    x = _places(sitting)
    if (found := recover({x[agent]: sums[agent] for agent in sums}, threshold)) is None:
        message = "the sums of shares do not fit together: a party has dealt or added wrongly"
        raise FolkmootError(Code.INVALID_OUTPUT, message, "Two spare owners outvote one liar.")
    totals, wrong = found
    divisor = UNIT * (len(dealers) if mean else 1)
    return {
        "value": shaped([(n if n <= PRIME // 2 else n - PRIME) / divisor for n in totals], shape),
        "owners": sitting.owners(dealers),
        # One more could subtract their own numbers from the total, or pool their shares.
        "withstands": min(threshold - 1, len(dealers) - 2),
        "spare": len(sums) - threshold,
        "disputed": sitting.owners([agent for agent in sums if x[agent] in wrong]),
    }


async def take_part(sitting: Sitting, skill: Skill) -> Json:
    job, summons, own = sitting.job, sitting.summons, await skill()
    threshold, shape, x = summons.terms.threshold, own["shape"], _places(sitting)
    sitting.tell(NEGOTIATOR, READY, {"shape": shape, "chain": job.fact(CHAIN, "")})
    chains = await sitting.expect(NEGOTIATOR, BEGIN, _CHAINS)
    roll = [seat for seat in summons.seats if seat.agent in chains]

    to = [[seat.agent, seat.owner, chains[seat.agent], x[seat.agent]] for seat in roll]
    dealt = job.fact(
        DEAL, Confidence(sitting=summons.id, sealed=own["sealed"], threshold=threshold, to=to)
    )
    if dealt is None or len(dealt) < threshold:
        raise FolkmootError(Code.FORBIDDEN, f"{job.agent} cannot seal shares to {threshold} owners")
    for agent in sorted(dealt):
        sitting.tell(agent, _SHARE, dealt[agent])
    shares = await sitting.collect(
        _SHARE, [seat.agent for seat in roll], lambda _, said: _TEXT(said), sitting.after(1, of=4)
    )
    held = job.fact(HOLDS, Confidence(sitting=summons.id, shares=shares, shape=shape)) or []
    sitting.tell(NEGOTIATOR, HOLDS, held)

    dealers = await sitting.expect(NEGOTIATOR, ADD, _NAMES)
    if len(dealers) < threshold or not dealers <= set(held):
        message = f"{job.agent} adds only shares that it holds, of {threshold} owners or more"
        raise FolkmootError(Code.FORBIDDEN, message)
    shares = {dealer: shares[dealer] for dealer in dealers}
    return job.fact(ADD, Confidence(sitting=summons.id, shares=shares, shape=shape))


def to_bytes(elements: Iterable[int]) -> bytes:
    """All are of one width, so the length of a sealed vector tells nothing of its numbers."""
    return b"".join((element % PRIME).to_bytes(_WIDTH) for element in elements)


def from_bytes(data: bytes, shape: int) -> list[int]:
    if len(data) != _WIDTH * max(shape, 1):
        raise ValueError("it has the wrong length")
    return [int.from_bytes(data[at : at + _WIDTH]) % PRIME for at in range(0, len(data), _WIDTH)]


def to_text(elements: Iterable[int]) -> str:
    return b64encode(to_bytes(elements)).decode()


def _places(sitting: Sitting) -> dict[str, int]:
    return {agent: x for x, agent in enumerate(sitting.seats, 1)}


def _held_by_enough(held: Mapping[str, set[str]], threshold: int) -> set[str]:
    """What those who hold the most have in common. One that claims to hold nothing has no say."""
    fullest = sorted(held.values(), key=len, reverse=True)[:threshold]
    return set.intersection(*fullest)
