"""One login's connection. Every request is retried, so each must be safe to repeat."""

import asyncio
import base64
import contextlib
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import nats.errors
from nats.aio.client import RawCredentials
from nats.aio.msg import Msg

from folkmoot.bus import vault
from folkmoot.bus.client import Handler, QuickClient
from folkmoot.bus.servers import Servers
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import PLATFORM

if TYPE_CHECKING:
    from folkmoot.bus.pull import Inbox

log = logging.getLogger(__name__)

API = "$JS.API"
"""JetStream's own subjects."""
ADMIN = "_admin"
"""The login that makes streams. It has no signing key, and so no voice."""

_ATTEMPT_SECONDS = 2.0
WRONG_LAST_SEQUENCE = (10071, 10164)
NO_MESSAGE = 10037
NO_RESPONDERS = "503"
_ELECTION_SECONDS = 20.0
"""A cluster is given this long to answer, however impatient the caller."""
_PASSING = (10004, 10006, 10008, 10009, 10039, 10118, 10119, 10158, 10167)
"""A cluster's refusals while it has no leader, is busy, or has yet to hear of an account."""


class LostSwap(Exception):
    """Someone else wrote to the subject first."""


@dataclass(frozen=True, slots=True)
class Stored:
    position: int
    subject: str
    data: bytes
    at: int = field(default=0, compare=False)
    """When the server stored it, in milliseconds since 1970. Only a consumer is told."""


class _Credentials(RawCredentials):
    """Read at each login, as they may have been rotated since the last."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)

    @property
    def data(self) -> str:  # type: ignore[override]
        return vault.read(self._path).decode()


class Subscription(Protocol):
    async def unsubscribe(self) -> None: ...


def in_platform_account(login: str) -> bool:
    return login == ADMIN or login in PLATFORM


def api_prefix(login: str) -> str:
    """An account without JetStream imports it under another name, or the server would race the
    true answers with "JetStream not enabled"."""
    return API if in_platform_account(login) else "JS.platform.API"


def inbox_prefix(login: str) -> str:
    return f"_INBOX.{login}"


class Bus:
    remote = True
    """Its server is elsewhere, so a silence may be an outage."""

    def __init__(self, servers: Servers, login: str, patience: float) -> None:
        self.login = login
        self.api = api_prefix(login)
        self.reconnects = 0
        self.inboxes: list[Inbox] = []
        self._servers = servers
        self._patience = patience
        self._nats = QuickClient()
        self._last_error: Exception | None = None
        self._answers = ""
        self._waiting: dict[str, asyncio.Future[Msg | None]] = {}
        self._sweep: asyncio.TimerHandle | None = None
        self._ids = itertools.count()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls,
        servers: Servers | str,
        login: str,
        credentials: str,
        *,
        patience: float,
        wait: float = 0,
    ) -> AsyncIterator["Bus"]:
        """Connect within `wait` seconds. Once connected, ride out outages of `patience` seconds."""
        bus = cls(Servers.at(servers) if isinstance(servers, str) else servers, login, patience)
        await bus._connect(credentials, wait)
        try:
            yield bus
        finally:
            with contextlib.suppress(nats.errors.Error, OSError):
                await bus._nats.close()

    async def _connect(self, credentials: str, wait: float) -> None:
        failures = asyncio.Queue[None]()
        vault.read(Path(credentials))  # The client would take a fault here for the server's.
        urls = list(self._servers.urls)

        async def on_error(error: Exception) -> None:
            if not self._answers:
                failures.put_nowait(None)
            elif str(error) != str(self._last_error):
                log.warning("NATS: %s", error or type(error).__name__)
            # What a server said tells more than that another is down, or that it hung up too soon
            # to be heard again.
            vague = ConnectionError if len(urls) > 1 else (ConnectionResetError, BrokenPipeError)
            if not (self._last_error and isinstance(error, vague)):
                self._last_error = error

        async def on_reconnect() -> None:
            self.reconnects += 1
            self._last_error = None
            for waiting in self._waiting.values():
                _settle(waiting, None)

        async def give_up() -> None:
            await asyncio.sleep(wait)
            # Each node is tried, and tried again in case it had not yet heard of the account.
            for _ in range(3 * len(urls) - 2):
                await failures.get()

        connecting = asyncio.ensure_future(
            self._nats.connect(
                urls,
                tls=self._servers.tls,
                name=self.login,
                user_credentials=_Credentials(credentials),
                inbox_prefix=inbox_prefix(self.login),
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.2,  # type: ignore[arg-type]
                connect_timeout=5,
                ping_interval=5,
                max_outstanding_pings=3,
                pending_size=64 * 1024 * 1024,
                error_cb=on_error,
                reconnected_cb=on_reconnect,
            )
        )
        giving_up = asyncio.ensure_future(give_up())
        try:
            await asyncio.wait([connecting, giving_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            connecting.cancel()
            giving_up.cancel()
            await asyncio.gather(connecting, giving_up, return_exceptions=True)
        if not self._nats.is_connected:
            raise self._unreachable()
        self._answers = self._nats.new_inbox()
        await self.subscribe(f"{self._answers}.*", self._on_answer, quick=True)

    @property
    def connected(self) -> bool:
        return self._nats.is_connected

    @property
    def clustered(self) -> bool:
        return "cluster" in self._nats._server_info

    @property
    def server_version(self) -> tuple[int, int, int]:
        version = self._nats.connected_server_version
        return version.major or 0, version.minor or 0, version.patch or 0

    @property
    def turned_away(self) -> bool:
        """The server has ended the connection for good."""
        return self._nats.is_closed

    async def log_in_again(self) -> None:
        await self._nats.force_reconnect()

    async def ask(self, subject: str, data: bytes) -> Json:
        """Of whoever listens there, and answers in JSON."""
        return await self._call(subject, data, None)

    def new_inbox(self) -> str:
        return self._nats.new_inbox()

    async def subscribe(self, subject: str, on: Handler, *, quick: bool = False) -> Subscription:
        """`quick` promises that `on` neither waits nor raises, and needs no message's headers."""
        if quick:
            return await self._nats.subscribe_quickly(subject, on)
        return await self._nats.subscribe(subject, cb=on)

    async def weigh(self, subject: str, on: Callable[[int], None]) -> Subscription:
        """Hear only the size of each message."""
        return await self._nats.weigh(subject, on)

    async def publish(self, subject: str, data: bytes, reply: str = "") -> None:
        """Send, with no promise that it arrives."""
        if self._nats.is_connected:
            await self._nats.publish(subject, data, reply)

    async def pause(self, seconds: float, until: "asyncio.Future[Any] | None" = None) -> bool:
        """Wait between two looks at the bus. True if `until` is done, which cuts it short."""
        if until is None:
            await asyncio.sleep(seconds)
            return False
        await asyncio.wait([until], timeout=seconds)
        return until.done()

    async def store(
        self, subject: str, data: bytes, *, after: int | None = None, unique: str = ""
    ) -> int:
        """Append to a stream, and return the position.

        With `after`, only if that is the position of the subject's last message, or 0 for none.
        With `unique`, a repeat within a couple of minutes is dropped by the server.
        """
        headers = {"Nats-Msg-Id": unique} if unique else {}
        if after is not None:
            headers["Nats-Expected-Last-Subject-Sequence"] = str(after)
        answer, repeated = await self._insist(subject, data, headers or None)
        if (error := answer.get("error")) and error.get("err_code") in WRONG_LAST_SEQUENCE:
            if repeated:  # The rival may be an earlier attempt, whose acknowledgement was lost.
                rival = await self.next(answer["stream"], subject, (after or 0) + 1)
                if rival and rival.data == data:
                    return rival.position
            raise LostSwap
        return int(checked(answer, subject)["seq"])

    async def last(self, stream: str, subject: str) -> Stored | None:
        return await self._get(stream, {"last_by_subj": subject})

    async def at(self, stream: str, position: int) -> Stored | None:
        return await self._get(stream, {"seq": position})

    async def next(self, stream: str, subject: str, position: int) -> Stored | None:
        return await self._get(stream, {"seq": position, "next_by_subj": subject})

    async def peek(self, stream: str, subject: str) -> Stored | None:
        """Like `last`, for a login that may read only some subjects of the stream.

        Any replica may answer, so in a cluster what was just stored may be missed.
        """
        answer, _ = await self._request(f"{self.api}.DIRECT.GET.{stream}.{subject}", b"", None)
        status = (answer.headers or {}).get("Status")
        if status not in (None, "404"):
            raise FolkmootError(Code.UNREACHABLE, f"NATS answered {status} to a read of {stream}")
        position = int((answer.headers or {}).get("Nats-Sequence", 0))
        return Stored(position, subject, answer.data) if answer.data else None

    async def scan(self, stream: str, subject: str, after: int = 0) -> AsyncIterator[Stored]:
        """What the stream holds on a subject, oldest first."""
        while stored := await self.next(stream, subject, after + 1):
            yield stored
            after = stored.position

    async def shred(self, stream: str, position: int) -> None:
        """Remove a message, if it is there, and overwrite it on the server's disk."""
        operation = f"{self.api}.STREAM.MSG.DELETE.{stream}"
        answer = await self._call(operation, encode({"seq": position}), None)
        if "error" in answer and await self.at(stream, position):
            checked(answer, f"to remove a message from {stream}")

    async def backlog(self, stream: str, consumer: str) -> int:
        """How many messages the consumer has yet to be handed."""
        return int((await self.manage(f"CONSUMER.INFO.{stream}.{consumer}"))["num_pending"])

    async def end_of(self, stream: str) -> int:
        return int((await self.manage(f"STREAM.INFO.{stream}"))["state"]["last_seq"])

    async def manage(self, operation: str, request: Json = None) -> Json:
        data = b"" if request is None else encode(request)
        return checked(await self._call(f"{self.api}.{operation}", data, None), operation)

    async def listing(self, operation: str, key: str) -> list[Json]:
        """All pages of a list. One with gaps is refused, as what is missing is not gone."""
        found: list[Json] = []
        while True:
            page = await self.manage(operation, {"offset": len(found)})
            if missing := page.get("missing"):
                message = f"no leader of {', '.join(missing)} answers"
                raise FolkmootError(Code.UNREACHABLE, message, "See the servers' logs.")
            found += page[key] or []
            if len(found) >= page["total"] or not page[key]:
                return found

    async def _get(self, stream: str, query: Json) -> Stored | None:
        answer = await self._call(f"{self.api}.STREAM.MSG.GET.{stream}", encode(query), None)
        if answer.get("error", {}).get("err_code") == NO_MESSAGE:
            return None
        found = checked(answer, stream)["message"]
        return Stored(found["seq"], found["subject"], base64.b64decode(found.get("data", "")))

    async def _call(self, subject: str, data: bytes, headers: dict[str, str] | None) -> Json:
        return (await self._insist(subject, data, headers))[0]

    async def _insist(
        self, subject: str, data: bytes, headers: dict[str, str] | None
    ) -> tuple[Json, bool]:
        """An answer that is not "try later", and whether it took more than one attempt."""
        began, repeated = time.monotonic(), False
        while True:
            reply, again = await self._request(subject, data, headers)
            answer, repeated = decode(reply.data), repeated or again
            if not _is_passing(answer) or self._has_waited(began):
                return answer, repeated
            repeated = True
            await asyncio.sleep(0.25)

    def _has_waited(self, since: float) -> bool:
        least = _ELECTION_SECONDS if self.clustered else 0
        return time.monotonic() - since > max(self._patience, least)

    async def _request(
        self, subject: str, data: bytes, headers: dict[str, str] | None
    ) -> tuple[Msg, bool]:
        loop = asyncio.get_running_loop()
        began, repeated = time.monotonic(), False
        while True:
            if self._nats.is_connected:
                reply = f"{self._answers}.{next(self._ids)}"
                waiting: asyncio.Future[Msg | None] = loop.create_future()
                self._waiting[reply] = waiting
                self._sweep = self._sweep or loop.call_later(_ATTEMPT_SECONDS, self._time_out, ())
                try:
                    await self._nats.publish(subject, data, reply, headers)
                    answer = await waiting
                except nats.errors.MaxPayloadError:
                    raise too_large(data) from None
                finally:
                    del self._waiting[reply]
                if answer and (answer.headers or {}).get("Status") != NO_RESPONDERS:
                    return answer, repeated
                repeated = True
            if self._has_waited(began) or self._nats.is_closed:
                raise self._unreachable()
            await asyncio.sleep(0.1)

    def _time_out(self, overdue: Iterable[str]) -> None:
        """End the attempts that were already waiting at the last look. One timer serves all."""
        for reply in overdue:
            if waiting := self._waiting.get(reply):
                _settle(waiting, None)
        self._sweep = None
        if self._waiting:
            later = asyncio.get_running_loop().call_later
            self._sweep = later(_ATTEMPT_SECONDS, self._time_out, list(self._waiting))

    async def _on_answer(self, answer: Msg) -> None:
        if waiting := self._waiting.get(answer.subject):
            _settle(waiting, answer)

    def _unreachable(self) -> FolkmootError:
        return self._servers.explain(self._last_error)


def too_large(data: bytes) -> FolkmootError:
    return FolkmootError(Code.TOO_LARGE, f"NATS takes no message of {len(data):,} bytes")


def _settle(waiting: "asyncio.Future[Msg | None]", answer: Msg | None) -> None:
    if not waiting.done():
        waiting.set_result(answer)


def _is_passing(answer: Json) -> bool:
    if error := answer.get("error"):
        # A leader that is deposed with a message in hand answers 503, with no code of its own.
        code = error.get("err_code")
        return code in _PASSING or (not code and error.get("code") == 503)
    # A repeat of what the leader had only proposed, and may never have stored.
    return bool(answer.get("duplicate") and not answer.get("seq"))


def checked(answer: Json, what: str) -> Json:
    if error := answer.get("error"):
        raise FolkmootError(
            Code.UNREACHABLE,
            f"NATS refused {what}: {error.get('description')}",
            "See the server's log, and whether its disk is full.",
        )
    return answer
