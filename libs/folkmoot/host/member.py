"""One identity on the bus: it signs what it sends, and verifies what it reads."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from folkmoot.bus.connection import Bus, Stored
from folkmoot.identity.signing import Signer
from folkmoot.identity.trust import Identity, Trust, UnknownCertificate, parse
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys, login_file
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire import subjects
from folkmoot.wire.content import digest
from folkmoot.wire.envelope import Draft, Message
from folkmoot.wire.errors import Code, FolkmootError

T = TypeVar("T")

_FRESH_SECONDS = 1.0
"""How long it is taken on trust that a key has not been revoked."""


def now() -> int:
    """Milliseconds since 1970."""
    return time.time_ns() // 1_000_000


@dataclass(frozen=True, slots=True)
class Pace:
    """The clock, and the pauses that trade delay for less work."""

    now: Callable[[], int] = now
    timeout: Callable[[float | None], contextlib.AbstractAsyncContextManager[asyncio.Timeout]] = (
        asyncio.timeout
    )
    """For a deadline that is set by `now`."""
    linger_seconds: float = 1.0
    """Most jobs end this soon. Until then the unacknowledged delivery stands in for a timer."""
    batch_seconds: float = 0.2
    """How long spans are gathered."""
    roster_seconds: float = 0.2
    """How long changes to the roster are gathered."""
    drain_seconds: float = 10.0
    """How long a process that is asked to stop lets running skills finish."""


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    bus: Bus
    signer: Signer
    trust: Trust
    pace: Pace = field(default_factory=Pace)
    _looked_at: dict[bytes, float] = field(default_factory=dict)

    def now(self) -> int:
        return self.pace.now()

    def sign(self, draft: Draft) -> Signed:
        return self.signer.sign(draft.envelope, draft.content)

    async def sign_drawn_up(self) -> None:
        """Sign what the signer has drawn up, with what other tasks add in this turn of the loop."""
        await asyncio.sleep(0)
        self.signer.sign_drawn_up()

    async def send(self, signed: Signed) -> None:
        """Store a message for its recipient. Sending it again is harmless."""
        subject = subjects.message(Envelope.FromString(signed.body).recipient, self.name)
        # Nobody can guess this, so nobody can suppress a message by using its id first. One that is
        # signed alone has a signature of its own, and one that shares it has a random salt.
        unique = digest(signed.signature, signed.salt)[:16].hex()
        await self.bus.store(subject, signed.SerializeToString(), unique=unique)

    async def message(self, signed: Signed) -> Message:
        return await self._verified(self.trust.message, signed)

    async def delivered(self, stored: Stored) -> Message:
        """A message from the stream, if its sender's key was in force at that position."""
        message = await self.message(parse(Signed, stored.data))
        sender, carrier = message.envelope.sender, subjects.carrier(stored.subject)
        if sender in subjects.PLATFORM:
            return message
        # Revoking cuts an agent's own login, so it must not be heard through another's.
        if carrier != sender and carrier not in subjects.PLATFORM:
            raise FolkmootError(Code.FORGED, f"{carrier} carried a message of {sender}'s")
        identity = self.trust.identity(message.envelope)
        await self._look_for_revocations(identity)
        if (since := self.trust.revoked_from(identity)) <= stored.position:
            raise FolkmootError(Code.REVOKED, f"{sender}'s key was revoked from position {since}")
        return message

    async def _look_for_revocations(self, identity: Identity) -> None:
        for key in identity.lineage[2:]:
            if (began := time.monotonic()) - self._looked_at.get(key, -math.inf) > _FRESH_SECONDS:
                if found := await self.bus.peek(subjects.MESSAGES, subjects.revocation(key.hex())):
                    self.trust.revoke(parse(Signed, found.data), found.position)
                self._looked_at[key] = began

    async def entry(self, signed: Signed) -> Entry:
        return await self._verified(self.trust.entry, signed)

    async def _verified(self, verify: Callable[[Signed], T], signed: Signed) -> T:
        """Certificates are fetched when first met, so a new agent needs nobody to restart."""
        try:
            return verify(signed)
        except UnknownCertificate as unknown:
            id = unknown.certificate[:32].hex() or "none"
            chain = await self.bus.peek(subjects.MESSAGES, subjects.certificate(id))
            # A replica that lags must not make a forgery of a fresh certificate.
            chain = chain or await self.bus.last(subjects.ROSTER, subjects.certificate_copy(id))
            if chain is None:
                raise
        self.trust.admit(parse(Chain, chain.data))
        return verify(signed)


@contextlib.asynccontextmanager
async def join(
    project: Project, name: str, *, patience: float = math.inf, wait: float = 0
) -> AsyncIterator[Member]:
    keys = load_keys(project, name)
    login = str(login_file(project, name))
    async with Bus.open(project.nats, name, login, patience=patience, wait=wait) as bus:
        yield Member(name, bus, keys.signer, Trust(keys.root))
