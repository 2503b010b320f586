"""Which facts memory handed to a task, and the messages that wrote them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.envelope import Message
from folkmoot.wire.subjects import MEMORY

_WRITING = ("remember", "compact")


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


def recalls_in(messages: Iterable[Message]) -> Iterator[Recall]:
    for message in messages:
        said = message.envelope
        reads = (said.sender, said.performative) == (MEMORY, INFORM) and said.skill not in _WRITING
        for fact in message.value.get("facts", ()) if reads and message.value else ():
            for each in fact, *fact["conflicts"]:
                origin = each["author"], each["task"], each["source"]
                yield Recall(
                    message.id.hex(), each["id"], fact["scope"], *origin, fact["untrusted"]
                )
