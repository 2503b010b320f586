"""Discounted Beta counts, and what follows from them.

Counts and shares are in thousandths, and no float is used, so that every machine decides alike.
"""

import hashlib
import struct
from typing import NamedTuple

WHOLE = 1000
MEMORY = 200
"""How many outcomes a pair of counts holds. Past that, each new one fades those before it."""

_SMOOTHING = 8
_LOTS = 2**32
_FRACTION_BITS = 32


class Form(NamedTuple):
    """How an agent, or an owner, has lately done at one skill."""

    done: int = 0
    failed: int = 0
    right: int = 0
    """Answers that feedback has borne out."""
    wrong: int = 0
    latency: int = 0
    """A moving mean, in milliseconds."""

    @classmethod
    def of_counts(cls, successes: int, failures: int) -> "Form":
        return cls(*_faded(WHOLE * successes, WHOLE * failures))

    def after_work(self, succeeded: bool, took: int) -> "Form":
        """A failure says nothing of speed, or failing at once would pay."""
        done, failed = _faded(self.done + WHOLE * succeeded, self.failed + WHOLE * (not succeeded))
        latency = self.latency
        if succeeded:
            latency += (max(took, 0) - latency) // min(self.done // WHOLE + 1, _SMOOTHING)
        return Form(done, failed, self.right, self.wrong, latency)

    def after_mark(self, mark: int) -> "Form":
        """A mark is from 0 for wrong to `WHOLE` for right."""
        right, wrong = _faded(self.right + mark, self.wrong + WHOLE - mark)
        return self._replace(right=right, wrong=wrong)

    def without_mark(self, mark: int) -> "Form":
        """It is taken back whole, however far it had faded."""
        right, wrong = self.right - mark, self.wrong - (WHOLE - mark)
        return self._replace(right=max(right, 0), wrong=max(wrong, 0))

    @property
    def judged(self) -> bool:
        return self.right + self.wrong > 0

    @property
    def reliability(self) -> int:
        """The chance that it answers."""
        return WHOLE * (self.done + WHOLE) // (self.done + self.failed + 2 * WHOLE)

    @property
    def accuracy(self) -> int:
        """The chance that its answer is right."""
        return WHOLE * (self.right + WHOLE) // (self.right + self.wrong + 2 * WHOLE)

    @property
    def evidence(self) -> int:
        """The bits against its answer being wrong: one for a newcomer.

        Summed over an answer's backers, they say how unlikely it is that all of them err.
        """
        return _log2(self.right + self.wrong + 2 * WHOLE, self.wrong + WHOLE)

    @property
    def slowness(self) -> int:
        """1 under two seconds, and 1 more with each doubling. So jitter moves no award."""
        return 1 + (self.latency // 2000).bit_length()

    def draw(self, seed: str) -> int:
        """A Thompson sample of the chance that it answers, and is right."""
        answers = _beta(self.done, self.failed, f"{seed}/answers")
        return answers * _beta(self.right, self.wrong, f"{seed}/right") // WHOLE

    def __str__(self) -> str:
        done, failed, right, wrong = (f"{round(each / WHOLE, 1):g}" for each in self[:4])
        told = [f"{done} done, {failed} failed"]
        told += [f"{right} right, {wrong} wrong"] if self.judged else []
        return ", ".join([*told, f"{self.latency:,} ms"] if self.done else told)


def _faded(good: int, bad: int) -> tuple[int, int]:
    """Only new outcomes fade old ones, so waiting washes no record."""
    total = max(good + bad, MEMORY * WHOLE)
    bad = bad * MEMORY * WHOLE // total
    return min(good, MEMORY * WHOLE - bad), bad


def _beta(good: int, bad: int, seed: str) -> int:
    """From Beta(good + 1, bad), which takes an agent at its word until it has once done badly.

    Beta(a, b) is the law of the a-th least of a + b - 1 even lots. Counts are rounded by lot too.
    """
    if not bad:
        return WHOLE
    count = (good + bad) // WHOLE + 4
    dice = hashlib.shake_256(seed.encode()).digest(4 * count)
    first, second, *lots = struct.unpack(f">{count}I", dice)
    a, b = (good + first % WHOLE) // WHOLE + 1, (bad + second % WHOLE) // WHOLE
    return int(sorted(lots[: a + b - 1])[a - 1]) * WHOLE // _LOTS if b else WHOLE


def _log2(above: int, below: int) -> int:
    """Of a fraction that is at least 1. Each squaring gives one more binary digit."""
    bits = (above // below).bit_length() - 1
    rest = (above << _FRACTION_BITS) // (below << bits)
    for _ in range(16):
        rest = rest * rest >> _FRACTION_BITS
        digit = rest >> (_FRACTION_BITS + 1)
        bits, rest = 2 * bits + digit, rest >> digit
    return bits * WHOLE >> 16
