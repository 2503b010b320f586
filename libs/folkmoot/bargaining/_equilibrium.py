"""Rubinstein's equilibrium, for two parties that know each other's preferences."""

import numpy as np

from folkmoot.bargaining._preferences import Preferences, Vector, formality, gains_in
from folkmoot.protocols.moves import Accept, Move, Offer, Refuse, Turn
from folkmoot.wire.errors import Code, FolkmootError

_ROUNDING = 1e-9


def equilibrium(turn: Turn, mine: Preferences, theirs: Preferences) -> Move:
    """Offer the other just what waiting would bring it, and accept what waiting would not beat.

    What waiting brings is worked out backwards from the last offer.
    """
    if len(turn.parties) != 2:
        raise FolkmootError(Code.BAD_CONFIG, "`equilibrium` is for two parties", "Use `concede`.")
    if answer := formality(turn, mine):
        return answer
    gains = np.array([gains_in(turn, mine), gains_in(turn, theirs)])
    rational = np.flatnonzero((gains >= 0).all(axis=0))
    if not rational.size:
        return Refuse(text="No terms would suit us both.")
    smooth = any(issue.type == "number" for issue in turn.issues.values())
    frontiers = [_Frontier(gains[n, rational], gains[1 - n, rational], smooth) for n in (0, 1)]

    discounts, values = (mine.discount, theirs.discount), [0.0, 0.0]
    for later in reversed(range(turn.offers_left)):
        offers, answers = later % 2, 1 - later % 2
        owed = discounts[answers] * values[answers]
        values[offers], values[answers] = frontiers[offers].split(owed)

    # `values` are now those of a counter-offer, one delay after the offer on the table.
    if turn.offer and mine.gain(turn.offer) >= mine.discount * values[0] * (1 - _ROUNDING):
        return Accept()
    if not turn.offers_left:
        return Refuse()
    return Offer(terms=turn.outcomes[rational[frontiers[0].best_leaving(values[1])]])


class _Frontier:
    """The Pareto-optimal outcomes, from the offerer's best to the answerer's."""

    def __init__(self, offerer: Vector, answerer: Vector, smooth: bool) -> None:
        order = np.lexsort((-answerer, -offerer))
        record = np.maximum.accumulate(answerer[order])
        self._outcomes = order[np.r_[True, record[1:] > record[:-1]]]
        self._kept, self._left = offerer[self._outcomes], answerer[self._outcomes]
        self._smooth = smooth

    def best_leaving(self, owed: float) -> int:
        return int(self._outcomes[self._first(owed)])

    def split(self, owed: float) -> tuple[float, float]:
        """What the offerer keeps and leaves. Rounding to a grid would add up over the turns."""
        if self._smooth:
            return float(np.interp(owed, self._left, self._kept)), max(owed, self._left[0])
        return self._kept[self._first(owed)], self._left[self._first(owed)]

    def _first(self, owed: float) -> int:
        return min(int(np.searchsorted(self._left, owed * (1 - _ROUNDING))), len(self._left) - 1)
