"""Which facts memory handed to a task, and the messages that wrote them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.subjects import MEMORY

WRITING = ("remember", "compact", "forget", "experience")
"""The skills of memory's that change what it holds."""


@dataclass(frozen=True, slots=True)
class Remembered:
    """A fact, as a task was given it."""

    id: str
    scope: str
    text: str
    author: str
    task: str
    source: str
    untrusted: bool


@dataclass(frozen=True, slots=True)
class Recall:
    """One fact in one of memory's signed answers."""

    message: str
    """The answer."""
    fact: str
    scope: str
    author: str
    task: str
    source: str
    """The message that wrote it. It is in that task's record, which may be another than this."""
    untrusted: bool


def facts_in(answer: Json) -> Iterator[Remembered]:
    """Those in an answer of memory's, each followed by those that dispute it."""
    for fact in answer.get("facts", ()) if answer else ():
        for each in fact, *fact["conflicts"]:
            origin = each["author"], each["task"], each["source"]
            yield Remembered(each["id"], fact["scope"], each["text"], *origin, fact["untrusted"])


def recalled_in(message: Message) -> Iterator[Remembered]:
    said = message.envelope
    reads = (said.sender, said.performative) == (MEMORY, INFORM) and said.skill not in WRITING
    return facts_in(message.value if reads else None)


def recalls_in(messages: Iterable[Message]) -> Iterator[Recall]:
    for message in messages:
        for fact in recalled_in(message):
            origin = fact.author, fact.task, fact.source
            yield Recall(message.id.hex(), fact.id, fact.scope, *origin, fact.untrusted)
