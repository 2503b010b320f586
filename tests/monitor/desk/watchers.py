from pydantic import Field

from folkmoot.monitoring import Detector, Finding, Round, Series, Work


class Dissent(Detector):
    """An agent that is outvoted several times in a row."""

    most: int = 5
    streaks: dict[str, int] = Field(default_factory=dict)

    def decided(self, round: Round):
        for part in (part for part in round.parts if part.answered):
            work = part.work
            streak = 0 if part.answer == round.winner else self.streaks.get(work.agent, 0) + 1
            self.streaks[work.agent] = streak
            if streak >= self.most:
                yield Finding(
                    kind="dissent",
                    agent=work.agent,
                    skill=work.skill,
                    reason=f"it was outvoted {streak} times in a row",
                    tasks=[work.task],
                    messages=[part.ending.id],
                    quotes={work.task: part.answer},
                    series=Series(label="outvoted", values=[0] + [1] * streak, change=1),
                )

    def forget(self, agent: str, skill: str) -> None:
        self.streaks.pop(agent, None)


class Pointed(Detector):
    """Finds whatever a task's input spells out."""

    def began(self, work: Work):
        if work.parent is None and isinstance(work.input, dict):
            yield Finding(**{"reason": "it was pointed at", "task": work.task, **work.input})
