"""From the bus's bytes to what the monitor can believe."""

import contextlib
from collections.abc import Iterable, Iterator

from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData

from folkmoot.bus.connection import Stored
from folkmoot.host.journal import read_back
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.monitoring import Called, Ended, Minute, Refused, Said
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import digest
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import REFUSAL, Refusal
from folkmoot.wire.subjects import COORDINATOR, MESSAGES, PLATFORM, PLATFORM_OWNER

Heard = Said | Refused

_CERTIFICATES = subjects.certificate("")
_MESSAGES = subjects.message("*", "*").removesuffix("*.*")
_ONLY_A_RECIPIENT_KNOWS = (Code.REPLAYED, Code.MISADDRESSED, Code.OUT_OF_TURN, Code.REVOKED)
_CALLS = {"chat": "model", "execute_tool": "tool"}
_MARKS = tuple(f"{operation} ".encode() for operation in _CALLS)


async def read(member: Member, batch: Iterable[Stored]) -> list[Heard]:
    """Without certificates, and other things that the stream only keeps."""
    heard: list[Heard] = []
    for stored in batch:
        try:
            if said := _by_its_login(stored) or await _by_its_signature(member, stored):
                heard.append(said)
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            heard.append(_refused(stored, error, stored.at))
    return heard


def _by_its_login(stored: Stored) -> Said | None:
    """Most messages are the platform's own moves, and the server has already checked its logins.

    Their signatures would be most of what reading costs.
    """
    if (carrier := subjects.carrier(stored.subject)) not in PLATFORM:
        return None
    signed = parse(Signed, stored.data)
    claim = parse(Envelope, signed.body)
    whole = digest(signed.salt, signed.content) == claim.content_digest
    if whole and claim.protocol and claim.sender == carrier:
        return Said(stored.position, stored.at, claim, PLATFORM_OWNER, signed)
    return None


async def _by_its_signature(member: Member, stored: Stored) -> Said | None:
    if stored.subject.startswith(_CERTIFICATES):
        return None
    message = await member.message(parse(Signed, stored.data))
    sender, carrier = message.envelope.sender, subjects.carrier(stored.subject)
    if carrier != sender and carrier not in PLATFORM:
        if sender in PLATFORM and not stored.subject.startswith(_MESSAGES):
            return None  # Such as feedback, which the platform keeps under its task's name.
        raise FolkmootError(
            _misuse(stored, message.envelope), f"{carrier} carried {sender}'s words"
        )
    return Said(stored.position, stored.at, message.envelope, message.owner, message.signed)


def _misuse(stored: Stored, carried: Envelope) -> Code:
    """An agent has no honest reason to publish what another has signed."""
    if carried.sender not in PLATFORM:
        return Code.FORGED
    as_signed = subjects.message(carried.recipient, subjects.carrier(stored.subject))
    return Code.REPLAYED if stored.subject == as_signed else Code.MISADDRESSED


def is_refusal(said: Said) -> bool:
    """An agent's word would do to have a rival blamed, so only the platform's counts."""
    return said.envelope.ontology == REFUSAL and said.envelope.sender in PLATFORM


async def refusal_in(member: Member, notice: Said) -> Refused | None:
    error = notice.as_message().error()
    if error.code not in _ONLY_A_RECIPIENT_KNOWS:
        return None
    stored = await member.bus.at(MESSAGES, notice.value["position"])
    return _refused(stored, error, notice.at) if stored else None


def _refused(stored: Stored, error: FolkmootError, at: int) -> Refused:
    found = Refusal.of(stored.position, stored.subject, stored.data, error, subjects.MONITOR)
    claims = found.claimed_sender, found.claimed_task
    return Refused(found.agent, found.kind, found.reason, found.position, at, *claims)


async def minutes_of(member: Member, key: str, flow: Ended) -> list[Minute]:
    try:
        pages = [page async for page in read_back(member, COORDINATOR, key)]
    except FolkmootError as error:
        if error.code == Code.UNREACHABLE:
            raise
        return []  # It has been erased.
    noted = (minute for page in reversed(pages) for minute in page.turn.minutes)
    return [Minute(flow.work.task, minute["kind"], minute, flow) for minute in noted]


def calls_in(subject: str, spans: bytes, now: int) -> Iterator[Called]:
    agent = subjects.carrier(subject)
    if agent in PLATFORM or not any(mark in spans for mark in _MARKS):
        return
    with contextlib.suppress(FolkmootError):
        for group in parse(TracesData, spans).resource_spans:
            for span in (span for scope in group.scope_spans for span in scope.spans):
                operation, _, name = span.name.partition(" ")
                if operation in _CALLS:
                    yield _called(agent, _CALLS[operation], name[:256], span, now)


def _called(agent: str, kind: str, name: str, span: Span, now: int) -> Called:
    task, tokens = "", 0
    for each in span.attributes:
        if each.key == "folkmoot.task":
            task = each.value.string_value[:1024]
        elif each.key in ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"):
            tokens += max(each.value.int_value, 0)
    latency = max(span.end_time_unix_nano - span.start_time_unix_nano, 0) // 1_000_000
    failed = span.status.code == Status.STATUS_CODE_ERROR
    return Called(agent, task, kind, name, now, latency, tokens, failed)
