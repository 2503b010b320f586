"""Whether a series has risen above its usual level: by enough, for long enough, and surely.

A change point alone is no alarm, since healthy traffic changes all the time.
"""

from dataclasses import dataclass, field
from math import sqrt

from folkmoot.mechanisms.changepoints import ChangePoints, Run

BLOCK = 5
"""Samples are averaged in fives, which tames heavy tails and divides the cost."""
MEMORY = 400
"""In blocks: how far back the usual level looks, and when a lasting rise becomes usual."""
SHOWN = 60

_LEAST_PAST = 4
_HAZARD = 1e-3
_ERRORS = 3.0
"""How many standard errors make a rise sure."""


@dataclass(frozen=True, slots=True)
class Tolerance:
    margin: float
    """A rise up to this is no trouble."""
    patience: int
    """Nor is one of fewer samples than this."""
    noise: float
    """The least spread to expect among blocks."""


@dataclass(frozen=True, slots=True)
class Rise:
    usual: float
    level: float
    samples: int


@dataclass(slots=True)
class Level:
    usual: float = 0.0
    blocks: int = 0
    recent: list[float] = field(default_factory=list)
    """The latest blocks' means, oldest first."""
    pending: list[float] = field(default_factory=list)
    changes: ChangePoints = field(default_factory=ChangePoints)

    def add(self, value: float, tolerance: Tolerance) -> Rise | None:
        """The rise under way, if this sample completes a block that bears one out."""
        self.pending.append(value)
        if len(self.pending) < BLOCK:
            return None
        mean, self.pending = sum(self.pending) / BLOCK, []
        self.recent = [*self.recent[1 - SHOWN :], mean]
        prior = self.usual if self.blocks else mean
        self.changes.add(mean, prior=prior, noise=tolerance.noise, hazard=_HAZARD)
        self.blocks += 1
        self.usual += (mean - self.usual) / min(self.blocks, MEMORY)

        risen = [run for run in self.changes.runs if self._has_risen(run, tolerance)]
        if sum(run.chance for run in risen) < 0.5:
            return None
        run = risen[0]
        if run.length >= MEMORY:
            self.usual, self.changes = run.mean, ChangePoints()
            return None
        self.usual = run.prior  # Trouble must not teach what is usual.
        if mean <= run.prior + tolerance.margin:
            return None
        return Rise(run.prior, run.mean, run.length * BLOCK)

    def pardon(self) -> None:
        """Forget what happened lately, but not what is usual."""
        self.pending, self.changes = [], ChangePoints()

    def _has_risen(self, run: Run, tolerance: Tolerance) -> bool:
        past = self.blocks - run.length
        if past < _LEAST_PAST or run.length * BLOCK < tolerance.patience:
            return False
        error = sqrt(run.variance(tolerance.noise) * (1 / run.length + 1 / past))
        return run.mean - run.prior > tolerance.margin + _ERRORS * error
