"""What a party wants, and the answers that follow from that whatever its strategy."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray

from folkmoot.protocols.agenda import Terms
from folkmoot.protocols.moves import Accept, Refuse, Turn
from folkmoot.wire.errors import Code, FolkmootError

Vector = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Preferences:
    """They stay in the party's own process, unless it chooses to `disclose` them."""

    worth: Callable[[Terms], float]
    """What a deal on these terms is worth to it."""
    _: KW_ONLY
    walk_away: float = 0
    """What no deal is worth. It never offers, accepts or signs less."""
    discount: float = 1
    """The share of its gain over no deal that is left after each turn's delay."""
    disclose: bool = False
    """Whether it tells a mediator what every outcome would gain it."""

    def __post_init__(self) -> None:
        if not 0 < self.discount <= 1:
            message = f"a discount is above 0 and at most 1, and this is {self.discount}"
            raise FolkmootError(Code.BAD_CONFIG, message)

    def gain(self, terms: Terms) -> float:
        return self.worth(terms) - self.walk_away


def gains_in(turn: Turn, mine: Preferences) -> Vector:
    """For each of the turn's outcomes."""
    gains = np.array([mine.gain(terms) for terms in turn.outcomes], dtype=float)
    if not gains.size:
        message = "none of the outcomes that were tried meets the constraints"
        raise FolkmootError(Code.INVALID_INPUT, message, "Loosen them, or narrow the issues.")
    if not np.isfinite(gains).all():
        raise FolkmootError(Code.BAD_CONFIG, "`worth` must give a finite number for all terms")
    return gains


def formality(turn: Turn, mine: Preferences) -> Accept | Refuse | None:
    """The answer to a mediator, or to a contract. None if the turn is for bargaining."""
    if turn.stage == "disclose":
        return Accept(gains=gains_in(turn, mine).tolist()) if mine.disclose else Refuse()
    if turn.stage == "sign":
        return Accept() if turn.offer and mine.gain(turn.offer) >= 0 else Refuse()
    return None
