"""Marking a task's answers by its feedback.

Feedback is about the output, which a flow puts together from answers. So each part of the output is
traced, by its value, to the question that gave it, and all who answered that question are marked.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from folkmoot.audit.history import is_opening
from folkmoot.audit.questions import Answer, Question, questions_in
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.credit import Credit, Mark
from folkmoot.protocols.feedback import Feedback, agrees
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.envelope import Message, answers

MOST_MARKS = 400
"""Of one task, as its credit has to fit a message. Owners' come first."""

_MOST_PARTS = 256
"""That are looked at, of one answer."""
_MOST_TRACED = 10_000
_QUOTED_BYTES = 80

Path = tuple[str | int, ...]


def credit_for(messages: Sequence[Message], position: int) -> Credit | None:
    """`messages` are a task's, in order, up to the feedback at `position`."""
    said = {each.id: n for n, each in enumerate(messages)}
    if not (feedback := Feedback.of(messages[-1])):
        return None
    marks, withdrawn = marks_for(messages, feedback), []
    for end in filter(None, map(said.get, messages[-1].envelope.causes[1:])):
        if corrected := Feedback.of(messages[end]):
            withdrawn = marks_for(messages[:end], corrected)
    if not (marks or withdrawn):
        return None
    bare = (Mark(owner=m.owner, agent=m.agent, skill=m.skill, score=m.score) for m in withdrawn)
    told = {"marks": marks, "withdrawn": list(bare), "revision": feedback.revision}
    return Credit.model_validate({"version": 1, "position": position, **told})


def marks_for(messages: Sequence[Message], feedback: Feedback) -> list[Mark]:
    output, questions = _output(messages), questions_in(messages)
    sources, expected = _Sources(questions), feedback.expected
    if expected is not None and feedback.score == agrees(output, expected):
        marked = [
            [_Marked(answer, part, WHOLE * agrees(part, wanted)) for answer, part in source.parts()]
            for source, _, wanted in sources.trace(output, expected)
        ]
    else:
        score = round(WHOLE * feedback.score)
        traced = sources.trace(output, output) if output is not None else ()
        marked = [_shared(source, given, score) for source, given, _ in traced]
        if not marked and output is not None and (lone := _lone_answers(questions)):
            marked = [[_Marked(answer, answer.value, score) for answer in lone]]
    ballots = [ballot for each in marked for ballot in _ballots(each)]
    agents = _averaged((one for each in marked for one in each), by_agent=True)
    return [*_averaged(ballots, by_agent=False), *agents][:MOST_MARKS]


@dataclass(frozen=True, slots=True)
class _Marked:
    answer: Answer
    part: Json
    score: int


@dataclass(slots=True)
class _Source:
    """One place in the answers to one question."""

    question: Question
    path: Path
    given: Counter[bytes]
    taken: bool = False

    def parts(self) -> Iterator[tuple[Answer, Json]]:
        for answer in self.question.answers:
            part = answer.value
            for key in self.path:
                if isinstance(key, str):
                    part = part.get(key) if isinstance(part, dict) else None
                elif isinstance(part, list):
                    part = part[0] if part else None
            yield answer, part

    def fit(self, name: str, value: bytes) -> tuple[bool, ...]:
        """How likely it is that an output's field of that name got its value here."""
        question = self.question
        names = question.skill, *question.step.split("/"), *self.path[-1:]
        prevailed = self.given[value] == max(self.given.values())
        return bool(name) and name in names, not self.path, question.polled, prevailed


class _Sources:
    def __init__(self, questions: Iterable[Question]) -> None:
        self._by_value: dict[bytes, list[_Source]] = {}
        self._left = _MOST_TRACED
        for question in questions:
            places: dict[Path, Counter[bytes]] = {}
            for answer in question.answers:
                for path, part in islice(_parts(answer.value), _MOST_PARTS):
                    places.setdefault(path, Counter())[_key(part)] += 1
            for path, given in places.items():
                source = _Source(question, path, given)
                for value in given:
                    self._by_value.setdefault(value, []).append(source)

    def trace(
        self, output: Json, expected: Json, name: str | None = None
    ) -> Iterator[tuple[_Source, Json, Json]]:
        """Each source of what is expected, with what the output has from it and should have."""
        if source := self._take(output, name):
            yield source, output, expected
        elif isinstance(expected, dict) and isinstance(output, dict | None):
            for key, wanted in expected.items():
                yield from self.trace((output or {}).get(key), wanted, key)
        elif isinstance(expected, list) and isinstance(output, list):
            for given, wanted in zip(output, expected, strict=False):
                yield from self.trace(given, wanted, name or "")
        elif source := self._take(expected, name):  # As when a vote found no majority.
            yield source, output, expected

    def _take(self, value: Json, name: str | None) -> _Source | None:
        """The whole output is the last step's. Where two skills fit a field alike, neither does."""
        if value is None or self._left <= 0:
            return None
        key = _key(value)
        free = (each for each in self._by_value.get(key, ()) if not each.taken)
        fits = [(each.fit(name or "", key), each) for each in islice(free, _MOST_PARTS)]
        self._left -= 1
        if isinstance(value, bool):  # Any flag is one of two, so a match alone means nothing.
            fits = [(fit, each) for fit, each in fits if any(fit[:2])]
        best = max((fit for fit, _ in fits), default=None)
        alike = [each for fit, each in fits if fit == best]
        if not alike or (name is not None and len({each.question.skill for each in alike}) > 1):
            return None
        source = alike[-1 if name is None else 0]
        source.taken = True
        return source


def _parts(value: Json) -> Iterator[tuple[Path, Json]]:
    """The whole, then its fields and a list's first item, and then theirs."""
    queue: list[tuple[Path, Json]] = [((), value)]
    for path, part in queue:
        yield path, part
        if len(path) < 3 and isinstance(part, dict):
            queue += [((*path, key), each) for key, each in islice(part.items(), _MOST_PARTS)]
        elif len(path) < 3 and isinstance(part, list) and part:
            queue.append(((*path, 0), part[0]))


def _key(value: Json) -> bytes:
    return digest(encode(value))


def _output(messages: Sequence[Message]) -> Json:
    opening = next((each for each in messages if is_opening(each.envelope)), None)
    ending = next((each for each in messages if opening and answers(each, opening)), None)
    return ending.value if ending and ending.envelope.performative == INFORM else None


def _shared(source: _Source, given: Json, score: int) -> list[_Marked]:
    """Those who gave the output share its score. Others are known only to have lost a fair vote."""
    settled = source.question.polled and score == WHOLE
    parts = ((answer, part, agrees(part, given)) for answer, part in source.parts())
    return [_Marked(a, part, score * backed) for a, part, backed in parts if backed or settled]


def _lone_answers(questions: Sequence[Question]) -> list[Answer]:
    """If a task had one answer, whatever the flow made of it is owed to that."""
    given = [answer for question in questions for answer in question.answers]
    return given if len(questions) == len({_key(each.value) for each in given}) == 1 else []


def _ballots(marked: Sequence[_Marked]) -> Iterator[_Marked]:
    """As in a vote, an owner's answer is the one that most of its agents gave, for each skill."""
    owners: dict[tuple[str, str], dict[bytes, list[_Marked]]] = {}
    for each in marked:
        camps = owners.setdefault((each.answer.message.owner, each.answer.order.envelope.skill), {})
        camps.setdefault(_key(each.part), []).append(each)
    for camps in owners.values():
        yield min(camps.items(), key=lambda camp: (-len(camp[1]), camp[0]))[1][0]


def _averaged(marked: Iterable[_Marked], *, by_agent: bool) -> Iterator[Mark]:
    records: dict[tuple[str, str, str], list[_Marked]] = {}
    for each in marked:
        agent = each.answer.message.envelope.sender if by_agent else ""
        key = each.answer.message.owner, agent, each.answer.order.envelope.skill
        records.setdefault(key, []).append(each)
    for (owner, agent, skill), scored in records.items():
        score, last = sum(each.score for each in scored) // len(scored), scored[-1]
        is_short = len(encode(last.part)) < _QUOTED_BYTES
        told = {
            "step": last.answer.order.envelope.step[-_QUOTED_BYTES:],
            "message": last.answer.message.id.hex(),
            "answer": last.part if is_short else _key(last.part).hex(),
        }
        yield Mark(owner=owner, agent=agent, skill=skill, score=score, **(told if agent else {}))
