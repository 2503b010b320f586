"""One attempt to hand a structured CloudEvent over: as a signed webhook, or on a NATS subject."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import TypeAlias
from urllib.parse import urlsplit

import nats.errors
from nats.aio.client import Client

from folkmoot.bus.access import CONFIRMATIONS
from folkmoot.flow.edge import Destination, standard_key
from folkmoot.project.folder import Project
from folkmoot.project.outsiders import envoy_file
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, encode
from folkmoot.wire.event import STRUCTURED

Sender: TypeAlias = Callable[[Json], Awaitable[None]]

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_MOST_ANSWER_BYTES = 64 * 1024


@dataclass
class Undelivered(Exception):
    why: str
    """In our own words: a URL may hold a secret, and an answer may quote the event."""
    pause: float = 0
    """The seconds that the receiver asked for."""
    final: bool = False


def sender_for(project: Project, name: str) -> contextlib.AbstractAsyncContextManager[Sender]:
    destination = project.config.destinations[name]
    if destination.nats:
        return contextlib.aclosing(_Subject(project, destination.nats, name, destination.confirm))
    return _webhook(destination)


@contextlib.asynccontextmanager
async def _webhook(destination: Destination) -> AsyncIterator[Sender]:
    import httpx2
    from standardwebhooks.webhooks import Webhook

    signers = [Webhook(standard_key(secret)) for secret in destination.secret]

    async def send(event: Json) -> None:
        body, now = encode(event), datetime.now(UTC)
        headers = {
            "content-type": STRUCTURED,
            **_traced(event),
            "webhook-id": event["id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(each.sign(event["id"], now, body) for each in signers),
        }
        try:
            async with http.stream(
                "POST", destination.url, content=body, headers=headers
            ) as answer:
                # Reading a short answer lets the connection be used again.
                length = answer.headers.get("content-length", "")
                if length.isdecimal() and int(length[:20]) <= _MOST_ANSWER_BYTES:
                    async for _ in answer.aiter_raw():
                        pass
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Undelivered(f"the request failed with {type(error).__name__}") from None
        if not answer.is_success:
            asked, status = answer.headers.get("retry-after", ""), answer.status_code
            why = f"HTTP {status}{', and redirects are not followed' * (300 <= status < 400)}"
            pause = float(asked) if asked.isdecimal() else 0
            raise Undelivered(why, pause, final=status == HTTPStatus.GONE)

    # A proxy named in the environment cannot reach this machine's loopback.
    elsewhere = urlsplit(destination.url).hostname not in _LOOPBACK
    limits = httpx2.Limits(keepalive_expiry=2)
    async with httpx2.AsyncClient(
        timeout=None, limits=limits, follow_redirects=False, trust_env=elsewhere
    ) as http:
        yield send


def _traced(event: Json) -> dict[str, str]:
    """An alert is of no one task, and has no trace."""
    return {"traceparent": event["traceparent"]} if "traceparent" in event else {}


class _Subject:
    """In the subscriber's own account, which may be made after the gateway has started."""

    def __init__(self, project: Project, caller: str, destination: str, confirm: bool) -> None:
        self._project = project
        self._caller = caller
        self._subject = subjects.outlet(caller, destination)
        self._confirm = confirm
        self._nats = Client()
        self._connecting = asyncio.Lock()

    async def __call__(self, event: Json) -> None:
        try:
            await self._send(await self._connection(), event)
        except nats.errors.NoRespondersError:
            raise Undelivered(f"nobody subscribes to {self._subject}") from None
        except (nats.errors.Error, OSError) as error:
            raise Undelivered(f"NATS failed with {type(error).__name__}") from None

    async def aclose(self) -> None:
        if self._nats.is_connected:
            await self._nats.close()

    async def _send(self, connection: Client, event: Json) -> None:
        headers = {"Content-Type": STRUCTURED, **_traced(event)}
        replies = await connection.subscribe(connection.new_inbox())
        try:
            await connection.publish(self._subject, encode(event), replies.subject, headers)
            if not self._confirm:  # If nobody subscribes, the server says so before this returns.
                await connection.publish(replies.subject)
            reply = await replies.next_msg(timeout=None)
            if (reply.headers or {}).get("Status") == "503":
                raise nats.errors.NoRespondersError
        finally:
            with contextlib.suppress(nats.errors.Error):
                await replies.unsubscribe()

    async def _connection(self) -> Client:
        async with self._connecting:
            if self._nats.is_connected:
                return self._nats
            if not (login := envoy_file(self._project, self._caller)).exists():
                raise Undelivered(f"{self._caller} has no NATS credential")
            self._nats, servers = Client(), self._project.nats
            await self._nats.connect(
                list(servers.urls),
                tls=servers.tls,
                user_credentials=str(login),
                inbox_prefix=CONFIRMATIONS,
                allow_reconnect=False,
                error_cb=_unlogged,
            )
            return self._nats


async def _unlogged(error: Exception) -> None:
    """The attempt that it spoils is logged instead."""
