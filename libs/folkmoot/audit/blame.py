"""Who made a task end as it did? Each agent's answers are swapped for others, in every combination.

An agent's share is its Shapley value in the game whose worth is 1 where the replay still ends as
the task did. Nothing here knows what a right answer is. A task that ended well can show that.
"""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from folkmoot.audit.history import History
from folkmoot.audit.recalls import Remembered
from folkmoot.audit.replay import UNKNOWN, Outcome
from folkmoot.audit.replay.performance import Performance, Question, alike
from folkmoot.audit.replay.premises import Premises
from folkmoot.audit.replay.simulation import Simulation
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.mechanisms.shapley import EXACT_UP_TO, shapley
from folkmoot.protocols.conversation import CANCEL_JOB
from folkmoot.protocols.hold import LEASE
from folkmoot.protocols.people import APPROVAL
from folkmoot.wire.envelope import error_as_json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

COMPARISON, REPAIR, ABSENCE, CANCEL = "comparison", "repair", "absence", "cancel"

_DIGITS = 4
_HALF = 0.5
_WITHHELD = {"error": error_as_json(FolkmootError(Code.SILENT, "its answer was withheld"))}
_REASONS = {
    COMPARISON: "{agent} answered otherwise than in {against}, and the outcome turns on that",
    REPAIR: "the task ended on what {agent} refused, failed or was too late to do",
    ABSENCE: "the outcome depends most on what {agent} answered, whether that was right or wrong",
}
_TIE = "the outcome turns as much on each of {agents}, and the record cannot tell them apart"
_BREAKING_A_TIE = {
    COMPARISON: "each answered otherwise than in the other task; `folkmoot explain` shows how",
    REPAIR: "each failed, refused or was too late; `folkmoot explain` shows how",
}
_COMPARE = "to find the wrong answer, get a good run of the same input, and name it with --against"
_FOLLOW = "memory gives what it was told, so explain or blame the task that wrote a wrong fact"
_HALVED = (
    "the values add up to 0.5, as with those answers swapped the replay ends like neither task, "
    "or needs an answer that neither has"
)

Swaps: TypeAlias = dict[Performance, list[Performance]]
"""What is to stand in for each recorded performance. With none, the answer is unknown."""


@dataclass(frozen=True, slots=True)
class Share:
    agent: str
    value: float
    margin: float
    """Half the width of its 95% interval. 0 where it is exact."""


@dataclass(frozen=True, slots=True)
class Place:
    agent: str
    step: str


@dataclass(frozen=True, slots=True)
class Blame:
    task: str
    agent: str | None
    step: str | None
    """The first at which a change of that agent's answer flips the outcome, or else its first."""
    reason: str
    tied: list[str]
    """Others whose share is as large. Of them all, `agent` was the first to answer."""
    method: str
    against: str | None
    shares: list[Share]
    exact: bool
    earliest: Place | None
    """The first answer of anyone's whose change alone flips the outcome."""
    replays: int
    undecided: bool = False
    """`agent` is no likelier than those who are `tied` with it."""
    notes: list[str] = field(default_factory=list)
    """How to read this, and what would tell more."""
    facts: list[Remembered] = field(default_factory=list)
    """If memory is named: the facts that it gave, and did not give the other task."""


def blame(
    history: History,
    against: History | None = None,
    *,
    precedent: History | None = None,
    most_steps: int | None = None,
) -> Blame:
    """`against` is a task that is known to have ended well. A `precedent` merely had the same
    input, and is used only where that explains something. `most_steps` bounds the steps that
    Machines may take, in all replays together."""
    task, other = _ended(history), _ended(against) if against else None
    outcome = Outcome.of(task.ending)
    if other and outcome.matches(Outcome.of(other.ending)):
        message = f"{task.task} and {other.task} ended alike, so there is nothing to explain"
        raise FolkmootError(Code.INVALID_INPUT, message, "Compare it with a task that ended well.")
    words = task.thread.served_by.words if task.thread.served_by else []
    cancels = [word.envelope for word, _ in words if word.envelope.ontology == CANCEL_JOB]
    if outcome.state == "cancelled" and cancels:
        agent = cancels[0].sender
        reason, shares = f"{agent} cancelled it", [Share(agent, 1.0, 0.0)]
        return Blame(task.task, agent, None, reason, [], CANCEL, None, shares, True, None, 0)

    effort = _Effort(math.inf if most_steps is None else most_steps)
    if other:
        return _Game(COMPARISON, task, _as_in(other, task), effort, other).play()
    if outcome.error and (found := _Game(REPAIR, task, _repairs(task), effort).play()).agent:
        return found
    if precedent and not outcome.matches(Outcome.of(precedent.ending())):
        other = _ended(precedent)
        if (found := _Game(COMPARISON, task, _as_in(other, task), effort, other).play()).agent:
            return found
    return _Game(ABSENCE, task, _withheld(task), effort).play()


def _ended(history: History) -> Transcript:
    transcript = Transcript(history)
    if transcript.ending is None:
        message = f"{transcript.task} has not ended, so it has no outcome to blame anyone for"
        raise FolkmootError(Code.CONFLICT, message, "`folkmoot show` says what it waits for.")
    return transcript


def _as_in(other: Transcript, task: Transcript) -> Swaps:
    """Only an answer to the very same question is evidence against an agent."""
    theirs = {own: other.answers_to(own.question, by_anyone=True) for own in task.performances}
    return {
        own: [*found, own]  # One that asked others, and heard otherwise, cannot stand in.
        for own, found in theirs.items()
        if found and (own.outcome or own.overdue) and not alike(own.outcome, found[0].outcome)
    }


def _repairs(task: Transcript) -> Swaps:
    """Undo the failures at the step that the task's error came from. Others were got over."""
    step, swaps = Outcome.of(task.ending).error["step"], {}
    for own in (each for each in task.performances if step in (None, each.question.step)):
        if own.question.skill == APPROVAL:
            if own.outcome or own.overdue:
                swaps[own] = [Performance.giving(own.question, {"output": {"yes": True}})]
        elif _failed(own):
            swaps |= {each: _successes(task, each.question) for each in _holding_up(task, own)}
    return swaps


def _holding_up(task: Transcript, own: Performance) -> list[Performance]:
    """An agent that ran out of time while it waited for others passes the blame down to them."""
    below = f"{own.question.step or own.question.skill}["
    late = (each for each in task.performances if each is not own and _is_late(each))
    awaited = [each for each in late if each.question.step.startswith(below)]
    if not (_is_late(own) and awaited):
        return [own]
    steps = [each.question.step for each in awaited]
    return [p for p in awaited if not any(s.startswith(f"{p.question.step}[") for s in steps)]


def _is_late(own: Performance) -> bool:
    return not own.outcome or alike(own.outcome, {"error": {"code": Code.TIMEOUT}})


def _withheld(task: Transcript) -> Swaps:
    """Each answer becomes a failure. Each failure becomes an answer, if only an empty one."""
    swaps: Swaps = {}
    for own in task.performances:
        if _failed(own):
            empty = Performance.giving(own.question, {"output": None})
            swaps[own] = [*_successes(task, own.question), empty]
        elif own.outcome and own.question.skill != LEASE:  # A grant adds nothing to an answer.
            swaps[own] = [Performance.giving(own.question, _WITHHELD)]
    return swaps


def _failed(own: Performance) -> bool:
    return "error" in own.outcome if own.outcome else own.overdue


def _successes(task: Transcript, question: Question) -> list[Performance]:
    return [each for each in task.answers_to(question, by_anyone=True) if not _failed(each)]


@dataclass(slots=True)
class _Effort:
    steps_left: float
    replays: int = 0

    def spend(self, steps: int) -> None:
        self.replays, self.steps_left = self.replays + 1, self.steps_left - steps
        if self.steps_left < 0:
            message = "this task takes too many replays to be blamed here"
            raise FolkmootError(
                Code.TOO_LARGE, message, "Use `folkmoot blame`, which has no limit."
            )


class _Swapped(Premises):
    def __init__(
        self, transcripts: Sequence[Transcript], swaps: Swaps, swapped: Callable[[Question], bool]
    ) -> None:
        super().__init__(*transcripts)
        self._swaps, self._swapped, self._others = swaps, swapped, transcripts[1:]
        self.consulted: set[str] = set()

    def cast(self, question: Question, own: Performance | None) -> Sequence[Performance]:
        cast = super().cast(question, own)
        if cast and cast[0] in self._swaps:
            self.consulted.add(question.agent)
            if self._swapped(question):
                return self._swaps[cast[0]]
        theirs = (each.answers_to(question, by_anyone=True) for each in self._others)
        return [*cast, *(performance for each in theirs for performance in each)]


class _Game:
    def __init__(
        self,
        method: str,
        task: Transcript,
        swaps: Swaps,
        effort: _Effort,
        other: Transcript | None = None,
    ) -> None:
        self._method, self._swaps, self._effort = method, swaps, effort
        self._task, self._other = task, other
        self._recorded = Outcome.of(task.ending)
        # A replay depends only on the players that it reached, so it serves many coalitions.
        self._known: dict[frozenset[str], dict[frozenset[str], float]] = {}
        in_order = sorted(swaps, key=lambda own: own.ended)
        self._places = list(dict.fromkeys(_place(own.question) for own in in_order))

    def play(self) -> Blame:
        players = list(dict.fromkeys(place.agent for place in self._places))
        if self._worth(frozenset(players)) < 1:
            message = f"the outcome of {self._task.task} does not follow from its record"
            raise FolkmootError(Code.MALFORMED, message, "`folkmoot verify` names who is at fault.")
        shares = [
            Share(agent, round(share.value, _DIGITS), round(share.margin, _DIGITS))
            for agent, share in shapley(players, self._worth).items()
        ]
        shares.sort(key=lambda share: -share.value)
        least = shares[0].value - shares[0].margin if shares else 0
        top = [s.agent for s in shares if s.value > 0 and s.value + s.margin >= least]
        agent, against = top[0] if top else None, self._other.task if self._other else None
        earliest = next(self._flipping(players), None)
        own = [place for place in self._places if place.agent == agent]
        place = earliest if earliest in own else next(self._flipping(top[:1]), own and own[0])
        undecided = len(top) > 1
        reason = _TIE if undecided else _REASONS[self._method] if agent else self._nobody()
        facts = self._facts() if MEMORY in top else []
        notes = list(self._notes(top, facts))
        return Blame(
            task=self._task.task,
            agent=agent,
            step=place.step if place else None,
            reason=reason.format(agent=agent, agents=", ".join(sorted(top)), against=against),
            tied=top[1:],
            method=self._method,
            against=against,
            shares=shares,
            exact=len(players) <= EXACT_UP_TO,
            earliest=earliest,
            replays=self._effort.replays,
            undecided=undecided,
            notes=notes,
            facts=facts,
        )

    def _facts(self) -> list[Remembered]:
        """From the answers that flip the outcome alone, or from all if none does."""
        flipping = set(self._flipping([MEMORY]))
        found: dict[Remembered, None] = {}
        for own, (other, *_) in ((own, cast) for own, cast in self._swaps.items() if cast):
            if not flipping or _place(own.question) in flipping:
                shared = {(fact.author, fact.text) for fact in other.recalled}
                found |= {f: None for f in own.recalled if (f.author, f.text) not in shared}
        return list(found)

    def _notes(self, top: list[str], facts: list[Remembered]) -> Iterator[str]:
        if facts:
            yield _FOLLOW
        if top and self._method == ABSENCE:
            yield _COMPARE
        elif len(top) > 1:
            yield _BREAKING_A_TIE[self._method]
        if top and self._worth(frozenset()) == _HALF:
            yield _HALVED

    def _nobody(self) -> str:
        if self._other:
            return "no answer that differs from one to the same question in {against} decided it"
        return "no agent's answer changes the outcome, so it follows from the flow and its input"

    def _flipping(self, agents: Container[str]) -> Iterator[Place]:
        def flips(place: Place) -> bool:
            return self._replay(lambda asked: _place(asked) == place)[0] < 1

        return (place for place in self._places if place.agent in agents and flips(place))

    def _worth(self, kept: frozenset[str]) -> float:
        for consulted, worths in self._known.items():
            if (worth := worths.get(kept & consulted)) is not None:
                return worth
        worth, consulted = self._replay(lambda asked: asked.agent not in kept)
        self._known.setdefault(consulted, {})[kept & consulted] = worth
        return worth

    def _replay(self, swapped: Callable[[Question], bool]) -> tuple[float, frozenset[str]]:
        transcripts = [self._task, *filter(None, [self._other])]
        premises = _Swapped(transcripts, self._swaps, swapped)
        run = Simulation(self._task, premises).run()
        self._effort.spend(run.steps)
        return self._judge(Outcome.of(run.ending)), frozenset(premises.consulted)

    def _judge(self, outcome: Outcome) -> float:
        """In a comparison, an ending that is neither task's is half of the way."""
        if outcome.matches(self._recorded):
            return 1.0
        if self._other is None or outcome.matches(Outcome.of(self._other.ending)):
            return 0.0
        mended = self._recorded.error and not outcome.error and outcome.state != UNKNOWN
        return 0.0 if mended else _HALF


def _place(question: Question) -> Place:
    return Place(question.agent, question.step)
