"""Holding resources, as a flow does it: take a lease, and keep it by keeping a request open.

However a branch ends, its job cancels the requests that it left open. That is the release.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NoReturn

from pydantic import BaseModel, Field

from folkmoot.protocols.fipa import FIPA_REQUEST
from folkmoot.protocols.job import Job
from folkmoot.v1.envelope_pb2 import INFORM, REQUEST
from folkmoot.wire.content import token
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR

LEASE = "folkmoot.lease"
"""It is answered once the lease is granted."""
KEEP = "folkmoot.keep"
"""It is answered only if the lease with this token is lost."""

MOST_RESOURCES = 16
LONGEST_LEASE_MS = 30 * 86_400_000


class Wanted(BaseModel, frozen=True):
    resources: list[Annotated[str, Field(max_length=80)]] = Field(
        min_length=1, max_length=MOST_RESOURCES
    )
    """Each is `veiled`."""
    length: int = Field(gt=0, le=LONGEST_LEASE_MS)
    within: list[int]
    since: int


def veiled(resource: str) -> str:
    """A key may be about a person, and what is shared between tasks cannot be erased with one."""
    pool, _, key = resource.partition("/")
    return f"{pool}/{token(pool, key)[:16]}" if key else pool


@dataclass(frozen=True, slots=True)
class Lease:
    job: Job
    resources: Sequence[str]
    step: str
    attempt: int

    async def take(self, length: int, within: list[int], deadline: int) -> tuple[int, int]:
        """Its fencing token, and when it expires."""
        job, names = self.job, sorted(set(map(veiled, self.resources)))
        since = job.opening.envelope.sent_at
        wanted = Wanted(resources=names, length=length, within=within, since=since)
        needs = {"resources": list(self.resources), "says": f"it needs {self._names}"}
        job.minute({"kind": "hold", "step": self.step, **needs})
        self._request(LEASE, wanted.model_dump())
        if (answer := await job.hear(deadline)) is None:
            job.hang_up(Code.TIMEOUT)
            message = f"{self._names} did not come free in time"
            raise FolkmootError(Code.TIMEOUT, message, "Raise the step's `timeout`.")
        if answer.envelope.performative != INFORM:
            raise answer.error()
        return answer.value["token"], answer.value["until"]

    async def keep(self, token: int, until: int) -> NoReturn:
        """Fail once it is lost. It expires here too, in case the negotiator is down."""
        self._request(KEEP, token)
        if (answer := await self.job.hear(until)) is None:
            self.job.hang_up(Code.EXPIRED)
        if answer is None or (error := answer.error()).code == Code.EXPIRED:
            raise self.expired()
        raise FolkmootError(error.code, f"{self._names}: {error.message}", error.remedy, error.data)

    def expired(self) -> FolkmootError:
        message = f"the lease on {self._names} ran out"
        return FolkmootError(Code.EXPIRED, message, "Raise the step's `lease`.")

    @property
    def _names(self) -> str:
        return ", ".join(self.resources)

    def _request(self, skill: str, value: object) -> None:
        conversation = self.job.begin(FIPA_REQUEST, NEGOTIATOR, skill, self.step, self.attempt)
        self.job.say(conversation, REQUEST, skill, value)
