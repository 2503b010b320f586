"""Finding what is to go out among all the messages: tasks' endings, emitted events and alerts.

A message is acknowledged once each destination that wants it has a parcel in the outbox.
"""

import asyncio
from datetime import UTC, datetime
from functools import partial

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.flow.edge import ALERTED, OWN_TYPES, RESULT
from folkmoot.host.outbox import Outbox, Parcel
from folkmoot.host.parking import Parking
from folkmoot.host.task import as_json, ended_by
from folkmoot.host.tombstone import erased_ending
from folkmoot.identity.trust import parse
from folkmoot.monitoring.alert import Alert, is_alert
from folkmoot.project.redaction import Redactor
from folkmoot.protocols.perform import BROADCAST, emitted
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REFUSE, REQUEST, Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, token
from folkmoot.wire.envelope import CALLER, SUBJECT, Message
from folkmoot.wire.errors import Code, FolkmootError

from ..gateway import Gateway
from ..inbox import guarded
from .courier import Courier

_IN_FLIGHT = 128
_OWN_FIELDS = ("task", "name", "state", "caller", "code")


async def send_out(gateway: Gateway) -> None:
    bus, outbox = gateway.member.bus, Outbox(gateway.caller)
    async with asyncio.TaskGroup() as work:
        for name in gateway.project.config.destinations:
            work.create_task(Courier(gateway.project, gateway.member, outbox, name).run())
        inbox = Inbox(bus, subjects.MESSAGES, _IN_FLIGHT, subjects.OUTBOX)
        await inbox.serve(
            partial(guarded, Parking(gateway.member), partial(_sort, gateway, outbox))
        )


async def _sort(gateway: Gateway, outbox: Outbox, delivery: Delivery) -> None:
    member = gateway.member
    try:
        signed = parse(Signed, delivery.stored.data)
        claim = parse(Envelope, signed.body)
        if not (_is_ending(claim) or _is_emission(claim) or is_alert(claim)):
            return
        message = await member.message(signed)
        if is_alert(claim):
            await _send_alert(gateway, outbox, message)
            return
        opening = await gateway.caller.opening(message.envelope.task)
    except FolkmootError as error:
        if error.code == Code.UNREACHABLE:
            raise
        return  # Its recipient refuses it too, and tells the auditor.

    if event := event_of(message, opening, member.now()):
        asked = opening.envelope  # An agent could put any labels on its own message.
        for name, destination in gateway.project.config.destinations.items():
            if destination.wants(event["type"], asked.skill, asked.labels.get(CALLER, "")):
                about = asked.labels.get(SUBJECT, "")
                sent = await _redacted(event, Redactor(destination.redact))
                await outbox.put(Parcel(name, asked.task, about, sent, member.now()))


async def _redacted(event: Json, redactor: Redactor) -> Json:
    """If that fails, the message is not acknowledged, and nothing goes out until it succeeds."""
    data = await redactor.value(event["data"])
    if event["type"].startswith(RESULT):  # These are the platform's words, for programs to read.
        data |= {key: event["data"][key] for key in _OWN_FIELDS if key in event["data"]}
    return {**event, "data": data}


async def _send_alert(gateway: Gateway, outbox: Outbox, message: Message) -> None:
    alert = Alert.read(message.value)
    news = "cleared" if alert.state == "cleared" else "raised" if alert.revision == 1 else "changed"
    event = {
        "specversion": "1.0",
        "id": token(alert.id, str(alert.revision)),
        "source": f"/{subjects.MONITOR}",
        "type": ALERTED + news,
        "subject": alert.agent,
        "time": datetime.fromtimestamp(alert.changed / 1000, UTC).isoformat("T", "milliseconds"),
        "datacontenttype": "application/json",
        "data": alert.model_dump(exclude={"quotes", "position"}),
    }
    for name, destination in gateway.project.config.destinations.items():
        if destination.wants_alert(ALERTED + news):
            await outbox.put(Parcel(name, "", "", event, gateway.member.now()))


def event_of(message: Message, opening: Message, now: int) -> Json:
    """The CloudEvent that a message of that task amounts to, if any."""
    said, asked = message.envelope, opening.envelope
    if erased_ending(opening) or said.trace_id != asked.trace_id:
        return None
    if _is_emission(said):
        fields = {"id": message.id[:16].hex(), **emitted(message)}
        if not fields["type"] or fields["type"].startswith(OWN_TYPES):
            return None
    elif task := ended_by(opening, message):
        fields = {
            "id": token(opening.id.hex()),
            "source": "/tasks",
            "type": RESULT + task.state,
            "subject": task.id,
            "data": {**as_json(task), "name": task.name, "caller": asked.labels.get(CALLER)},
        }
        if task.state == "cancelled":
            fields["data"].pop("data", None)  # What its steps had made is the project's own.
    else:
        return None
    at = datetime.fromtimestamp(min(max(said.sent_at, asked.sent_at), now + 60_000) / 1000, UTC)
    span = said.span_id if len(said.span_id) == 8 and any(said.span_id) else message.id[:8]
    return {
        "specversion": "1.0",
        **fields,
        "time": at.isoformat(timespec="milliseconds"),
        "datacontenttype": "application/json",
        "traceparent": f"00-{asked.trace_id.hex()}-{span.hex()}-01",
    }


def _is_ending(said: Envelope) -> bool:
    last_word = said.reply and said.performative in (INFORM, FAILURE, REFUSE)
    return last_word and said.recipient in subjects.CALLERS


def _is_emission(said: Envelope) -> bool:
    asks = said.performative == REQUEST and not said.reply and said.skill.startswith(BROADCAST)
    return asks and said.recipient == subjects.COORDINATOR and said.sender not in subjects.PLATFORM
