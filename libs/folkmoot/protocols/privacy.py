"""The terms of differential privacy, and the ledger of what one skill has released under them."""

from decimal import Decimal
from math import ceil
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from folkmoot.protocols.machine import Facts, Input, OutOfTurn, Returned
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER, Draft, Message

Epsilon = Annotated[float, Field(ge=1e-6, le=1e6)]
_Bound = Annotated[float, Field(ge=-1e9, le=1e9)]


class Privacy(BaseModel, frozen=True, extra="forbid"):
    epsilon: Epsilon
    """What one release costs."""
    bounds: tuple[_Bound, _Bound]
    """Each number is first brought within these."""
    budget: Epsilon
    """What all of a skill's releases may cost together, at each agent."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.bounds[0] >= self.bounds[1]:
            raise ValueError("`bounds` are [least, greatest]")
        if self.epsilon > self.budget:
            raise ValueError("`epsilon` is more than the whole `budget`")
        return self


def millionths(epsilon: float) -> int:
    """So that ten releases at 0.1 cost exactly 1."""
    return ceil(Decimal(repr(epsilon)) * 1_000_000)


class PrivacyLedger:
    """It outlives tasks. An entry holds a release, so the cost and the noise are one write."""

    name = "privacy/1"
    alarm = NEVER

    def __init__(self, agent: str, key: str) -> None:
        self.ending = Ending.ENDING_NONE
        self.order: Message | None = None
        self.minutes: list[Json] = []
        self.outcomes: dict[str, Json] = {"spent": 0}

    def step(self, input: Input, now: int, facts: Facts) -> list[Draft]:
        if not isinstance(input, Returned):
            raise OutOfTurn("a ledger takes no messages")
        spent = self.outcomes["spent"] + input.result["cost"]
        if spent > input.result["budget"]:
            raise OutOfTurn("the budget is spent")
        self.outcomes = {"spent": spent}
        return []
