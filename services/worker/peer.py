"""A server that does an agent's work. It is reached only at the address in the configuration."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2

from folkmoot.host.calls import Calls
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.errors import Code, FolkmootError

T = TypeVar("T")

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_PAUSES = (0.1, 0.4, 1.5, 3, 5)
_LONGEST_PAUSE = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Later(Exception):
    """A request failed in a way that may pass, and it is safe to make again."""

    def __init__(self, why: str, retry_after: str = "") -> None:
        super().__init__(why)
        date = parsedate_tz(retry_after)
        is_seconds = re.fullmatch(r"[0-9]{1,9}", retry_after)
        self.seconds = int(retry_after) if is_seconds else mktime_tz(date) - time() if date else 0


class Peer:
    def __init__(self, url: str, secret: str, max_bytes: int) -> None:
        self.url = url
        self._secret = secret
        self._max_bytes = max_bytes
        login = {"Authorization": f"Bearer {secret}"} if secret else {}
        self.http = httpx2.AsyncClient(
            headers={"Accept": "application/json", "Accept-Encoding": "identity", **login},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            follow_redirects=False,
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=urlsplit(url).hostname not in _LOOPBACK,
            event_hooks={"response": [self._screen]},
        )

    async def insist(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make a request until it does not raise `Later`, six times at most."""
        pauses = iter(_PAUSES)
        while True:
            try:
                return await request()
            except Later as later:
                if (pause := next(pauses, None)) is None or later.seconds > _LONGEST_PAUSE:
                    remedy = "Check that it is running, and that the agent has its URL."
                    raise self.fault(Code.UNREACHABLE, str(later), remedy) from None
                log.warning("%s %s, and will be asked again", self.url, self.redact(str(later)))
                await asyncio.sleep(max(pause, later.seconds))

    def fault(self, code: str, what: str, remedy: str = "") -> FolkmootError:
        return FolkmootError(code, f"{self.url} {self.redact(what)[:1000]}", remedy)

    def redact(self, text: str) -> str:
        """Some servers quote the token that they refuse."""
        return text.replace(self._secret, "***") if self._secret else text

    async def _screen(self, response: httpx2.Response) -> None:
        if 300 <= response.status_code < 400:
            what = f"answered HTTP {response.status_code}, and redirects are not followed"
            raise self.fault(Code.SKILL_FAILED, what, "Give the agent the final URL.")
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            raise self.fault(Code.INVALID_OUTPUT, "compressed its answer, though asked not to")
        what = f"answered with more than {self._max_bytes:,} bytes"
        excess = self.fault(Code.TOO_LARGE, what, "Store it elsewhere, and pass a reference.")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, self._max_bytes, excess)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, left: int, excess: Exception) -> None:
        self._stream, self._left, self._excess = stream, left, excess

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._left -= len(chunk)
            if self._left < 0:
                raise self._excess
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def work_key(calls: Calls, input: Json) -> str:
    """Names one step of one task. It is the same after a crash, and in each of the step's tries."""
    order = calls.order.envelope
    place = order.trace_id.hex(), order.task, order.step
    return token(calls.member.name, order.skill, *place, encode(input).decode())


def unreached(error: BaseException) -> Later:
    return Later(f"could not be reached ({str(error) or type(error).__name__})")
