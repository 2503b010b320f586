"""Nash's bargaining solution. An outcome is each party's gain over no deal."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod
from operator import ge

Outcome = Sequence[float]


def solution(outcomes: Sequence[Outcome]) -> int | None:
    """The outcome with the greatest product of gains, or None if someone loses by each.

    A tie goes to the greater sum, which keeps it Pareto-optimal when a gain is 0, and then to the
    earlier outcome.
    """

    def merit(n: int) -> tuple[float, Fraction]:
        return prod(outcomes[n]), sum(map(Fraction, outcomes[n]), Fraction())

    return max((n for n, gains in enumerate(outcomes) if min(gains) >= 0), key=merit, default=None)


def is_pareto_optimal(outcome: Outcome, outcomes: Sequence[Outcome]) -> bool:
    """Whether no other is better for one party and worse for none."""
    as_good = (each for each in outcomes if all(map(ge, each, outcome)))
    return all(tuple(each) == tuple(outcome) for each in as_good)
