"""Consensus among hidden states."""

from collections.abc import Sequence
from itertools import zip_longest


def medoid(summaries: Sequence[Sequence[int]]) -> int:
    """The place of the one that is nearest to all the others. A tie goes to the first."""

    def remoteness(n: int) -> int:
        pairs = (zip_longest(summaries[n], other, fillvalue=0) for other in summaries)
        return sum(abs(a - b) for pair in pairs for a, b in pair)

    return min(range(len(summaries)), key=remoteness)
