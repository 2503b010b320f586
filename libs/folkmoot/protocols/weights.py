"""How much each owner's word counts, in thousandths."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from folkmoot.mechanisms.bidding import WHOLE
from folkmoot.protocols.assembly import Assembly

MOST_WEIGHT = 10**9

Weight: TypeAlias = Annotated[float, Field(ge=0, le=MOST_WEIGHT)]
Weights: TypeAlias = Literal["trust"] | dict[str, Weight] | None
"""By each owner's record, or as given. An owner that is not given one has 1."""


def weigh(assembly: Assembly, weights: Weights) -> dict[str, int]:
    if weights == "trust":
        return {offer.owner: offer.trust for offer in assembly.enrolled}
    return {owner: round(WHOLE * (weights or {}).get(owner, 1)) for owner in assembly.owners}


def in_wholes(thousandths: int) -> int | float:
    return thousandths / WHOLE if thousandths % WHOLE else thousandths // WHOLE
