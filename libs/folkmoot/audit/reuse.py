"""Which of a job's `once` steps did not happen in its task, as another had used the key."""

from collections import Counter, defaultdict

from folkmoot.audit.history import History, JobRecord, Line
from folkmoot.protocols import once
from folkmoot.protocols.machine import call_name
from folkmoot.wire.content import digest, encode


def reused_in(history: History, job: JobRecord) -> dict[bytes, bool]:
    """By the id of each such step's entry, whether that is certain.

    A task that causes an effect claims its key first, and the claim and the result are in its
    record. The key is not, so steps of one name are told apart only by their results.
    """
    has_effects = any(line.entry.call.kind == once.BEGUN for line in job.lines)
    if not (has_effects and all(line.content for line in job.lines)):
        return {}
    keyless, steps = _keyless(history, job), defaultdict(list)
    for line in job.lines:
        if line.entry.call.kind == "step" and line.entry.call.request_digest not in keyless:
            steps[line.entry.call.name].append(line)

    reused, caused = {}, _caused(history, job)
    for name, lines in steps.items():
        given, own = Counter(map(_result, lines)), caused[name]
        for line in lines if own.total() < len(lines) else ():
            if not own <= given or own[_result(line)] < given[_result(line)]:
                reused[line.id] = own <= given and not own[_result(line)]
    return reused


def _caused(history: History, job: JobRecord) -> dict[str, Counter[bytes]]:
    """By step, the result of each key that the job claimed. One that has none yet gives b""."""
    claimed: dict[str, str] = {}
    results: dict[str, bytes] = {}
    for line in history.lines_of(job.agent):
        match line.entry.call.kind, line.noted.get("result"):
            case once.CLAIM, {"step": str(step), "job": job.key}:
                claimed[line.entry.journal] = step
            case once.DONE, _:
                results[line.entry.journal] = _result(line)
    caused: dict[str, Counter[bytes]] = defaultdict(Counter)
    for ledger, step in claimed.items():
        caused[step][results.get(ledger, b"")] += 1
    return caused


def _result(line: Line) -> bytes:
    return encode(line.noted.get("result"))


def _keyless(history: History, job: JobRecord) -> set[bytes]:
    """The digests that `Calls.once` gives to a step with no key, alone or inside another call."""
    heard = filter(None, (history.messages.get(line.entry.message) for line in job.lines))
    salts = {message.signed.salt for message in heard if not message.envelope.reply}
    outer = {"", *(call_name(line.entry.call) for line in job.lines)}
    return {digest(salt, encode([within, str(...)])) for salt in salts for within in outer}
