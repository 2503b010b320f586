"""Shapley values: what each player adds to a coalition, averaged over every order of joining."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import TypeAlias

from folkmoot.wire.content import token

EXACT_UP_TO = 12
ORDERS = 200
"""How many orders of joining are sampled, for more players than that."""

_Z_95 = 1.96

Game: TypeAlias = Callable[[frozenset[str]], float]


@dataclass(frozen=True, slots=True)
class Share:
    value: float
    margin: float = 0.0
    """Half the width of its 95% interval. 0 where it is exact."""


def shapley(players: Sequence[str], worth: Game) -> dict[str, Share]:
    """The shares add up to `worth` of everyone, less `worth` of nobody, even when sampled."""
    return (_exact if len(players) <= EXACT_UP_TO else _sampled)(players, cache(worth))


def _exact(players: Sequence[str], worth: Game) -> dict[str, Share]:
    def share(player: str) -> float:
        others = [each for each in players if each != player]
        return math.fsum(
            (worth(before | {player}) - worth(before)) / math.comb(len(others), size)
            for size in range(len(players))
            for before in map(frozenset, combinations(others, size))
        )

    return {player: Share(share(player) / len(players)) for player in players}


def _sampled(players: Sequence[str], worth: Game) -> dict[str, Share]:
    """The orders come from a hash, so that anyone gets the same values."""
    added: dict[str, list[float]] = {player: [] for player in players}
    for draw in range(ORDERS):
        before: frozenset[str] = frozenset()
        for _, player in sorted((token(str(draw), player), player) for player in players):
            added[player].append(worth(before | {player}) - worth(before))
            before |= {player}
    return {player: Share(statistics.fmean(each), _margin(each)) for player, each in added.items()}


def _margin(samples: list[float]) -> float:
    """Samples that all agree still leave room for what was never drawn: the rule of three."""
    return max(_Z_95 * statistics.stdev(samples) / math.sqrt(len(samples)), 3 / len(samples))
