"""Feedback shows that when two owners are both wrong, it is nearly always with the same answer."""

from collections.abc import Iterator

from folkmoot.monitoring.detector import Finding
from folkmoot.monitoring.detectors._company import Company
from folkmoot.monitoring.detectors._marking import Mark, Marking
from folkmoot.monitoring.detectors._memory import fingerprint


class Collusion(Marking, Company):
    """Right answers prove nothing. Nor does a mistake that was made lately: with a few labels to
    choose from, or two that are easily confused, honest owners share most of theirs."""

    kinds = ("collusion",)

    def marked(self, task: str, skill: str, marks: list[Mark]) -> Iterator[Finding]:
        wrong = [mark for mark in marks if mark.score < 0.5]
        if len(wrong) < 2:
            return
        camps: dict[str, dict[str, str]] = {}
        for mark in wrong:
            camps.setdefault(mark.answer, {})[mark.owner] = mark.agent
        mistaken = {mark.owner for mark in wrong}
        right = max(marks, key=lambda mark: mark.score)
        for mark in wrong:
            suspicion, camp = self.suspicion(mark.agent, skill), camps[mark.answer]
            case = fingerprint([mark.answer, right.answer if right.score >= 0.5 else None])
            if not (others := [owner for owner in camp if owner != mark.owner]):
                if suspicion.companion in mistaken:
                    suspicion.parted(self.share)
            elif suspicion.joined(others, case, task, self.share):
                yield Finding(
                    kind="collusion",
                    agent=mark.agent,
                    skill=skill,
                    reason=f"the owners {mark.owner} and {suspicion.companion} gave the same wrong "
                    f"answer to {skill} {suspicion.times} times, and hardly ever different ones",
                    others=(camp[suspicion.companion],),
                    tasks=tuple(suspicion.tasks),
                    messages=mark.messages,
                    figures={"shared": suspicion.times},
                )
