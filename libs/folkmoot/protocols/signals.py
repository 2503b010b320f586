"""Waiting for an event, and waking those who wait. The gateway is where the two meet."""

from folkmoot.protocols.fipa import FIPA_QUERY, FIPA_REQUEST
from folkmoot.protocols.job import Job
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_REF, REQUEST
from folkmoot.wire.content import Json, token
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY

AWAIT = "folkmoot.await"
"""Which `event` with this `key` is the first `after` that position, and `since` that time?"""
WAKE = "folkmoot.wake"
"""Give this `value` to whoever waits for the `event` and `key`."""


def signal_key(type: str, key: Json) -> str:
    """Systems disagree on whether an id is a number, so 41 and "41" are one key."""
    if isinstance(key, bool) or not isinstance(key, str | int) or key == "":
        message = f"the key is {str(key)[:40]!r}, and a key is text or a whole number"
        raise FolkmootError(Code.BAD_EXPRESSION, message)
    return token(type, str(key))


async def await_event(job: Job, question: Json, step: str, until: int) -> Json:
    """The gateway's answer: the event's `value`, its `position`, and the `caller` who sent it."""
    job.say(job.begin(FIPA_QUERY, GATEWAY, AWAIT, step, 1), QUERY_REF, AWAIT, question)
    if (answer := await job.hear(until)) is None:
        job.hang_up(Code.EXPIRED)
        message = f"no {question['event']} for {question['key']!r} came in time"
        raise FolkmootError(Code.EXPIRED, message)
    if answer.envelope.performative != INFORM:
        raise answer.error()
    return answer.value


async def wake(job: Job, type: str, key: Json, value: Json, step: str) -> None:
    signal_key(type, key)  # Raises if it is no key.
    signal = {"event": type, "key": key, "value": value}
    job.say(job.begin(FIPA_REQUEST, GATEWAY, WAKE, step, 1), REQUEST, WAKE, signal)
    if (answer := await job.hear(NEVER)) and answer.envelope.performative != INFORM:
        raise answer.error()
