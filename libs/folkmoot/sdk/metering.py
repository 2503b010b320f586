"""Holding a model call to the budget, in tokens and in money."""

import contextlib
import math
from collections.abc import Iterator

from folkmoot.flow.config import Price
from folkmoot.models import prompt_bytes
from folkmoot.protocols.budget import MICROS, Cost, Purse
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_BYTES_A_TOKEN = 3
"""On the low side, so that a prompt's cost is rather over- than underestimated."""
_UNSTATED_MAX_TOKENS = 2048
"""All that is left of a budget may be more than the model's window, which a server refuses."""


def cost_of(reading: int, writing: int, price: Price) -> Cost:
    """A price for a million tokens is also the price of one in millionths."""
    micros = round(reading * price.input + writing * price.output, 6)  # Sheds the float's error.
    return Cost(reading + writing, math.ceil(micros))


@contextlib.contextmanager
def reserved(purse: Purse, body: Json, price: Price) -> Iterator[Json]:
    """Hold the most that a call can cost. Give its request, cut short if the budget must."""
    reading, answers = prompt_bytes(body) // _BYTES_A_TOKEN, body.get("n") or 1
    room = _room(purse, reading, answers, price)
    if room is None:
        yield body
        return
    limit = "max_completion_tokens" if body.get("max_completion_tokens") else "max_tokens"
    writing = min(body.get(limit) or _UNSTATED_MAX_TOKENS, room)
    held = cost_of(reading, writing * answers, price)
    purse.spend(held)
    try:
        yield {**body, limit: writing}
    finally:
        purse.spend(Cost(-held.tokens, -held.micros))


def _room(purse: Purse, reading: int, answers: int, price: Price) -> int | None:
    """How long each answer can be, or None if the budget does not bound it."""
    rooms = []
    if (tokens := purse.left.get("tokens")) is not None:
        rooms.append((tokens - reading) // answers)
        if rooms[-1] <= 0:
            raise _over(reading, f"{max(tokens, 0)}", "tokens")
    if (micros := purse.left.get("micros")) is not None and (price.input or price.output):
        if cost_of(reading, answers, price).micros > micros:
            raise _over(reading, f"{max(micros, 0) / MICROS:f} in money", "money")
        if price.output:
            rooms.append(max(1, int((micros - reading * price.input) / price.output) // answers))
    return min(rooms, default=None)


def _over(reading: int, left: str, resource: str) -> FolkmootError:
    return FolkmootError(
        Code.OVER_BUDGET,
        f"a prompt of about {reading} tokens exceeds the {left} left",
        f"Raise the flow's `budget.{resource}`.",
    )
