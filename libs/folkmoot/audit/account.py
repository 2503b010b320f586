"""Who asked, bid, voted and answered in a task, told from its signed messages and journals."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic import TypeAdapter, ValidationError

from folkmoot.audit.bargaining import move_in, objection_in
from folkmoot.audit.graph import Graph, graph_of
from folkmoot.audit.history import History, JobRecord, Line
from folkmoot.audit.measures import Measures, measure
from folkmoot.audit.recalls import Remembered, recalled_in
from folkmoot.audit.receipt import covered_by
from folkmoot.audit.record import Record
from folkmoot.audit.reuse import reused_in
from folkmoot.audit.trace import Trace, trace_of
from folkmoot.flow.variant import Variant
from folkmoot.identity.trust import is_erased
from folkmoot.protocols.budget import MICROS
from folkmoot.protocols.conversation import CONTROL, is_word, journal_key
from folkmoot.protocols.credit import Credit, Mark
from folkmoot.protocols.delegate import criteria_in, read_bid
from folkmoot.protocols.feedback import Feedback
from folkmoot.protocols.hold import KEEP, LEASE
from folkmoot.protocols.offers import OFFERS, Offer
from folkmoot.protocols.people import APPROVAL, DOUBT
from folkmoot.protocols.signals import AWAIT, WAKE
from folkmoot.protocols.sitting import SUMMONS
from folkmoot.v1.envelope_pb2 import INFORM, PROPOSE, QUERY_REF
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message, act
from folkmoot.wire.refusal import Refusal
from folkmoot.wire.subjects import COORDINATOR, MEMORY

ERASED = "(erased)"
MINUTE = "minute"

_OFFERS = TypeAdapter(list[Offer])
_CALLS = {
    "model": "prompted {model}",
    "tool": "used {name}",
    "step": "did {name}",
    "retry": "was told to try again",
}
_REUSED = {
    True: "skipped {name}, as its `once` key had been used, and took that result",
    False: "did {name}, or took the result of an earlier use of its `once` key",
}
"""By whether it is certain."""
_WORDS = {
    "query-if": "put it to {to}",
    "request": "asked {to} for {skill}",
    "query-ref": "polled {to} on {skill}",
    "cfp": "called {to} to bid for {skill}",
    "accept-proposal": "awarded {skill} to {to}",
    "reject-proposal": "turned down {to}",
    "cancel": "gave up on {to}",
    "propose": "bid",
    "inform": "answered",
    "failure": "failed",
    "refuse": "refused",
}
_ANSWERED = {
    "vote": "voted",
    "fuse": "gave evidence",
    "assign": "bid",
    "auction": "bid",
}
_OF_LEASES = {
    (LEASE, "request"): "asked for a lease",
    (LEASE, "inform"): "granted the lease",
    (LEASE, "cancel"): "stopped waiting for the lease",
    (KEEP, "request"): "took up the lease",
    (KEEP, "failure"): "took the lease away",
    (KEEP, "cancel"): "released the lease",
}
_OUTSIDE = {
    APPROVAL: "asked {to} to approve",
    DOUBT: "asked {to} whether an effect happened",
    AWAIT: "waited for an event",
    WAKE: "woke whoever waits",
}


@dataclass(frozen=True, slots=True)
class Event:
    at_ms: int
    """Since the task was submitted, by the agent's own clock."""
    depth: int
    agent: str
    owner: str
    act: str
    """A performative, `minute`, `generate` for a model call, or the kind of another call."""
    did: str
    """The same, in words."""
    to: str
    step: str
    content: Json
    took_ms: int | None = None
    tokens: int = 0
    cached_tokens: int = 0
    """Those of a model call's `tokens` that its server had computed before."""
    money: float = 0
    erased: bool = False
    routine: bool = False
    """It relays, repeats or only calls for the next event, so a reader can do without it."""


@dataclass(frozen=True, slots=True)
class Account:
    task: str
    name: str
    caller: str
    """For a task from outside, the token's name."""
    variant: Variant | None
    """For a task of an evaluation."""
    began_at: int
    erased_at: int | None
    """When the auditor signed that it had erased the content."""
    state: str
    input: Json
    output: Json
    error: str | None
    took_ms: int | None
    tokens: int
    events: list[Event]
    feedback: list[Feedback]
    """What callers have since said of the outcome. The last stands."""
    credit: tuple[Mark, ...]
    """How each agent's answers fare by that feedback."""
    refusals: list[Refusal]
    trace: Trace
    graph: Graph
    measures: Measures
    """Signed facts go into them, and no span does."""


def explain(record: Record, root: bytes) -> Account:
    history = History(record, root)
    graph = graph_of(history, record.spans)
    opening, teller = history.opening, _Teller(history)
    job = history.job_for(opening)
    events = [teller.message(opening, 0), *teller.job(job, 1)]
    state, output, error, took = _unended(graph) if job.lines else "queued", None, None, None
    if ending := history.ending():
        events.append(teller.message(ending, 0))
        took = events[-1].at_ms
        if ending.envelope.performative == INFORM:
            state, output = "done", ending.value
        else:
            state = "cancelled" if job.lines[-1].entry.ending == Ending.CANCELLED else "failed"
            error = ERASED if is_erased(ending.signed) else str(ending.error())
    receipts = filter(covered_by, history.messages.values())
    return Account(
        task=record.task,
        name=opening.envelope.skill,
        caller=graph.caller,
        variant=Variant.of(opening),
        began_at=graph.began_at,
        erased_at=min((each.envelope.sent_at for each in receipts), default=None),
        state=state,
        input=opening.value,
        output=output,
        error=error,
        took_ms=took,
        tokens=sum(event.tokens for event in events if event.act == "generate"),
        events=events,
        feedback=list(filter(None, map(Feedback.of, history.messages.values()))),
        credit=_credit(history),
        refusals=record.refusals,
        trace=trace_of(history, record.spans),
        graph=graph,
        measures=measure(graph),
    )


def _credit(history: History) -> tuple[Mark, ...]:
    given = filter(None, map(Credit.of, history.messages.values()))
    latest = max(given, key=lambda credit: credit.revision, default=None)
    return tuple(mark for mark in latest.marks if mark.agent) if latest else ()


def _unended(graph: Graph) -> str:
    last_words = {said.conversation: said for said in graph.messages}
    awaited = {said.skill for said in last_words.values() if said.act.startswith("query")}
    if DOUBT in awaited:
        return "in_doubt"
    return "waiting" if awaited & {APPROVAL, AWAIT} else "running"


def _asker(message: Message) -> str:
    """The key of the job that began its conversation."""
    return message.envelope.conversation.partition(".")[0]


def _is_for_memory(request: Message) -> bool:
    """A skill's, which the coordinator passes on."""
    said = request.envelope
    return said.recipient == COORDINATOR and said.skill.startswith(f"{MEMORY}.")


class _Teller:
    """Tells a job in its journal's order, with each delegate's doings just before its answer."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._start = history.opening.envelope.sent_at
        self._asked: dict[str, Message] = {history.opening.envelope.conversation: history.opening}
        self._decisions: dict[str, str] = {}
        self._told: set[tuple[str, str]] = set()
        self._offers: dict[tuple[str, str], Offer] = {}
        self._called: dict[str, Offer] = {}
        self._recalled: set[Remembered] = set()
        self._relaying: set[str] = set()

    def job(self, job: JobRecord, depth: int) -> Iterator[Event]:
        """Parties to a sitting answer each other, so that is told in order of time."""
        events = self._in_turn(job, depth)
        sent = (message for line in job.lines[:1] for message in self._history.sent(line))
        convenes = any(message.envelope.ontology == SUMMONS for message in sent)
        return iter(sorted(events, key=lambda event: event.at_ms)) if convenes else events

    def _in_turn(self, job: JobRecord, depth: int) -> Iterator[Event]:
        if (job.agent, job.key) in self._told:
            return
        self._told.add((job.agent, job.key))
        untold: dict[str, Message] = {}
        reused = reused_in(self._history, job)
        for line in job.lines:
            heard = self._history.messages.get(line.entry.message)
            if heard and heard.envelope.protocol == CONTROL:
                if not is_word(heard.envelope):  # That is told where it is sent.
                    yield self.message(heard, depth)
            elif heard and heard.envelope.reply:
                if heard.envelope.performative != PROPOSE and (
                    asked := untold.pop(heard.envelope.conversation, None)
                ):
                    yield from self.job(self._history.job_for(asked), depth + 1)
                yield self.message(heard, depth)
                yield from self._recalls(heard, depth + 1)
            if line.entry.call.kind in _CALLS:
                yield self._call(line, depth, reused=reused.get(line.id))
            self._note_offers(line)
            yield from self._minutes(line, depth)
            for message in self._history.sent(line):
                if is_word(message.envelope):
                    yield self.message(message, depth)
                elif not message.envelope.reply:
                    conversation = message.envelope.conversation
                    self._decisions[journal_key(message.envelope)] = message.envelope.skill
                    if _is_for_memory(message):
                        self._relaying.add(journal_key(message.envelope))
                    untold[conversation] = self._asked[conversation] = message
                    yield self.message(message, depth)
        for asked in untold.values():
            yield from self.job(self._history.job_for(asked), depth + 1)

    def message(self, message: Message, depth: int) -> Event:
        envelope, content, took = message.envelope, message.value, None
        name = act(envelope.performative)
        did = _WORDS.get(name, f"said {name}").format(to=envelope.recipient, skill=envelope.skill)
        if is_word(envelope):
            did = f"told {envelope.recipient}: {envelope.ontology.removeprefix('folkmoot.')}"
        elif envelope.ontology == SUMMONS:
            did = f"convened {envelope.recipient} on {envelope.skill}"
        elif envelope.protocol == CONTROL:
            did = f"said {envelope.ontology.removeprefix('folkmoot.')}"
        elif not envelope.reply and envelope.skill in _OUTSIDE and name != "cancel":
            did = _OUTSIDE[envelope.skill].format(to=envelope.recipient)
        if name == "cfp" and (called := self._offers.get((envelope.recipient, envelope.skill))):
            self._called[envelope.conversation] = called
        offer = self._called.get(envelope.conversation)
        asked = self._asked.get(envelope.conversation)
        if envelope.performative == PROPOSE and offer and asked and not is_erased(message.signed):
            bid = read_bid(message, offer, criteria_in(asked), asked.envelope.step)
            successes, failures = offer.owner_record or (offer.successes, offer.failures)
            content = {
                "score": bid.score,
                "capability": bid.capability,
                "availability": bid.availability,
                "successes": successes,
                "failures": failures,
            }
        elif envelope.reply and asked:
            took = envelope.sent_at - asked.envelope.sent_at
            if (envelope.performative, asked.envelope.performative) == (INFORM, QUERY_REF):
                outside = envelope.skill in _OUTSIDE
                did = "told of the event" if outside else self._answered(asked, message)
        elif self._is_a_turn(message) and (objection := objection_in(message)):
            did += f" again, as {objection}"
        if (envelope.skill, name) in _OF_LEASES:
            did, content = _OF_LEASES[envelope.skill, name], None if name == "cancel" else content
        return Event(
            at_ms=envelope.sent_at - self._start,
            depth=depth,
            agent=envelope.sender,
            owner=message.owner,
            act=name,
            did=did,
            to=envelope.recipient,
            step=envelope.step,
            content=content,
            took_ms=took,
            tokens=envelope.spent.tokens,
            money=envelope.spent.micros / MICROS,
            erased=is_erased(message.signed),
            routine=depth > 0 and self._is_routine(message, asked),
        )

    def _is_routine(self, message: Message, asked: Message | None) -> bool:
        said = message.envelope
        if said.reply:
            return said.performative == INFORM and asked is not None and _is_for_memory(asked)
        relayed = said.recipient == MEMORY and _asker(message) in self._relaying
        return relayed or (self._is_a_turn(message) and not objection_in(message))

    def _is_a_turn(self, message: Message) -> bool:
        return message.envelope.performative == QUERY_REF and self._decision(message) == "negotiate"

    def _recalls(self, answer: Message, depth: int) -> Iterator[Event]:
        for fact in recalled_in(answer):
            told = f"gave {fact.id}, which {fact.author} wrote in task {fact.task}"
            said = replace(
                self.message(answer, depth), took_ms=None, routine=fact in self._recalled
            )
            self._recalled.add(fact)
            did = told + " (untrusted)" * fact.untrusted
            yield replace(said, act="recall", did=did, content=fact.text)

    def _decision(self, query: Message) -> str:
        """The one that it was asked for, which is the skill of the job that asked."""
        return self._decisions.get(_asker(query), "")

    def _answered(self, query: Message, answer: Message) -> str:
        if self._is_a_turn(query):
            return move_in(query, answer)
        return _ANSWERED.get(self._decision(query), "answered")

    def _call(self, line: Line, depth: int, *, reused: bool | None) -> Event:
        entry, call = line.entry, line.entry.call
        did = _CALLS[call.kind] if reused is None else _REUSED[reused]
        return Event(
            at_ms=entry.at - self._start,
            depth=depth,
            agent=entry.sender,
            owner=line.owner,
            act="generate" if call.kind == "model" else call.kind,
            did=did.format(model=call.model, name=call.name),
            to=call.model or call.name,
            step="",
            content=line.noted.get("result"),
            took_ms=entry.at - call.started_at,
            tokens=call.input_tokens + call.output_tokens,
            cached_tokens=call.cached_tokens,
            money=call.micros / MICROS,
            erased=not line.content,
        )

    def _minutes(self, line: Line, depth: int) -> Iterator[Event]:
        minutes = line.noted.get("minutes")
        for minute in minutes if isinstance(minutes, list) else ():
            if isinstance(minute, dict):
                yield Event(
                    at_ms=line.entry.at - self._start,
                    depth=depth,
                    agent=line.entry.sender,
                    owner=line.owner,
                    act=MINUTE,
                    did=f"noted: {minute.get('says')}",
                    to="",
                    step=str(minute.get("step", "")),
                    content=minute,
                )

    def _note_offers(self, line: Line) -> None:
        for name, fact in line.noted.get("facts", {}).items():
            kind, _, skill = name.partition(":")
            with contextlib.suppress(ValidationError):  # That is for `verify` to report.
                offers = _OFFERS.validate_python(fact) if kind == OFFERS else []
                self._offers.update({(offer.agent, skill): offer for offer in offers})
