"""Vickrey, Clarke and Groves: sell to those who gain most, and charge each what it cost the rest.

With one lot this is the second-price auction. All amounts are whole numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod


@dataclass(frozen=True, slots=True)
class Bundle:
    """One of a bidder's alternatives."""

    units: Sequence[int]
    """Of each lot."""
    gain: int
    """How far its bid is above the reserve."""


@dataclass(frozen=True, slots=True)
class Award:
    bidder: int
    bundle: int
    harm: int
    """What the others would have gained besides, had this bidder stayed away."""


def remainders(supply: Sequence[int]) -> int:
    """How many ways there are for part of a supply to be left. Each bundle is tried on each."""
    return prod(units + 1 for units in supply)


def allocate(supply: Sequence[int], bidders: Sequence[Sequence[Bundle]]) -> list[Award]:
    """Give each bidder one of its bundles or none, for the greatest total gain.

    A tie goes to the earlier bidder, and then to its earlier bundle.
    """
    # A remainder is one integer, with a guard bit over each lot that an overdraft clears.
    width = max(supply).bit_length() + 1

    def packed(units: Sequence[int]) -> int:
        return sum(each << width * lot for lot, each in enumerate(units))

    guards = packed([1 << width - 1] * len(supply))
    whole = guards + packed(supply)
    wishes = [[(packed(each.units), each.gain) for each in own] + [(0, 0)] for own in bidders]

    def choices(bidder: int, left: int) -> list[tuple[int, int, int]]:
        """Each bundle that fits, with what it leaves and gains. The last is to take nothing."""
        tried = ((n, left - units, gain) for n, (units, gain) in enumerate(wishes[bidder]))
        return [choice for choice in tried if choice[1] & guards == guards]

    # The most that the bidders before each one can gain, by what they leave...
    before = [{whole: 0}]
    for bidder in range(len(bidders)):
        reached: dict[int, int] = {}
        for left, gained in before[-1].items():
            for _, rest, gain in choices(bidder, left):
                reached[rest] = max(reached.get(rest, 0), gained + gain)
        before.append(reached)
    # ...and the most that it and those after it can gain from that.
    after = [dict.fromkeys(each, 0) for each in before]
    for bidder in reversed(range(len(bidders))):
        later = after[bidder + 1]
        for left in before[bidder]:
            after[bidder][left] = max(gain + later[rest] for _, rest, gain in choices(bidder, left))

    awards, left = [], whole
    for bidder, own in enumerate(bidders):
        later = after[bidder + 1]
        n, left, gain = max(choices(bidder, left), key=lambda each: each[2] + later[each[1]])
        if n < len(own):
            without = max(gained + later[rest] for rest, gained in before[bidder].items())
            awards.append(Award(bidder, n, without - (after[0][whole] - gain)))
    return awards
