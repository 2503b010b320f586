"""Dempster-Shafer theory, in whole numbers. A set of hypotheses is a mask of bits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

Rule: TypeAlias = Literal["dempster", "yager"]
Masses: TypeAlias = Mapping[int, int]
"""By set. Each is a share of their sum."""

NOTHING = 0
ANYTHING = -1
"""Every bit, so that it takes in hypotheses that nobody has named."""


@dataclass(frozen=True, slots=True)
class Fusion:
    conflict: float
    """The mass that fell on sets with nothing in common."""
    masses: Masses
    """Empty if Dempster's rule has nothing left to share out."""

    def belief(self, hypotheses: int) -> float:
        """The mass that implies them."""
        return self._share(mass for each, mass in self.masses.items() if not each & ~hypotheses)

    def plausibility(self, hypotheses: int) -> float:
        """The mass that does not rule them out."""
        return self._share(mass for each, mass in self.masses.items() if each & hypotheses)

    def _share(self, masses: Iterable[int]) -> float:
        return sum(masses) / (sum(self.masses.values()) or 1)


def combine(sources: Iterable[Masses], rule: Rule) -> Fusion:
    """Dempster's rule shares the conflict out among what is left. Yager's counts it as ignorance.

    It is set aside only once all sources are in, so their order does not matter to either.
    """
    joint = Counter({ANYTHING: 1})
    for source in sources:
        before, joint = joint, Counter()
        for ours, mass in before.items():
            for theirs, other in source.items():
                joint[ours & theirs] += mass * other
    total, clash = joint.total(), joint.pop(NOTHING, 0)
    joint[ANYTHING] += clash if rule == "yager" else 0
    return Fusion(clash / total, +joint)


def discounted(source: Masses, reliability: int, out_of: int) -> Masses:
    """What a source is not trusted with becomes ignorance."""
    masses = Counter({each: mass * reliability for each, mass in source.items()})
    masses[ANYTHING] += sum(source.values()) * (out_of - reliability)
    return +masses
