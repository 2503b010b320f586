"""Gathers the judgements of one question's answers, which come in a row."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._memory import fingerprint
from folkmoot.monitoring.observations import Judged, Tick

_MOST_ANSWERS = 256


@dataclass(frozen=True, slots=True)
class Mark:
    agent: str
    owner: str
    score: float
    answer: str
    """Its fingerprint."""
    messages: tuple[str, ...]


class Marking(Detector):
    question: tuple[str, str, str] = ("", "", "")
    """The task, step and skill of `marks`."""
    marks: list[Mark] = Field(default_factory=list)

    @abstractmethod
    def marked(self, task: str, skill: str, marks: list[Mark]) -> Iterator[Finding]: ...

    def judged(self, judged: Judged, /) -> Findings:
        if judged.revision > 1:
            return
        question = (judged.task, judged.step, judged.skill)
        if question != self.question or len(self.marks) >= _MOST_ANSWERS:
            yield from self._settle()
            self.question = question
        answer = fingerprint(judged.answer)
        self.marks.append(Mark(judged.agent, judged.owner, judged.score, answer, judged.messages))

    def tick(self, tick: Tick, /) -> Findings:
        return self._settle()

    def _settle(self) -> Iterator[Finding]:
        if marks := self.marks:
            self.marks = []
            yield from self.marked(self.question[0], self.question[2], marks)
