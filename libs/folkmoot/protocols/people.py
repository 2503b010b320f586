"""Questions that only a person can answer. Waiting for one holds no process."""

from collections.abc import Sequence

from folkmoot.protocols.fipa import FIPA_QUERY
from folkmoot.protocols.job import Job
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_IF
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code

APPROVAL = "folkmoot.approval"
"""May this go ahead?"""
DOUBT = "folkmoot.doubt"
"""Did this effect happen?"""
GROUP = "group"
"""The fact that lists a group's people."""


async def ask_people(
    job: Job, people: Sequence[str], question: str, content: Json, step: str, until: int
) -> Message | None:
    """The first answer, which is `{"yes": bool, ...}`, or None if there is none in time."""
    for person in people:
        job.say(job.begin(FIPA_QUERY, person, question, step, 1), QUERY_IF, question, content)
    while (answer := await job.hear(until)) and not _decides(answer):
        pass
    job.hang_up(Code.CANCELLED if answer else Code.EXPIRED)
    return answer


def _decides(answer: Message) -> bool:
    said = answer.value.get("yes") if isinstance(answer.value, dict) else None
    return answer.envelope.performative == INFORM and isinstance(said, bool)
