"""Does the record prove the outcome? This needs the root's public key, and nothing running."""

from dataclasses import dataclass

from folkmoot.audit.history import INCOMPLETE, INVALID, Fault, History, JobRecord, Line
from folkmoot.audit.record import Record
from folkmoot.audit.trace import Trace, trace_of
from folkmoot.flow.machines import MACHINES
from folkmoot.protocols.conversation import ERROR, journal_key
from folkmoot.protocols.machine import Machine, Turn
from folkmoot.v1.envelope_pb2 import NOT_UNDERSTOOD, Envelope
from folkmoot.wire.content import decode
from folkmoot.wire.envelope import Draft, Message, act, answers, error_from
from folkmoot.wire.subjects import CALLERS, COORDINATOR, NEGOTIATOR, PEOPLE

VERIFIED = "verified"

_ROLES = {COORDINATOR: "flow/", NEGOTIATOR: "decision/"}


@dataclass(frozen=True, slots=True)
class Verdict:
    task: str
    verdict: str
    place: str | None = None
    reason: str | None = None
    messages: int = 0
    entries: int = 0
    agents: int = 0
    trace: Trace | None = None


def verify(record: Record, root: bytes) -> Verdict:
    try:
        # 1. Every message and entry is signed by an agent that the root vouches for.
        history = History(record, root)
        jobs = list(history.jobs())
        # 2. Every journal is one unbroken chain, and all that it names is in the record.
        for job in jobs:
            _check_chain(history, job)
        # 3. Whatever an agent relied on, the sender's own journal says that it sent.
        _check_provenance(history, jobs)
        # 4. Every message, and its causes, is what the agent's Machine decides on those inputs.
        for job in jobs:
            _check_decisions(history, job)
        # 5. The task has exactly one ending.
        _check_ending(history)
    except Fault as fault:
        return Verdict(record.task, fault.verdict, fault.place, fault.reason)
    lines = [line for job in jobs for line in job.lines]
    return Verdict(
        record.task,
        VERIFIED,
        messages=1 + sum(len(line.entry.outputs) for line in lines),
        entries=len(lines),
        agents=len({job.agent for job in jobs}),
        trace=trace_of(history, record.spans),
    )


def _check_chain(history: History, job: JobRecord) -> None:
    previous = b""
    for index, line in enumerate(job.lines):
        entry = line.entry
        if entry.index < index:
            raise Fault(INVALID, _place(line), f"{job.agent} signed two entries with this number")
        if entry.index > index:
            raise Fault(INCOMPLETE, _place(line), f"entry {index} before it is missing")
        if entry.previous != previous:
            raise Fault(INVALID, _place(line), "it does not follow from the entry before")
        for id in filter(None, [entry.message, *entry.outputs]):
            if id not in history.messages:
                raise Fault(INCOMPLETE, _place(line), f"the message {id.hex()[:12]} is missing")
        previous = line.id


def _check_provenance(history: History, jobs: list[JobRecord]) -> None:
    sent = {id for job in jobs for line in job.lines for id in line.entry.outputs}
    relied_on = {cause for id in sent for cause in history.messages[id].envelope.causes}
    for job in jobs:
        for line in job.lines:
            if not line.entry.message:
                continue
            message = history.messages[line.entry.message]
            heard = message.envelope
            if (heard.recipient, journal_key(heard)) != (job.agent, job.key):
                raise Fault(INVALID, _place(line), "it takes a message that was meant for another")
            if message.id in relied_on and message.id not in sent and _is_journaled(message):
                raise Fault(
                    INCOMPLETE,
                    _place(line),
                    f"{heard.sender}'s journal does not show its {act(heard.performative)}",
                )


def _is_journaled(message: Message) -> bool:
    """Callers and people keep no journals, and refusing a message changes none."""
    envelope = message.envelope
    human = envelope.sender in CALLERS or message.owner == PEOPLE
    return not human and envelope.performative != NOT_UNDERSTOOD


def _check_decisions(history: History, job: JobRecord) -> None:
    name = job.lines[0].entry.machine
    if name not in MACHINES or not name.startswith(_ROLES.get(job.agent, "")):
        raise Fault(INVALID, _place(job.lines[0]), f"{name!r} is not this agent's Machine")
    machine = MACHINES[name](job.agent, job.key)
    for line in job.lines:
        drafts, sent = _replay(history, machine, line), history.sent(line)
        for draft, message in zip(drafts, sent, strict=False):
            if message.envelope.sender != job.agent or not _says(draft, message):
                said = f"{act(message.envelope.performative)} to {message.envelope.recipient}"
                raise Fault(INVALID, _place(line), f"its {said} does not follow from its inputs")
        if len(drafts) != len(sent) or machine.ending != line.entry.ending:
            raise Fault(INVALID, _place(line), "what it did does not follow from its inputs")


def _replay(history: History, machine: Machine, line: Line) -> list[Draft]:
    if line.entry.machine != machine.name:
        raise Fault(INVALID, _place(line), f"{line.entry.machine!r} is not this agent's Machine")
    try:
        heard = history.messages.get(line.entry.message)
        return Turn.recorded(line.entry, line.content, heard).replay(machine)
    except Exception as error:  # The entry's author chose its content.
        raise Fault(INVALID, _place(line), f"it is no legal step: {error}") from None


def _says(draft: Draft, message: Message) -> bool:
    envelope = Envelope()
    envelope.CopyFrom(message.envelope)
    for added_by_signing in ("version", "sender", "certificate", "content_digest"):
        envelope.ClearField(added_by_signing)
    if envelope != draft.envelope:
        return False
    if envelope.ontology == ERROR:  # The wording of an error may change between releases.
        return error_from(decode(draft.content)).code == message.error().code
    return draft.content == message.signed.content


def _check_ending(history: History) -> None:
    opening = history.opening
    endings = [message for message in history.messages.values() if answers(message, opening)]
    journaled = {id for line in history.job_for(opening).lines for id in line.entry.outputs}
    if len(endings) > 1:
        raise Fault(INVALID, "the task", f"{opening.envelope.recipient} signed two endings")
    if not endings:
        raise Fault(INCOMPLETE, "the task", "it has not ended")
    if endings[0].id not in journaled:
        raise Fault(INCOMPLETE, "the task", "its ending is in no journal")


def _place(line: Line) -> str:
    return f"entry {line.entry.index} of {line.entry.sender}'s journal {line.entry.journal[:8]}"
