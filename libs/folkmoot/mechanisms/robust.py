"""Combining vectors, some of which may be poisoned. Every sum is exactly rounded, so the result
depends neither on their order nor on the machine."""

from collections.abc import Sequence
from math import fsum
from typing import TypeAlias

Vector: TypeAlias = Sequence[float]


def total(vectors: Sequence[Vector]) -> list[float]:
    return [fsum(column) for column in zip(*vectors, strict=True)]


def trimmed_mean(vectors: Sequence[Vector], trim: int) -> list[float]:
    """In each coordinate, the mean of what is left without the `trim` least and greatest."""
    kept = len(vectors) - 2 * trim
    columns = (sorted(column) for column in zip(*vectors, strict=True))
    return [fsum(column[trim : trim + kept]) / kept for column in columns]


def median(vectors: Sequence[Vector]) -> list[float]:
    return trimmed_mean(vectors, (len(vectors) - 1) // 2)


def krum(vectors: Sequence[Vector], byzantine: int) -> int:
    """Which lies closest to its n - f - 2 nearest neighbours, or the first of those that do."""
    distances: list[list[float]] = [[] for _ in vectors]
    for i, one in enumerate(vectors):
        for j, other in enumerate(vectors[:i]):
            squared = fsum([(a - b) * (a - b) for a, b in zip(one, other, strict=True)])
            distances[i].append(squared)
            distances[j].append(squared)
    scores = [fsum(sorted(each)[: len(vectors) - byzantine - 2]) for each in distances]
    return scores.index(min(scores))
