"""One adapter for every broker: from a message's headers and body to a stored CloudEvent."""

import asyncio
import base64
import contextlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from folkmoot.flow.edge import OWN_TYPES
from folkmoot.host.arrivals import Arrivals, Receipt, arrival_of
from folkmoot.project.keys import load_keys
from folkmoot.project.tokens import Bearer
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire import event
from folkmoot.wire.content import decode, digest, encode
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY

from ..gateway import Gateway

REFUSED = f"{OWN_TYPES}refused"
"""The type under which a message is kept if it could not be taken, and its sender is gone."""

_ATTRIBUTE = re.compile(r"(ce-|ce_|cloudevents[_:])(.+)")
"""As NATS, Kafka and AMQP spell one. Only the first is percent-encoded."""
_RETRY_SECONDS = 0.25
_KEPT_BYTES = 256 * 1024
_KEPT_HEADERS, _KEPT_CHARACTERS = 32, 256


class Intake:
    def __init__(self, gateway: Gateway, bearer: Bearer) -> None:
        self.bearer = bearer
        self._gateway = gateway

    async def answer(self, headers: Mapping[Any, object], body: bytes) -> Receipt:
        """For a sender who waits, and can be told of a fault."""
        self._gateway.limits.charge(self.bearer.name)
        named = as_http(headers)
        taken = read(named, body)
        return await self._gateway.publish(self.bearer, taken, named.get("traceparent", ""))

    async def take(self, headers: Mapping[Any, object], body: bytes) -> Receipt:
        """Return once the message is stored, as an event or else as a kept one.

        Past the rate or the queue's limit it waits, so that the backlog stays with the broker.
        """
        while True:
            try:
                return await self.answer(headers, body)
            except FolkmootError as error:
                if error.code not in (Code.OVERLOADED, Code.UNREACHABLE):
                    return await self._keep(as_http(headers), body, error)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep(self, headers: dict[str, str], body: bytes, why: FolkmootError) -> Receipt:
        member, keys = self._gateway.member, load_keys(self._gateway.project, GATEWAY)
        some = list(headers.items())[:_KEPT_HEADERS]
        data = {
            "headers": {name[:64]: value[:_KEPT_CHARACTERS] for name, value in some},
            "body_base64": base64.b64encode(body[:_KEPT_BYTES]).decode(),
            "bytes": len(body),
        }
        named = {"id": digest(encode(headers), body).hex(), "source": "/refused", "type": REFUSED}
        fields = {"specversion": "1.0", **named, "subject": _person(headers, body), "data": data}
        key, arrival = arrival_of(self.bearer.name, event.from_json(fields), keys, member.now())
        arrival.stage = Arrival.ROUTED
        arrival.faults.append(f"it was refused: {why.message[:500]}")
        return await Arrivals(member.bus).store(key, arrival)


def as_http(headers: Mapping[Any, object]) -> dict[str, str]:
    """Any broker's headers, as CloudEvents' HTTP binding would have them."""
    named = {}
    for key, given in headers.items():
        name, value = _bytes(key).decode("latin-1").lower(), _bytes(given)
        found = _ATTRIBUTE.fullmatch(name)
        if found and found[2] == "datacontenttype":
            name = "content-type"
        elif found and found[1] != "ce-":
            name, value = f"ce-{found[2]}", quote(value).encode()
        if given is not None and (found or name not in named):
            named[name] = value.decode("latin-1")
    return named


def read(headers: Mapping[str, str], body: bytes) -> event.Event:
    """A message with no attribute in its headers is structured, whatever type it claims."""
    if any(name.startswith("ce-") for name in headers):
        return event.from_message(headers, body)
    return event.from_json(event.read_json(body, "body"))


def _bytes(value: object) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    text = value.isoformat() if isinstance(value, datetime) else str(value)
    return (text.lower() if isinstance(value, bool) else text).encode(errors="replace")


def _person(headers: Mapping[str, str], body: bytes) -> str | None:
    """Whom a refused message is about, if that much can be read, so that `erase` finds it."""
    person = None
    with contextlib.suppress(FolkmootError, LookupError, TypeError):
        if spelled := headers.get("ce-subject"):
            person = unquote_to_bytes(spelled.encode("latin-1")).decode(errors="replace")
        else:
            person = decode(body)["subject"]
    return str(person)[: event.MAX_ATTRIBUTE] if person else None
