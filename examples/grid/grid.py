"""A substation. Each reads only its own firm's file, and neither skill knows of any protocol."""

from pathlib import Path

from pydantic import BaseModel, Field

from folkmoot import Agent, Context

substation = Agent("substation")


class Books(BaseModel):
    load: list[float] = Field(min_length=4, max_length=4)
    """In megawatts, for each quarter of the day."""
    worth: dict[int, float]
    """What that many more megawatts would earn."""


class Hour(BaseModel):
    hour: int = Field(ge=0, le=23)


class Spare(BaseModel):
    megawatts: int


class Bid(BaseModel):
    price: float
    lots: dict[str, int]


def books(ctx: Context) -> Books:
    return Books.model_validate_json(Path("firms", f"{ctx.agent}.json").read_bytes())


@substation.skill
def load(at: Hour, ctx: Context) -> float:
    return books(ctx).load[at.hour // 6]


@substation.skill
def bid(spare: Spare, ctx: Context) -> list[Bid]:
    """A winner's price does not depend on its own bid, so it bids what the power is worth."""
    return [
        Bid(price=worth, lots={"megawatts": megawatts})
        for megawatts, worth in books(ctx).worth.items()
        if megawatts <= spare.megawatts
    ]
