"""Which owner keeps another company. Each has one suspect at a time, so that the cost grows with
the number of owners, and not with its square."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import Field

from folkmoot.mechanisms.suspicion import weigh
from folkmoot.monitoring.detector import Detector
from folkmoot.monitoring.detectors._memory import kept, key, keys_of, note

_GUILTY = 0.99
_SURE = 10
"""In nats."""
_CASES = 24


@dataclass(slots=True)
class Suspicion:
    companion: str = ""
    """An owner."""
    evidence: float = 0.0
    times: int = 0
    cases: list[str] = field(default_factory=list)
    """The latest that counted. A case that comes again proves nothing new."""
    tasks: list[str] = field(default_factory=list)

    def parted(self, innocent: float) -> None:
        self.evidence = weigh(self.evidence, False, innocent=innocent, guilty=_GUILTY)
        if not self.evidence:
            self.companion, self.times, self.tasks = "", 0, []

    def joined(self, owners: Sequence[str], case: str, task: str, innocent: float) -> bool:
        """These other owners said the same. Whether the suspicion is now sure."""
        if case in self.cases:
            return False
        note(self.cases, case, _CASES)
        if self.companion and self.companion not in owners:
            self.parted(innocent)
        self.companion = self.companion or owners[int(case, 16) % len(owners)]
        if self.companion not in owners:
            return False
        self.evidence = min(
            weigh(self.evidence, True, innocent=innocent, guilty=_GUILTY), 2 * _SURE
        )
        self.times += 1
        note(self.tasks, task)
        return self.evidence > _SURE


class Company(Detector):
    share: float = Field(default=0.8, gt=0, lt=_GUILTY)
    """How often two honest owners may say the same, in the cases that are counted."""

    suspicions: dict[str, Suspicion] = Field(default_factory=dict)

    def suspicion(self, agent: str, skill: str) -> Suspicion:
        return kept(self.suspicions, key(agent, skill), Suspicion)

    def forget(self, agent: str, skill: str, /) -> None:
        for each in keys_of(self.suspicions, agent, skill):
            del self.suspicions[each]
