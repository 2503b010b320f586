"""An answer denies what an earlier one in the same task said, by an inference model."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Self

from pydantic import Field, PrivateAttr, model_validator

from folkmoot.mechanisms.likeness import cosine, words
from folkmoot.mechanisms.positions import texts
from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._chain import is_task
from folkmoot.monitoring.detectors._memory import kept, note
from folkmoot.monitoring.observations import Ended
from folkmoot.wire.content import Json

_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_MOST_TASKS, _MOST_SENTENCES, _MOST_CHARACTERS = 256, 16, 4000
_SAME_SUBJECT = 0.5
"""These models call unrelated sentences contradictory, so only those that share words are tried."""


@dataclass(frozen=True, slots=True)
class _Claim:
    text: str
    agent: str
    message: str


class Contradiction(Detector):
    """Each answer has one pair of sentences tried at the most. Debaters and critics are meant to
    differ, so answers to a brief are left out. Sentences are never saved."""

    kinds = ("contradiction",)

    model: str = "cross-encoder/nli-MiniLM2-L6-H768"
    confidence: float = Field(default=0.9, gt=0, le=1)
    per_second: float = Field(default=2, gt=0)
    """The most pairs to try, since the model runs in the monitor and holds up all else."""

    _claims: dict[str, list[_Claim]] = PrivateAttr(default_factory=dict)
    _rested: float = PrivateAttr(default=0)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not (find_spec("transformers") and find_spec("torch")):
            raise ValueError("it needs a local model: install Folkmoot's `local` extra")
        return self

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if work.counts and ended.answered and not (work.shadow or work.brief):
            text = "\n".join(texts(ended.answer))[:_MOST_CHARACTERS]
            sentences = [each for each in _SENTENCE.split(text) if each.count(" ") >= 2]
            new = [
                _Claim(each, work.agent, ended.ending.id) for each in sentences[:_MOST_SENTENCES]
            ]
            earlier = kept(self._claims, work.task, list, _MOST_TASKS)
            if (pair := _closest(earlier, new)) and self._denies(*pair, ended.ending.at):
                yield _finding(ended, *pair)
            for claim in new:
                note(earlier, claim, _MOST_SENTENCES)
        if is_task(work):
            self._claims.pop(work.task, None)

    def _denies(self, one: _Claim, other: _Claim, now: int) -> bool:
        if self._rested > now + 1000:
            return False
        self._rested = max(self._rested, now) + 1000 / self.per_second
        denial = _denial(self.model)
        return all(
            denial(a.text, b.text) >= self.confidence for a, b in [(one, other), (other, one)]
        )


def _closest(earlier: list[_Claim], new: list[_Claim]) -> tuple[_Claim, _Claim] | None:
    counted = {claim.text: words(claim.text) for claim in (*earlier, *new)}
    said = {claim.text for claim in earlier}

    def likeness(pair: tuple[_Claim, _Claim]) -> float:
        return cosine(counted[pair[0].text], counted[pair[1].text])

    pairs = [(one, other) for other in new if other.text not in said for one in earlier]
    pair = max(pairs, key=likeness, default=None)
    return pair if pair and likeness(pair) >= _SAME_SUBJECT else None


@cache
def _denial(model: str) -> Callable[[str, str], float]:
    from transformers import pipeline

    classify = pipeline("text-classification", model, truncation=True, top_k=None, device="cpu")

    def chance(premise: str, hypothesis: str) -> float:
        labels: Json = classify({"text": premise, "text_pair": hypothesis})
        return float({each["label"].lower(): each["score"] for each in labels}["contradiction"])

    return chance


def _finding(ended: Ended, earlier: _Claim, later: _Claim) -> Finding:
    work, own = ended.work, earlier.agent == later.agent
    return Finding(
        kind="contradiction",
        agent=work.agent,
        skill=work.skill,
        reason=f"{work.agent} contradicted {'itself' if own else earlier.agent} within a task",
        task=work.task,
        others=() if own else (earlier.agent,),
        tasks=(work.task,),
        messages=(earlier.message, later.message),
        quotes={work.task: {"earlier": earlier.text, "later": later.text}},
    )
