"""Replaying a task, as it was or as it might have been. No skill is run, so no effect is caused."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from folkmoot.audit.replay.memory import is_write, unwritten, without_facts_of
from folkmoot.audit.replay.performance import Performance, Question
from folkmoot.audit.replay.premises import Premises
from folkmoot.audit.replay.simulation import Gap, Run, Simulation
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.flow.fields import suggest
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.vote import Vote
from folkmoot.protocols.offers import OFFERS
from folkmoot.protocols.people import APPROVAL, GROUP
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.content import Json, encode
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY, PLATFORM

UNKNOWN = "unknown"
UNWRITTEN = "unwritten"

_SOMEONE = "someone"
"""Stands for a group that the task never asked."""
_PLACED = re.compile(r"step (\S+): ")
_ROUND = re.compile(r"\[\d+\]")


@dataclass(frozen=True, slots=True)
class Outcome:
    state: str
    """`done`, `failed`, `cancelled`, or `unknown`."""
    output: Json = None
    error: Json = None
    """Its `code`, its `message`, and the `step` that it came from, if any."""

    @classmethod
    def of(cls, ending: Message | None) -> "Outcome":
        if ending is None:
            return cls(UNKNOWN)
        if ending.envelope.performative == INFORM:
            return cls("done", ending.value)
        error = ending.error()
        placed = _PLACED.match(error.message)
        told = {"code": error.code, "message": error.message, "step": placed and placed[1]}
        return cls("cancelled" if error.code == Code.CANCELLED else "failed", error=told)

    def matches(self, other: "Outcome") -> bool:
        """The same output, or the same kind of error at the same step."""
        return self.state != UNKNOWN and self._essence == other._essence

    @property
    def _essence(self) -> bytes:
        return encode([self.state, self.output, self.error and {**self.error, "message": None}])


@dataclass(frozen=True, slots=True)
class Need:
    """What a replay asked for, and the record does not hold."""

    kind: str
    """`answer`, or the kind of a fact: `offers`, `flow` or `group`."""
    agent: str
    skill: str
    step: str
    input: Json


@dataclass(frozen=True, slots=True)
class Change:
    """An answer that is not the one recorded at that place."""

    agent: str
    skill: str
    step: str
    source: str
    """`set`, `live`, `reused` from where the agent was asked the same, or `unwritten`."""
    output: Json
    """Of a write to memory that was not made: what would have been written."""
    error: Json


@dataclass(frozen=True, slots=True)
class Replay:
    task: str
    state: str
    output: Json
    error: Json
    same: bool | None
    """Whether it ends as the task did. None if either ending is unknown."""
    recorded: Outcome
    needs: list[Need]
    """If it ended all the same, it is taken that they would have come too late."""
    changes: list[Change]


@dataclass(frozen=True, slots=True)
class WhatIf:
    without: Collection[str] = ()
    """Agents that were never enrolled and wrote no facts, and people who were in no group."""
    results: Mapping[str, Json] = field(default_factory=dict)
    """By a step's id, or the end of its path."""
    fresh: Sequence[Performance] = ()
    """Answers that were asked for just now. The later ones come first."""
    facts: Callable[[str, str, str], Json] = lambda agent, kind, name: ...
    """Looks up what the record lacks. It gives `...` where it does not know either."""
    rerun: Collection[str] = ()
    """Agents whose recorded answers are set aside, so that only fresh ones count."""


class Counterfactual(Premises):
    """A replay, which has run once this is made."""

    def __init__(self, transcript: Transcript, what_if: WhatIf) -> None:
        super().__init__(transcript)
        self._transcript, self._what_if = transcript, what_if
        self._reached: dict[str, None] = {}
        self._made_up: set[Performance] = set()
        self._unwritten: set[Performance] = set()
        self._is_decided = False
        """The step that began last is an approval whose answer is supposed."""
        _check_agents(transcript, what_if)
        self._run: Run = Simulation(transcript, self).run()

    @property
    def gaps(self) -> list[Gap]:
        return self._run.gaps

    def report(self) -> Replay:
        outcome, recorded = Outcome.of(self._run.ending), Outcome.of(self._transcript.ending)
        self._check_steps()
        return Replay(
            task=self._transcript.task,
            state=outcome.state,
            output=outcome.output,
            error=outcome.error,
            same=None if UNKNOWN in (outcome.state, recorded.state) else outcome.matches(recorded),
            recorded=recorded,
            needs=[_need(gap) for gap in self.gaps],
            changes=self._changes(),
        )

    def cast(self, question: Question, own: Performance | None) -> Sequence[Performance]:
        yes = self._set(question.step) if question.skill == APPROVAL else ...
        if isinstance(yes, bool) and question.agent == self._approver(question):
            self._made_up.add(made_up := Performance.giving(question, {"output": {"yes": yes}}))
            return [made_up]
        fresh = [
            each
            for each in reversed(self._what_if.fresh)
            if (each.question.agent, each.question.gist) == (question.agent, question.gist)
        ]
        recorded = super().cast(question, own)
        if isinstance(yes, bool):
            return [Performance(question, patience=0)]
        if question.agent in self._what_if.rerun:
            return fresh
        if question.agent == MEMORY:
            return self._as_memory(question, recorded)
        unanswered = [each for each in recorded if not each.outcome]
        return [*fresh, *recorded] if unanswered else [*recorded, *fresh]

    def result(self, path: str, kind: str) -> Json:
        self._reached[path] = None
        value = self._set(path)
        self._is_decided = kind == Approve.kind and isinstance(value, bool)
        if self._is_decided:
            return ...  # A person is made to say so, and the step does as it does then.
        if kind == Vote.kind and value is not ... and not _is_tally(value):
            return {"winner": value, "support": 1.0, "tally": []}
        return value

    def fact(self, agent: str, kind: str, name: str) -> Json:
        recorded = super().fact(agent, kind, name)
        known = self._what_if.facts(agent, kind, name) if recorded is ... else recorded
        return [_SOMEONE] if known is ... and kind == GROUP and self._is_decided else known

    def amend(self, kind: str, fact: Json) -> Json:
        if kind == OFFERS:
            fact = [offer for offer in fact if offer["agent"] not in self._what_if.without]
        elif kind == GROUP:
            fact = [person for person in fact if person not in self._what_if.without]
        return super().amend(kind, fact)

    def _as_memory(self, question: Question, recorded: Sequence[Performance]) -> list[Performance]:
        if is_write(question) and not recorded:
            self._unwritten.update(cast := unwritten(question))
            return cast
        if self._unwritten and not is_write(question):  # It might have read what was not written.
            return []
        return [left for each in recorded for left in without_facts_of(self._what_if.without, each)]

    def _set(self, path: str) -> Json:
        named = [name for name in self._what_if.results if _names(name, path)]
        return self._what_if.results[max(named, key=len)] if named else ...

    def _approver(self, question: Question) -> str:
        """Whoever did answer at that step, so that a change of answer is the only change."""
        answered = (
            each.question.agent
            for each in self._transcript.performances
            if each.outcome and each.question.gist == question.gist
        )
        return next(
            (name for name in answered if name not in self._what_if.without), question.agent
        )

    def _check_steps(self) -> None:
        """A step that this replay passed by may still be one of the task's."""
        unmet = [n for n in self._what_if.results if not any(_names(n, p) for p in self._reached)]
        if not unmet:
            return
        paths = [*self._reached, *Counterfactual(self._transcript, WhatIf())._reached]
        for name in unmet:
            if not any(_names(name, path) for path in paths) and self._run.ending:
                ids = {_ROUND.sub("", path).rpartition("/")[2] for path in paths}
                remedy = suggest(name, ids) if ids else "It ran one skill, and no flow."
                raise FolkmootError(Code.UNKNOWN_NAME, f"no step {name!r} is reached", remedy)

    def _changes(self) -> list[Change]:
        changes = []
        for question, played in self._run.played:
            source = "live" if played in self._what_if.fresh else "reused"
            source = "set" if played in self._made_up else source
            if played in self._unwritten:
                changes.append(Change(*_place(question)[:3], UNWRITTEN, question.input, None))
            elif source != "reused" or _place(played.question) != _place(question):
                answer = played.outcome.get("output"), played.outcome.get("error")
                changes.append(Change(*_place(question)[:3], source, *answer))
        return changes


def _place(question: Question) -> tuple[str, str, str, int]:
    return question.agent, question.skill, question.step, question.attempt


def _names(name: str, path: str) -> bool:
    """`check` names every round's `loop[n]/check`, and `loop[1]/check` only the second."""
    return any(f"/{each}".endswith(f"/{name}") for each in (path, _ROUND.sub("", path)))


def _is_tally(value: Json) -> bool:
    return isinstance(value, dict) and "winner" in value


def _need(gap: Gap) -> Need:
    asked = gap.question
    return Need(gap.fact or "answer", asked.agent, asked.skill, asked.step, asked.input)


def _check_agents(transcript: Transcript, what_if: WhatIf) -> None:
    asked = {each.question.agent for each in transcript.performances}
    for agent in what_if.rerun:
        if agent not in asked:
            message = f"{agent!r} was asked nothing in {transcript.task}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(agent, asked) if asked else "")
    known = {fact.author for each in transcript.performances for fact in each.recalled}
    for (_, name), fact in transcript.facts.items():
        if name.startswith(f"{OFFERS}:"):
            known.update(offer["agent"] for offer in fact)
        elif name.startswith(f"{GROUP}:"):
            known.update(fact)
    for agent in what_if.without:
        if agent == transcript.opening.envelope.recipient or (
            agent in PLATFORM and agent not in known
        ):
            raise FolkmootError(Code.INVALID_INPUT, f"the task cannot be run without {agent}")
        if agent not in known:
            message = f"{agent!r} had no part in {transcript.task}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(agent, known) if known else "")
