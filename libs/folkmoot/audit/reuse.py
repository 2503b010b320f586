"""Which of a job's `once` steps did not happen in its task, as another had used the key."""

from folkmoot.audit.history import History, JobRecord
from folkmoot.protocols.machine import call_name
from folkmoot.protocols.once import CLAIM
from folkmoot.wire.content import digest, encode

_BEGUN = "begun"
"""The call that a skill with effects journals before its first."""


def reused_in(history: History, job: JobRecord) -> set[bytes]:
    """The ids of those steps' entries. The record holds no key, so it cannot name the other task.

    A task that causes an effect claims its key first, and the claim is in its record.
    """
    steps = [line for line in job.lines if line.entry.call.kind == "step"]
    has_effects = any(line.entry.call.kind == _BEGUN for line in job.lines)
    if not (steps and has_effects and all(line.content for line in job.lines)):
        return set()
    claims = (line for line in history.lines_of(job.agent) if line.entry.call.kind == CLAIM)
    results = (line.noted.get("result") for line in claims)
    claimed = [claim.get("step") for claim in results if isinstance(claim, dict)]
    keyless = _keyless(history, job)
    return {
        line.id
        for line in steps
        if line.entry.call.name not in claimed and line.entry.call.request_digest not in keyless
    }


def _keyless(history: History, job: JobRecord) -> set[bytes]:
    """The digests that `Calls.once` gives to a step with no key, alone or inside another call."""
    heard = filter(None, (history.messages.get(line.entry.message) for line in job.lines))
    salts = {message.signed.salt for message in heard if not message.envelope.reply}
    outer = {"", *(call_name(line.entry.call) for line in job.lines)}
    return {digest(salt, encode([within, str(...)])) for salt in salts for within in outer}
