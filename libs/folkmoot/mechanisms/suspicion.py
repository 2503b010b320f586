"""Evidence that something happens more often than innocence would explain, in nats."""

from math import inf, log


def weigh(evidence: float, happened: bool, *, innocent: float, guilty: float) -> float:
    """A step of Page's CUSUM between two rates. At the innocent rate or under it, the evidence
    reaches `h` less than once in e^h steps."""
    ratio = guilty / innocent if happened else (1 - guilty) / (1 - innocent)
    return max(0.0, evidence + log(ratio))


def surprise(times: float, chances: float, innocent: float) -> float:
    """Chernoff's bound: at the innocent rate, so many times have a chance under e^-surprise."""
    rate = min(times / chances, 1) if chances else 0
    if rate <= innocent:
        return 0.0
    if not innocent:
        return inf
    rest = (1 - rate) * log((1 - rate) / (1 - innocent)) if rate < 1 else 0
    return chances * (rate * log(rate / innocent) + rest)
