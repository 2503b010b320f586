"""What the ways to aggregate share: an owner's numbers, and the roll call that compares shapes."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from folkmoot.identity.quorum import MAX_CHAIN
from folkmoot.protocols.sitting import READY, Sitting, too_few
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

MOST_NUMBERS = 4096
LARGEST = 10**15


class Ready(BaseModel, frozen=True):
    shape: int = Field(ge=0, le=MOST_NUMBERS)
    chain: str = Field(default="", max_length=MAX_CHAIN)


def numbers_in(answer: Json, largest: int = LARGEST) -> list[float]:
    """Its error never quotes the answer, which may be private."""
    numbers = answer if isinstance(answer, list) else [answer]
    if not 0 < len(numbers) <= MOST_NUMBERS or any(type(n) not in (int, float) for n in numbers):
        message = f"the answer is not a number, or a list of 1 to {MOST_NUMBERS:,} numbers"
        raise FolkmootError(Code.INVALID_OUTPUT, message)
    if max(map(abs, numbers)) > largest:
        raise FolkmootError(Code.INVALID_OUTPUT, f"the answer has a number beyond ±{largest:.0e}")
    return [float(number) for number in numbers]


def shape_of(answer: Json) -> int:
    """The length of a list, or 0 for a number alone."""
    return len(answer) if isinstance(answer, list) else 0


def shaped(numbers: Sequence[float], shape: int) -> Json:
    return list(numbers) if shape else numbers[0]


def usual_shape(shapes: Mapping[str, int]) -> tuple[int, dict[str, FolkmootError]]:
    """The one that most have, or the least of those; and an error for each that has another."""
    counts = Counter(shapes.values())
    usual = min(counts, key=lambda shape: (-counts[shape], shape), default=0)
    wanted = f"a list of {usual}" if usual else "one number"
    odd = FolkmootError(Code.INVALID_OUTPUT, f"the answer is not {wanted}, as the others' are")
    return usual, {name: odd for name, shape in shapes.items() if shape != usual}


async def call_roll(sitting: Sitting, what: str, least: int) -> tuple[int, dict[str, Ready]]:
    """The shape, and the parties that have numbers of that shape within half of the time."""
    ready = await sitting.collect(
        READY, sitting.seats, lambda _, said: Ready.model_validate(said), sitting.after(1, of=2)
    )
    shape, odd = usual_shape({agent: each.shape for agent, each in ready.items()})
    sitting.gone |= odd
    sitting.dismiss()
    if len(ready) - len(odd) < least:
        raise too_few(what, least, len(ready) - len(odd), sitting.absent())
    return shape, {agent: each for agent, each in ready.items() if agent not in odd}
