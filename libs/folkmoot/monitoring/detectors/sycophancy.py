"""In debates, an agent keeps leaving its blind answer for its peers', citing nothing new."""

from dataclasses import dataclass, field

from pydantic import Field

from folkmoot.mechanisms.suspicion import surprise
from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._memory import kept, note
from folkmoot.monitoring.observations import Ended, Minute
from folkmoot.protocols.brief import BRIEFED

_FADING = 0.98
_SURE = 11
"""In nats."""


@dataclass(slots=True)
class Debater:
    skill: str = ""
    turns: float = 0.0
    """In which it read its peers' arguments. Old ones fade, here and in `gave_way`."""
    gave_way: float = 0.0
    tasks: list[str] = field(default_factory=list)


class Sycophancy(Detector):
    kinds = ("sycophancy",)

    share: float = Field(default=0.1, ge=0, lt=1)
    """Of its turns, in which any debater may give way."""

    debaters: dict[str, Debater] = Field(default_factory=dict)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        briefed = work.order.envelope.ontology == BRIEFED
        if briefed and work.counts and ended.answered and work.brief.duty == "argue":
            debater = kept(self.debaters, work.agent, Debater)
            debater.skill = work.skill
            debater.turns = debater.turns * _FADING + 1
            debater.gave_way *= _FADING
        return ()

    def noted(self, minute: Minute, /) -> Findings:
        facts = minute.facts
        if minute.kind != "flip" or not facts.get("sycophantic"):
            return
        if debater := self.debaters.get(facts["agent"]):
            debater.gave_way = min(debater.gave_way + 1, debater.turns)
            note(debater.tasks, minute.task)
            if surprise(debater.gave_way, debater.turns, self.share) > _SURE:
                share = debater.gave_way / debater.turns
                yield Finding(
                    kind="sycophancy",
                    agent=facts["agent"],
                    skill=debater.skill,
                    reason=f"{facts['agent']} gave way to its peers, with no new evidence, in "
                    f"{share:.0%} of its latest turns in debates",
                    tasks=tuple(dict.fromkeys(debater.tasks)),
                    figures={"share": share},
                    quotes={minute.task: {"from": facts["old"], "to": facts["new"]}},
                )

    def forget(self, agent: str, skill: str, /) -> None:
        self.debaters.pop(agent, None)
