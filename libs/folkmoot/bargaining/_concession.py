"""Time-based concession: ask for less as the deadline nears, in whatever way helps others most."""

import numpy as np

from folkmoot.bargaining._opponent import SOUNDING, appeal, news
from folkmoot.bargaining._preferences import Preferences, Vector, formality, gains_in
from folkmoot.protocols.moves import Accept, Move, Offer, Refuse, Turn
from folkmoot.wire.errors import Code, FolkmootError

KEEP = 2 / 3


def concede(turn: Turn, mine: Preferences, *, pace: float = 1, keep: float = KEEP) -> Move:
    """Aim lower each round, accept what meets the aim, and else offer terms that meet it.

    With a `pace` above 1 it concedes early, and below 1 late. It goes no lower than `keep` of an
    equal share of the range from its worst outcome to its best, so stubbornness cannot strip it.
    """
    if not pace > 0:
        raise FolkmootError(Code.BAD_CONFIG, f"a pace is above 0, and this is {pace}")
    if answer := formality(turn, mine):
        return answer
    gains = gains_in(turn, mine)
    best, least = gains.max(), least_gain(turn, gains, keep)
    on_table = mine.gain(turn.offer) if turn.offer else -np.inf
    if best < least or not turn.offers_left:
        return Accept() if on_table >= least else Refuse(text="That is not enough for me.")

    rounds_left = (turn.offers_left - 1) // len(turn.parties)
    patience = rounds_left / max(turn.rounds - 1, 1) * mine.discount ** len(turn.history)
    spent = (1 - patience) ** (1 / pace)
    aim = min(least + (best - least) * (1 - spent), best)
    if on_table >= aim:
        return Accept()

    if spent < SOUNDING:
        # Offers that keep close to the aim, and vary, show the others what it would trade for what.
        allowed, merits = np.flatnonzero(gains >= least), (news(turn), -abs(gains - aim).round(9))
    else:
        allowed, merits = np.flatnonzero(gains >= aim), (gains, appeal(turn, gains))
    return Offer(terms=turn.outcomes[allowed[np.lexsort([each[allowed] for each in merits])[-1]]])


def least_gain(turn: Turn, gains: Vector, keep: float) -> float:
    if not 0 <= keep <= len(turn.parties):
        message = f"`keep` is from 0 to the number of parties, and this is {keep}"
        raise FolkmootError(Code.BAD_CONFIG, message)
    return max(0.0, float(gains.min() + np.ptp(gains) * (keep / len(turn.parties))))
