"""Estimates with 95% intervals. Each value is one row's, as rows are what was sampled.

Several runs of a row are averaged first: they are not independent, and would narrow an interval
that they have no right to narrow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist, fmean, stdev

RISK = 0.05
FEWEST_FOR_A_RATIO = 5


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float

    def side_of(self, level: float) -> int:
        """1 if it is surely above that level, -1 if surely below, and 0 if that is within noise."""
        return (self.low > level) - (self.high < level)


def rate(values: Sequence[float]) -> Estimate:
    """The mean of values from 0 to 1. For zeros and ones this is Agresti and Coull's interval."""
    return _interval(fmean(values), *_padded(values, [0, 0, 1, 1]), claims=1, least=0)


def difference(values: Sequence[float], baseline: Sequence[float], claims: int = 1) -> Estimate:
    """Of two rates over the same rows. For zeros and ones this is Bonett and Price's interval.

    `claims` is how many such intervals are read together. They all hold at once 95% of the time.
    """
    changes = [new - old for new, old in zip(values, baseline, strict=True)]
    return _interval(fmean(changes), *_padded(changes, [-1, 1]), claims=claims, least=-1)


def gap(groups: Sequence[Sequence[float]]) -> Estimate:
    """The highest rate less the lowest, among groups of different rows.

    The widest of many gaps is wide by chance alone, so each pair's interval (Agresti and Caffo's)
    is made to hold together with all the others.
    """
    pairs = list(combinations([_padded(group, [0, 1]) for group in groups], 2))
    reach, means = _quantile(len(pairs)), [fmean(group) for group in groups]
    spans = [(abs(a - b), reach * math.hypot(error, other)) for (a, error), (b, other) in pairs]
    value = max(means) - min(means)
    low = max(0.0, *(apart - margin for apart, margin in spans))
    high = max(apart + margin for apart, margin in spans)
    return Estimate(value, min(low, value), min(max(high, value), 1.0))


def change(after: Estimate, before: Estimate) -> Estimate:
    """From one gap to another. Each counts with the longer arm of its interval, as the other may
    have been cut off at zero. They are taken for independent, which over the same rows is safe."""
    arms = (max(each.value - each.low, each.high - each.value) for each in (after, before))
    value, margin = after.value - before.value, math.hypot(*arms)
    return Estimate(value, max(value - margin, -1.0), min(value + margin, 1.0))


def ratio(values: Sequence[float], baseline: Sequence[float]) -> Estimate | None:
    """Of two totals over the same rows, by the jackknife of its logarithm.

    None if the rows are too few, or a total rests on one row or none.
    """
    total, base, rows = math.fsum(values), math.fsum(baseline), len(values)
    if rows < FEWEST_FOR_A_RATIO or total <= max(values) or base <= max(baseline):
        return None
    without = [math.log((total - a) / (base - b)) for a, b in zip(values, baseline, strict=True)]
    error = stdev(without) * (rows - 1) / math.sqrt(rows)
    factor = math.exp(_student(rows - 1) * error)
    return Estimate(total / base, total / base / factor, total / base * factor)


def _padded(values: Sequence[float], imagined: Sequence[float]) -> tuple[float, float]:
    """A mean and its standard error, with a few imagined rows at the extremes. Without them, rows
    that happen all to agree would claim certainty."""
    padded = [*values, *imagined]
    mean = fmean(padded)
    return mean, math.sqrt(fmean([(each - mean) ** 2 for each in padded]) / len(padded))


def _interval(value: float, centre: float, error: float, *, claims: int, least: float) -> Estimate:
    margin = _quantile(claims) * error
    low, high = min(centre - margin, value), max(centre + margin, value)
    return Estimate(value, max(low, least), min(high, 1.0))


def _quantile(claims: int) -> float:
    return NormalDist().inv_cdf(1 - RISK / 2 / claims)


def _student(freedom: int) -> float:
    """Student's quantile by its Cornish-Fisher series, within 0.01 from four degrees of freedom."""
    z = _quantile(1)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + math.fsum(term / freedom**power for power, term in enumerate(terms, 1))
