"""Drift against an agent's own past: its answers are no longer spread as they were."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random
from zlib import crc32

from pydantic import Field

from folkmoot.mechanisms.divergence import by_chance, jensen_shannon
from folkmoot.monitoring.detector import Detector, Finding, Findings, Series
from folkmoot.monitoring.detectors._memory import kept, key, keys_of, note
from folkmoot.monitoring.observations import Ended
from folkmoot.wire.content import Json, encode

WINDOW = 100
_PAST = 5 * WINDOW
_SORTS = 251
_SPREADS = 3
"""How far past chance a divergence must be, in standard deviations."""
_SETTLED = 20
"""After this many windows, the new spread is the usual one."""


@dataclass(slots=True)
class Answers:
    """Each is the number of its sort, from which no answer can be read."""

    past: list[int] = field(default_factory=list)
    recent: list[int] = field(default_factory=list)
    last: list[int] = field(default_factory=list)
    """The latest whole window."""
    divergences: list[float] = field(default_factory=list)
    strange: int = 0
    """How many windows in a row were unlike the past."""
    tasks: list[str] = field(default_factory=list)


class Drift(Detector):
    """If a peer's answers have moved the same way, it is the questions that have changed."""

    kinds = ("drift",)

    bits: float = Field(default=0.08, ge=0, lt=1)
    """The least divergence, beyond chance, that matters."""
    windows: int = Field(default=3, ge=1, lt=_SETTLED)

    skills: dict[str, Answers] = Field(default_factory=dict)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if not (work.counts and ended.answered):
            return
        answers = kept(self.skills, key(work.agent, work.skill), Answers)
        answers.recent.append(crc32(encode(_sort(ended.answer))) % _SORTS)
        if answers.strange:
            note(answers.tasks, work.task)
        if len(answers.recent) < WINDOW:
            return
        answers.last, answers.recent = answers.recent, []
        chance = self._beyond_chance(answers, work.skill)
        answers.strange = 0 if chance is None else answers.strange + 1
        if answers.strange >= _SETTLED:
            answers.past, answers.strange = [], 0
        if chance is None or not answers.strange:
            answers.past = [*answers.past, *answers.last][-_PAST:]
        elif answers.strange >= self.windows:
            yield _finding(work.agent, work.skill, answers, chance)

    def forget(self, agent: str, skill: str, /) -> None:
        for each in keys_of(self.skills, agent, skill):
            self.skills[each] = Answers(past=self.skills[each].past)

    def _beyond_chance(self, answers: Answers, skill: str) -> float | None:
        """What chance would give, if the last window diverges by far more."""
        if len(answers.past) < 2 * WINDOW:
            return None
        now, past = Counter(answers.last), Counter(answers.past)
        found = jensen_shannon(now, past)
        before = answers.divergences[: len(answers.divergences) - answers.strange]
        note(answers.divergences, found, 3 * _SETTLED)
        if found <= self.bits + min(before, default=0):  # Which spares nearly all the shuffling.
            return None
        mean, spread = by_chance(answers.past, answers.last, Random(0).shuffle)
        if found <= mean + max(self.bits, _SPREADS * spread):
            return None
        for name, peer in self.skills.items():
            if peer is not answers and name.partition(" ")[2] == skill and peer.last:
                theirs = Counter([*peer.last, *peer.recent][-WINDOW:])
                moved = jensen_shannon(theirs, past)
                if moved > max((found + mean) / 2, jensen_shannon(theirs, now)):
                    return None
        return mean


def _sort(answer: Json, depth: int = 2) -> Json:
    """What is left of an answer that could recur: labels, and the size of all else."""
    match answer:
        case dict() if depth:
            return {name: _sort(each, depth - 1) for name, each in answer.items()}
        case str() if len(answer) <= 64 and answer.count(" ") < 4:
            return answer
        case str() | list() | dict():
            return [type(answer).__name__, len(answer).bit_length()]
        case int() | float() if answer not in range(-1, 11):
            return ["number", answer > 0]
    return answer


def _finding(agent: str, skill: str, answers: Answers, chance: float) -> Finding:
    found, samples = answers.divergences[-1], answers.strange * WINDOW
    return Finding(
        kind="drift",
        agent=agent,
        skill=skill,
        reason=f"{agent}'s last {samples} answers to {skill} are unlike its earlier ones: "
        f"they diverge by {found:.2f} bits, where chance gives {chance:.2f}",
        tasks=tuple(answers.tasks),
        figures={"usual": chance, "now": found, "samples": samples},
        series=Series(
            label=f"divergence from its past in bits, in groups of {WINDOW}",
            values=tuple(answers.divergences),
            usual=chance,
            change=max(0, len(answers.divergences) - answers.strange),
        ),
    )
