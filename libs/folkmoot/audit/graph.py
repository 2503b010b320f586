"""The accountability graph of a task: who said what to whom, on what grounds, at what cost.

All of it is signed fact, but for `Graph.spans`.
"""

from dataclasses import dataclass, field

from folkmoot.audit.history import History, Line
from folkmoot.audit.recalls import Recall, recalls_in
from folkmoot.audit.record import ReportedSpan
from folkmoot.identity.trust import is_erased
from folkmoot.protocols.budget import MICROS
from folkmoot.protocols.people import APPROVAL, DOUBT
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import CALLER, Message, act
from folkmoot.wire.subjects import CALLERS, PEOPLE, PLATFORM

_CALLS = ("model", "tool", "step")
_NANOSECONDS = 1_000_000


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    """An agent's name, or `model:NAME` or `tool:NAME`."""
    kind: str
    """`caller`, `service`, `agent`, `person`, `model` or `tool`."""
    name: str
    owner: str
    """By its certificate. Empty for models, tools, and whoever signed nothing here."""


@dataclass(slots=True)
class Edge:
    """All messages from one agent to another, or all of an agent's calls to a model or tool."""

    source: str
    target: str
    count: int = 0
    acts: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    """What the target itself used on the source's requests. Its delegates have their own edges."""
    money: float = 0


@dataclass(frozen=True, slots=True)
class Said:
    """A message."""

    id: str
    at_ms: int
    """Since the task was submitted, by the sender's clock."""
    sender: str
    recipient: str
    act: str
    skill: str
    step: str
    conversation: str
    reply: bool
    causes: list[str]
    content: Json
    erased: bool


@dataclass(frozen=True, slots=True)
class Made:
    """A journaled call."""

    id: str
    at_ms: int
    took_ms: int
    agent: str
    kind: str
    """`model`, `tool` or `step`."""
    target: str
    """The node that was called."""
    step: str
    serves: str
    """The conversation that it was made for."""
    tokens: int
    money: float
    result: Json
    """None once erased."""


@dataclass(frozen=True, slots=True)
class Approval:
    """A person's signed answer to an approval, or to a doubt."""

    message: str
    person: str
    kind: str
    step: str
    yes: bool | None
    """None once erased."""
    note: str


@dataclass(frozen=True, slots=True)
class Timing:
    """A span. Nobody signed it."""

    id: str
    parent: str
    service: str
    name: str
    at_ms: float
    took_ms: float
    failed: bool
    received: bool
    """It came by OTLP from outside, and not from one of the stack's journals."""


@dataclass(frozen=True, slots=True)
class Graph:
    task: str
    name: str
    caller: str
    """For a task from outside, the token's name. It is the gateway that signed for it."""
    began_at: int
    """In milliseconds since 1970."""
    nodes: list[Node]
    edges: list[Edge]
    messages: list[Said]
    """In the order of the message stream, so causes come first."""
    calls: list[Made]
    approvals: list[Approval]
    spans: list[Timing]
    recalls: list[Recall] = field(default_factory=list)


def graph_of(history: History, spans: list[ReportedSpan]) -> Graph:
    opening, jobs = history.opening.envelope, list(history.jobs())
    messages = history.messages_of(jobs)
    owners = {message.envelope.sender: message.owner for message in messages}
    owners |= {job.agent: job.lines[0].owner for job in jobs}
    nodes: dict[str, Node] = {}
    edges: dict[tuple[str, str], Edge] = {}

    def edge(source: str, target: str) -> Edge:
        return edges.setdefault((source, target), Edge(source, target))

    def count(source: str, target: str, what: str) -> None:
        along = edge(source, target)
        along.count += 1
        along.acts[what] = along.acts.get(what, 0) + 1

    for envelope in (message.envelope for message in messages):
        count(envelope.sender, envelope.recipient, act(envelope.performative))
        if envelope.skill in (APPROVAL, DOUBT) and not envelope.reply:
            owners.setdefault(envelope.recipient, PEOPLE)
        for name in envelope.sender, envelope.recipient:
            nodes.setdefault(name, _agent(name, owners.get(name, "")))

    calls = []
    for job in jobs:
        if (asked := history.messages.get(job.lines[0].entry.message)) is None:
            continue
        for line in (line for line in job.lines if line.entry.call.kind in _CALLS):
            calls.append(made := _made(line, asked, opening.sent_at))
            kind, _, name = made.target.partition(":")
            nodes.setdefault(made.target, Node(made.target, kind, name, ""))
            count(job.agent, made.target, made.kind)
            for paying in edge(asked.envelope.sender, job.agent), edge(job.agent, made.target):
                paying.tokens += made.tokens
                paying.money = round(paying.money + made.money, 6)

    hosts_last = sorted(spans, key=lambda each: not each.received)  # Theirs win a contested id.
    timings = {each.span.span_id: _timing(each, opening.sent_at) for each in hosts_last}
    return Graph(
        task=opening.task,
        name=opening.skill,
        caller=opening.labels.get(CALLER, opening.sender),
        began_at=opening.sent_at,
        nodes=list(nodes.values()),
        edges=list(edges.values()),
        messages=[_said(message, opening.sent_at) for message in messages],
        calls=sorted(calls, key=lambda call: call.at_ms),
        approvals=[_approval(message) for message in messages if _is_approval(message)],
        spans=sorted(timings.values(), key=lambda timing: (timing.at_ms, -timing.took_ms)),
        recalls=list(recalls_in(messages)),
    )


def _agent(name: str, owner: str) -> Node:
    if name in PLATFORM:
        return Node(name, "caller" if name in CALLERS else "service", name, owner)
    return Node(name, "person" if owner == PEOPLE else "agent", name, owner)


def _said(message: Message, began_at: int) -> Said:
    envelope = message.envelope
    return Said(
        id=message.id.hex(),
        at_ms=envelope.sent_at - began_at,
        sender=envelope.sender,
        recipient=envelope.recipient,
        act=act(envelope.performative),
        skill=envelope.skill,
        step=envelope.step,
        conversation=envelope.conversation,
        reply=envelope.reply,
        causes=[cause.hex() for cause in envelope.causes],
        content=message.value,
        erased=is_erased(message.signed),
    )


def _made(line: Line, asked: Message, began_at: int) -> Made:
    entry, call = line.entry, line.entry.call
    return Made(
        id=line.id.hex(),
        at_ms=call.started_at - began_at,
        took_ms=entry.at - call.started_at,
        agent=entry.sender,
        kind=call.kind,
        target=f"model:{call.model or call.name}" if call.kind == "model" else f"tool:{call.name}",
        step=asked.envelope.step,
        serves=asked.envelope.conversation,
        tokens=call.input_tokens + call.output_tokens,
        money=call.micros / MICROS,
        result=line.noted.get("result"),
    )


def _is_approval(message: Message) -> bool:
    envelope = message.envelope
    return envelope.performative == INFORM and envelope.skill in (APPROVAL, DOUBT)


def _approval(message: Message) -> Approval:
    envelope, said = message.envelope, message.value if isinstance(message.value, dict) else {}
    return Approval(
        message=message.id.hex(),
        person=envelope.sender,
        kind=envelope.skill.removeprefix("folkmoot."),
        step=envelope.step,
        yes=None if is_erased(message.signed) else said.get("yes") is True,
        note=str(said.get("note", "")),
    )


def _timing(reported: ReportedSpan, began_at: int) -> Timing:
    span = reported.span
    return Timing(
        id=span.span_id.hex(),
        parent=span.parent_span_id.hex(),
        service=reported.service,
        name=span.name,
        at_ms=(span.start_time_unix_nano - began_at * _NANOSECONDS) / _NANOSECONDS,
        took_ms=(span.end_time_unix_nano - span.start_time_unix_nano) / _NANOSECONDS,
        failed=span.status.code == span.status.STATUS_CODE_ERROR,
        received=reported.received,
    )
