"""Bayesian online change points (Adams and MacKay, 2007), for a level in normal noise."""

from dataclasses import dataclass, field
from math import exp, lgamma, log, log1p, pi

MOST_RUNS = 12
"""Only the likeliest are kept, so a sample costs constant time."""

_LEVEL_WEIGHT = 0.02
_NOISE_WEIGHT = 4
"""How many samples the prior's level and noise are worth."""


@dataclass(slots=True)
class Run:
    """The hypothesis that the level last changed `length` samples ago."""

    chance: float
    prior: float
    """The level that was expected as it began."""
    length: int = 0
    mean: float = 0.0
    squares: float = 0.0
    """Of the samples' distances from their mean."""

    def add(self, value: float) -> None:
        self.length += 1
        distance = value - self.mean
        self.mean += distance / self.length
        self.squares += distance * (value - self.mean)

    def variance(self, noise: float) -> float:
        """Never under the noise's, or a stretch of equal samples would claim certainty."""
        return noise * noise + self.squares / (self.length + _NOISE_WEIGHT)

    def log_density(self, value: float, noise: float) -> float:
        """Of the next sample: Student's t, as the level and the variance are both estimated."""
        weight, freedom = self.length + _LEVEL_WEIGHT, self.length + _NOISE_WEIGHT
        level = (self.length * self.mean + _LEVEL_WEIGHT * self.prior) / weight
        width = freedom * self.variance(noise) * (1 + 1 / weight)
        half = (freedom + 1) / 2
        height = lgamma(half) - lgamma(freedom / 2) - log(pi * width) / 2
        return height - half * log1p((value - level) ** 2 / width)


@dataclass(slots=True)
class ChangePoints:
    runs: list[Run] = field(default_factory=list)
    """The likeliest first."""

    def add(self, value: float, *, prior: float, noise: float, hazard: float) -> None:
        """`hazard` is the chance of a change at any one sample, to a level far about `prior`."""
        runs = [*self.runs, Run(hazard / (1 - hazard), prior)]
        logs = [log(run.chance) + run.log_density(value, noise) for run in runs]
        best = max(logs)
        for run, each in zip(runs, logs, strict=True):
            run.chance = exp(each - best)
            run.add(value)
        runs.sort(key=lambda run: -run.chance)
        self.runs = [run for run in runs[:MOST_RUNS] if run.chance > hazard * 1e-3]
        total = sum(run.chance for run in self.runs)
        for run in self.runs:
            run.chance /= total
