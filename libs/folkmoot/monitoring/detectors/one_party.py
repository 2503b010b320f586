"""Owners that look like one party: they say the same where independent ones would not."""

from collections.abc import Iterator

from folkmoot.monitoring.detector import Finding, Findings
from folkmoot.monitoring.detectors._ballots import said
from folkmoot.monitoring.detectors._company import Company
from folkmoot.monitoring.observations import Ended, Round
from folkmoot.wire.content import digest

_WORDS = 12


class OneParty(Company):
    """It needs no feedback, so it counts only what being right cannot explain: an answer that is
    outvoted, or prose or a bid that is the same to the letter while another owner's differs."""

    kinds = ("one_party",)

    def decided(self, round: Round, /) -> Findings:
        if round.kind not in ("vote", "auction"):
            return
        camps: dict[bytes, dict[str, Ended]] = {}
        for part in round.parts:
            if part.answered and part.work.counts:
                camps.setdefault(said(part), {})[part.work.owner] = part
        if len(camps) < 2:
            return
        most = max(map(len, camps.values()))
        present = {owner for camp in camps.values() for owner in camp}
        for answer, camp in camps.items():
            telling = round.kind == "auction" or len(camp) < most or answer.count(b" ") >= _WORDS
            if telling and answer not in (b"null", b"[]", b"0", b"0.0"):
                yield from self._weigh(round.skill, camp, present)

    def _weigh(self, skill: str, camp: dict[str, Ended], present: set[str]) -> Iterator[Finding]:
        for owner, part in camp.items():
            work, suspicion = part.work, self.suspicion(part.work.agent, skill)
            if suspicion.companion and suspicion.companion not in present and len(camp) == 1:
                continue
            if not (others := [each for each in camp if each != owner]):
                suspicion.parted(self.share)
            elif suspicion.joined(others, digest(said(part))[:8].hex(), work.task, self.share):
                twin = camp[suspicion.companion]
                yield Finding(
                    kind="one_party",
                    agent=work.agent,
                    skill=skill,
                    reason=f"the owners {owner} and {suspicion.companion} look like one party: "
                    f"{suspicion.times} times they said the same to {skill} where others did not",
                    others=(twin.work.agent,),
                    tasks=tuple(suspicion.tasks),
                    messages=(part.ending.id, twin.ending.id),
                    figures={"shared": suspicion.times},
                )
