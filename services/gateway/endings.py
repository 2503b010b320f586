"""Each caller's tasks in the order that they ended, so that a watcher can go on where it was."""

from folkmoot.bus.connection import Bus
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REFUSE
from folkmoot.wire import subjects
from folkmoot.wire.content import decode, encode
from folkmoot.wire.envelope import CALLER, VERSION, Message


async def note_ending(bus: Bus, answer: Message) -> None:
    """This is only a pointer. Whoever follows it asks the task's journal."""
    envelope = answer.envelope
    caller = envelope.labels.get(CALLER, "")
    if envelope.performative in (INFORM, FAILURE, REFUSE) and subjects.NAME.fullmatch(caller):
        noted = encode({"version": VERSION, "task": envelope.task})
        await bus.store(subjects.ending(caller), noted, unique=answer.id[:16].hex())


async def next_ending(bus: Bus, caller: str, after: int) -> tuple[int, str] | None:
    """Its position, and its task."""
    stored = await bus.next(subjects.ENDINGS, subjects.ending(caller), after + 1)
    return (stored.position, decode(stored.data)["task"]) if stored else None
