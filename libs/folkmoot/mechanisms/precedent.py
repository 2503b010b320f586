"""Which approach to take to a query, given how approaches to like queries turned out."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

WHOLE = 1000
"""Likeness and scores are in thousandths."""

_PROPOSED, _OTHER = Fraction(3, 5), Fraction(1, 2)
"""The score that an approach is expected to get, before anything is known of it."""


@dataclass(frozen=True, slots=True)
class Approach:
    skill: str
    patterns: tuple[str, ...] = ()
    """Each works on the answers of the one before. With none, it is a plain ask."""

    def __str__(self) -> str:
        how = f"by {', then '.join(self.patterns)}" if self.patterns else "asked once"
        return f"{self.skill}, {how}"


@dataclass(frozen=True, slots=True)
class Precedent:
    approach: Approach
    likeness: int
    score: int
    task: str = ""

    @property
    def weight(self) -> Fraction:
        """A query that is half alike counts as much as the expectation, and a remote one little."""
        return Fraction(2 * self.likeness, WHOLE) ** 2


def most_promising(
    proposed: Approach, others: Sequence[Approach], precedents: Sequence[Precedent]
) -> Approach:
    """The one with the highest weighted mean score. Of equals, the earliest."""

    def promise(approach: Approach) -> Fraction:
        own = [each for each in precedents if each.approach == approach]
        earned = sum(each.weight * each.score / WHOLE for each in own)
        expected = _PROPOSED if approach == proposed else _OTHER
        return (expected + earned) / (1 + sum(each.weight for each in own))

    return max([proposed, *others], key=promise)
