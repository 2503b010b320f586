"""How far apart two samples of answers are, and how far apart chance would put them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from math import log2
from statistics import fmean, pstdev

BLOCK = 10
"""Neighbours are shuffled together, since answers come in bursts."""
SHUFFLES = 40


def jensen_shannon(one: Mapping[int, int], other: Mapping[int, int]) -> float:
    """Between two sets of counts, in bits: from 0 if alike to 1 with nothing in common."""
    ones, others, bits = sum(one.values()), sum(other.values()), 1.0
    for answer, count in one.items():
        p, q = count / ones, other.get(answer, 0) / others
        if p and q:
            bits += (p * log2(p / (p + q)) + q * log2(q / (p + q))) / 2
    return max(bits, 0.0)


def by_chance(
    past: Sequence[int], recent: Sequence[int], shuffle: Callable[[list[Sequence[int]]], None]
) -> tuple[float, float]:
    """The mean and the spread of their divergence, were it chance which answers are recent."""
    both = [*past, *recent]
    blocks: list[Sequence[int]] = [both[n : n + BLOCK] for n in range(0, len(both), BLOCK)]
    whole, found = Counter(both), []
    for _ in range(SHUFFLES):
        shuffle(blocks)
        drawn = Counter(chain.from_iterable(blocks[: len(recent) // BLOCK]))
        found.append(jensen_shannon(drawn, whole - drawn))
    return fmean(found), pstdev(found)
