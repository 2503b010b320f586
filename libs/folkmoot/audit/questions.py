"""The questions that the platform put to agents in a task, with the answers to each."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from folkmoot.flow.steps.pattern import Speech
from folkmoot.flow.steps.seat import Seat
from folkmoot.flow.steps.verdict import chosen
from folkmoot.protocols.brief import Order
from folkmoot.protocols.conversation import CONTROL, journal_key
from folkmoot.v1.envelope_pb2 import (
    ACCEPT_PROPOSAL,
    CANCEL,
    FAILURE,
    INFORM,
    QUERY_REF,
    REFUSE,
    REQUEST,
)
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.envelope import DELEGATED, Message
from folkmoot.wire.subjects import NEGOTIATOR, PEOPLE, PLATFORM

_ORDERS = (REQUEST, QUERY_REF, ACCEPT_PROPOSAL)
_ENDINGS = (INFORM, FAILURE, REFUSE, CANCEL)
_POLLS = ("vote", "fuse")
"""In other group decisions an agent says what it wants or holds, and cannot be wrong."""


@dataclass(frozen=True, slots=True)
class Answer:
    value: Json
    order: Message
    message: Message


@dataclass(slots=True)
class Question:
    """One input to one skill, whoever was asked it and however often."""

    skill: str
    step: str
    polled: bool
    """The answers are ballots, so those that differ cannot both be right."""
    answers: list[Answer] = field(default_factory=list)


def questions_in(messages: Iterable[Message]) -> list[Question]:
    """In the order that they were put. Only an order's first ending counts.

    What an agent asks of another is left out, or it could write a rival's record.
    """
    questions: dict[tuple[str, bytes], Question] = {}
    decisions: dict[str, Message] = {}
    orders: dict[tuple[str, str, str], tuple[Message, Question, Message | None] | None] = {}
    for message in messages:
        said = message.envelope
        ends = (said.recipient, said.sender) if said.reply else (said.sender, said.recipient)
        conversation = *ends, said.conversation
        if said.performative in _ENDINGS and (asked := orders.get(conversation)):
            orders[conversation] = None
            order, question, motion = asked
            if said.performative == INFORM and message.owner != PEOPLE:
                given = _opinions(message.value, motion)
                question.answers += [Answer(value, order, message) for value in given]
        elif _is_order(message) and said.recipient == NEGOTIATOR:
            decisions[journal_key(said)] = message
        elif _is_order(message) and said.recipient not in PLATFORM:
            motion = decisions.get(said.conversation.partition(".")[0])
            if said.sender != NEGOTIATOR or (motion and motion.envelope.skill in _POLLS):
                new = Question(said.skill, said.step, polled=bool(motion))
                key = said.skill, digest(encode(Order.of(message).input))
                orders.setdefault(conversation, (message, questions.setdefault(key, new), motion))
    _seat_judges(list(questions.values()))
    return [question for question in questions.values() if question.answers]


def _seat_judges(questions: list[Question]) -> None:
    """A judge's choice is one more answer to the question that its candidates answered."""
    verdicts = [(asked, each) for asked in questions for each in asked.answers if _judges(each)]
    given = {
        (place, encode(answer.value)): asked
        for asked in (questions if verdicts else ())
        for answer in asked.answers
        if not _judges(answer)
        for place in _places(answer)
    }
    for asked, verdict in verdicts:
        offered = _candidates(Order.of(verdict.order))
        choice = chosen(verdict.value, [Speech(Seat(), each) for each in offered])
        # Another step may have had the same answer, so only the nearest with them all will do.
        whole = (p for p in _places(verdict) if all((p, encode(each)) in given for each in offered))
        if choice and (place := next(whole, None)):
            asked.answers.remove(verdict)
            given[place, encode(choice.answer)].answers.append(
                replace(verdict, value=choice.answer)
            )


def _places(answer: Answer) -> list[str]:
    """Its step, and then each step around that."""
    path = answer.order.envelope.step
    return [path, *(path[:n] for n in reversed(range(len(path))) if path[n] in "/[")]


def _candidates(order: Order) -> list[Json]:
    """They are the judge's input, or in its brief if it takes the request instead."""
    noted = [note.value for note in order.brief.notes if note.kind == "candidate"]
    return noted or (order.input if isinstance(order.input, list) else [])


def _judges(answer: Answer) -> bool:
    return Order.of(answer.order).brief.duty == "judge"


def _is_order(message: Message) -> bool:
    said = message.envelope
    return (
        said.performative in _ORDERS
        and not said.reply
        and said.protocol != CONTROL
        and said.sender in PLATFORM
        and DELEGATED not in said.labels
    )


def _opinions(answer: Json, motion: Message | None) -> list[Json]:
    """What an answer holds to be so. An abstention holds nothing, and so cannot be wrong."""
    if motion is None:
        return [answer]
    if motion.envelope.skill == "fuse":  # Evidence stands for the hypothesis that it gives most to.
        masses = answer if isinstance(answer, dict) else {}
        sound = all(type(mass) in (int, float) for mass in masses.values())
        return [max(masses, key=masses.__getitem__)] if masses and sound else []
    poll = Order.of(motion).input
    if encode(answer) in map(encode, poll.get("abstain", ())):
        return []
    options = poll.get("options", ())
    if answer in options or not (poll.get("method") or options):
        return [answer]
    ranking = answer if isinstance(answer, list) else [] if answer is None else [answer]
    return ranking[:1]
