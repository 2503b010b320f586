"""Feedback that comes as an event."""

from folkmoot.host.caller import Caller, task_id
from folkmoot.host.feedback import give
from folkmoot.host.tombstone import erased_ending
from folkmoot.protocols.feedback import Outcome
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire.envelope import SUBJECT
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import Event


def read_feedback(event: Event) -> tuple[str, Outcome]:
    """The task that an event names, and what it says of it."""
    data = event.fields["data"]
    if not (isinstance(data, dict) and "task" in data):
        remedy = 'Write it like {"task": "shop:41", "right": false}.'
        raise FolkmootError(Code.INVALID_INPUT, "the feedback's data names no `task`", remedy)
    return task_id(data["task"] or ""), Outcome.read({k: data[k] for k in data if k != "task"})


async def take_feedback(caller: Caller, key: str, arrival: Arrival, event: Event) -> None:
    """What cannot be given yet is kept for an operator, under the label of the task's person."""
    try:
        task, outcome = read_feedback(event)
        if erased_ending(opening := await caller.opening(task)):
            return  # To keep it would bring back what was erased.
        person = opening.envelope.labels.get(SUBJECT)
        if person and person not in arrival.subjects:
            arrival.subjects.append(person)
        await give(caller, opening, outcome, arrival.caller, key)
    except FolkmootError as error:
        if error.code == Code.UNREACHABLE:
            raise
        arrival.faults.append(error.message)
