"""The checks on what the agents said and did. Each raises a `Fault`."""

from collections.abc import Iterator, Sequence

from folkmoot.audit.history import INCOMPLETE, INVALID, Fault, History, JobRecord, Line, blaming
from folkmoot.audit.leaf import Kind
from folkmoot.audit.receipt import covered_by
from folkmoot.audit.record import Record
from folkmoot.audit.rulings import is_ruling
from folkmoot.flow.machines import MACHINES
from folkmoot.identity.trust import is_erased
from folkmoot.protocols.agree import ROOT
from folkmoot.protocols.conversation import CONTROL, ERROR, journal_key
from folkmoot.protocols.fipa import SAID_ONCE
from folkmoot.protocols.machine import Machine, Turn
from folkmoot.v1 import envelope_pb2 as acts
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import Draft, Message, act, answers, error_from
from folkmoot.wire.subjects import COORDINATOR, NEGOTIATOR, PEOPLE, REGISTRAR, STEERERS

_ROLES = {COORDINATOR: "flow/", NEGOTIATOR: "decision/"}


class Equivocation(Fault):
    def __init__(self, found: list[tuple[str, str, str]]) -> None:
        agent, place, what = found[0]
        super().__init__(INVALID, place, f"{agent} signed two different {what}")
        self.agents = tuple(sorted({agent for agent, _, _ in found}))


def check_certificates(history: History, jobs: list[JobRecord]) -> None:
    """What was signed after a revocation spoils the task only if the task rests on it."""
    for message in history.messages_of(jobs) + _endings(history)[:1]:
        if not history.counts(message):
            sender, held = message.envelope.sender, history.in_force(message.envelope)
            early = history.positions[message.id] < held.start
            change = f"certified only at {held.start}" if early else f"revoked from {held.stop}"
            raise Fault(INVALID, _place(history, message), f"{sender}'s key was {change}")


def check_erasures(record: Record, history: History) -> int:
    """How many leaves have lost their content."""
    receipts = filter(history.counts, history.messages.values())
    covered, erased = max(map(covered_by, receipts), default=0), 0
    for leaf in record.of(Kind.MESSAGE, Kind.ENTRY):
        with blaming(leaf.place):
            missing = is_erased(leaf.signed)
        if missing and leaf.index >= covered:
            if history.is_a_bystanders(leaf):  # Any agent can store one that never had content.
                continue
            raise Fault(INCOMPLETE, leaf.place, "its content is missing, and no receipt says so")
        erased += missing
    return erased


def check_one_voice(history: History, jobs: list[JobRecord]) -> None:
    if found := [*_contradictions(history, jobs), *_forks(jobs)]:
        raise Equivocation(found)


def _contradictions(history: History, jobs: list[JobRecord]) -> Iterator[tuple[str, str, str]]:
    """A Host signs each move once. People and callers keep no journals, so theirs may repeat."""
    ours = {_conversation(message.envelope) for message in history.messages_of(jobs)}
    first: dict[object, Message] = {}
    for message in history.messages.values():
        said = message.envelope
        what, conversation = SAID_ONCE.get(said.performative), _conversation(said)
        bound = _is_journaled(message) and said.protocol != CONTROL and history.counts(message)
        if what and bound and conversation in ours:
            before = first.setdefault((conversation, said.sender, what), message)
            if _differ(before, message):
                places = (history.positions[each.id] for each in (before, message))
                yield said.sender, "messages {} and {}".format(*places), what


def _differ(one: Message, other: Message) -> bool:
    """Erased content cannot be compared."""
    erased = is_erased(one.signed) or is_erased(other.signed)
    return one.envelope.performative != other.envelope.performative or (
        not erased and one.signed.content != other.signed.content
    )


def _forks(jobs: list[JobRecord]) -> Iterator[tuple[str, str, str]]:
    for job in jobs:
        for before, line in zip(job.lines, job.lines[1:], strict=False):
            if before.entry.index == line.entry.index:
                yield job.agent, line.place, "entries with this number"


def check_causes(history: History, jobs: list[JobRecord]) -> None:
    """Every journal is one chain, all that it names is here, and what was relied on was sent."""
    for job in jobs:
        _check_chain(history, job)
    sent = {id for job in jobs for line in job.lines for id in line.entry.outputs}
    relied_on = {cause for id in sent for cause in history.messages[id].envelope.causes}
    for job in jobs:
        for line in job.lines:
            if not line.entry.message:
                continue
            message = history.messages[line.entry.message]
            heard = message.envelope
            if (heard.recipient, journal_key(heard)) != (job.agent, job.key):
                raise Fault(INVALID, line.place, "it takes a message that was meant for another")
            if message.id in relied_on and message.id not in sent and _is_journaled(message):
                if is_ruling(message):  # Its entry is in the book of leases.
                    continue
                reason = f"{heard.sender}'s journal does not show its {act(heard.performative)}"
                raise Fault(INCOMPLETE, line.place, reason)


def _check_chain(history: History, job: JobRecord) -> None:
    previous = b""
    for index, line in enumerate(job.lines):
        entry = line.entry
        if entry.index != index:
            raise Fault(INCOMPLETE, line.place, f"entry {index} before it is missing")
        if entry.previous != previous:
            raise Fault(INVALID, line.place, "it does not follow from the entry before")
        for id in [*filter(None, [entry.message]), *entry.outputs]:
            if id not in history.messages:
                raise Fault(INCOMPLETE, line.place, f"the message {id.hex()[:12]} is missing")
        previous = line.id


def check_decisions(history: History, job: JobRecord) -> bool:
    """False if erasure has left part of the job that cannot be run again."""
    name = job.lines[0].entry.machine
    if name not in MACHINES or not name.startswith(_ROLES.get(job.agent, "")):
        raise Fault(INVALID, job.lines[0].place, f"{name!r} is not this agent's Machine")
    machine = MACHINES[name](job.agent, job.key)
    for line in job.lines:
        heard, sent = history.messages.get(line.entry.message), history.sent(line)
        if not line.content or any(each and is_erased(each.signed) for each in (heard, *sent)):
            return False
        drafts = _replay(machine, line, heard, history.trust.root)
        for draft, message in zip(drafts, sent, strict=False):
            if message.envelope.sender != job.agent or not _says(draft, message):
                said = f"{act(message.envelope.performative)} to {message.envelope.recipient}"
                raise Fault(INVALID, line.place, f"its {said} does not follow from its inputs")
        if len(drafts) != len(sent) or machine.ending != line.entry.ending:
            raise Fault(INVALID, line.place, "what it did does not follow from its inputs")
    return True


def _replay(machine: Machine, line: Line, heard: Message | None, root: bytes) -> list[Draft]:
    if line.entry.machine != machine.name:
        raise Fault(INVALID, line.place, f"{line.entry.machine!r} is not this agent's Machine")
    try:
        turn = Turn.recorded(line.entry, line.content, heard)
        drafts = turn.replay(machine)
        truthful = _findings(turn.minutes) == _findings(machine.minutes)
    except Exception as error:  # The entry's author chose its content.
        raise Fault(INVALID, line.place, f"it is no legal step: {error}") from None
    if turn.facts.get(f"{ROOT}:", root.hex()) != root.hex():
        raise Fault(INVALID, line.place, "it judges signatures by another root")
    if not truthful:
        raise Fault(INVALID, line.place, "its minutes do not follow from its inputs")
    return drafts


def _findings(minutes: Sequence[Json]) -> bytes:
    """A minute's wording may change between releases, as an error's may."""
    return encode([{**minute, "says": None} for minute in minutes])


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


def check_ending(history: History) -> None:
    opening = history.opening
    endings = list(filter(history.counts, _endings(history)))
    journaled = {id for line in history.job_for(opening).lines for id in line.entry.outputs}
    if len(endings) > 1:
        raise Fault(INVALID, "the task", f"{opening.envelope.recipient} signed two endings")
    if not endings:
        raise Fault(INCOMPLETE, "the task", "it has not ended")
    if endings[0].id not in journaled:
        raise Fault(INCOMPLETE, "the task", "its ending is in no journal")


def _endings(history: History) -> list[Message]:
    """Those whose signer's certificate held come first."""
    found = (message for message in history.messages.values() if answers(message, history.opening))
    return sorted(found, key=history.counts, reverse=True)


def _conversation(said: Envelope) -> tuple[str, str, str]:
    """Its id, its initiator and its participant."""
    parties = (said.recipient, said.sender) if said.reply else (said.sender, said.recipient)
    return said.conversation, *parties


def _is_journaled(message: Message) -> bool:
    """Those who steer, people and the registrar keep no journals, and a refusal changes none."""
    envelope = message.envelope
    human = envelope.sender in (*STEERERS, REGISTRAR) or message.owner == PEOPLE
    return not human and envelope.performative != acts.NOT_UNDERSTOOD


def _place(history: History, message: Message) -> str:
    return f"message {history.positions[message.id]}"
