"""An owner's quotas, as two token buckets. Each is kept as the time at which it is full again."""

from typing import Literal, TypeAlias

from pydantic import BaseModel

Reach: TypeAlias = Literal["all", "reading", "nothing"]
"""What an owner's agents can do on the bus."""
Use: TypeAlias = Literal["stored", "sent", "upkeep"]
"""Upkeep is heartbeats, pulls, acknowledgements and reads."""

BURST_MS = 2000
DAY_MS = 86_400_000
_REST_MS = 1000
"""A hold outlasts its debt, so that the owner comes back with something to spend."""
_OUTAGE_MS = 10_000
"""With more debt than this it leaves the roster too, so that its work goes to others."""


class Usage(BaseModel, frozen=True):
    rate_full_at: int = 0
    storage_full_at: int = 0
    reach: Reach = "all"

    @property
    def over(self) -> Literal["rate", "storage"]:
        """The quota that is the last to be paid off."""
        return "rate" if self._paid_at == self.rate_full_at - BURST_MS else "storage"

    @property
    def free_at(self) -> int:
        return self._paid_at + _REST_MS

    def reach_at(self, now: int) -> Reach:
        if now >= (self._paid_at if self.reach == "all" else self.free_at):
            return "all"
        deep = self.reach == "nothing" or self._paid_at - now > _OUTAGE_MS
        return "nothing" if deep else "reading"

    @property
    def _paid_at(self) -> int:
        return max(self.rate_full_at - BURST_MS, self.storage_full_at - DAY_MS)


class Bucket:
    def __init__(self, each_ms: float, depth_ms: int, full_at: float = 0) -> None:
        self._each_ms = each_ms
        self._depth_ms = depth_ms
        self._full_at = full_at

    @property
    def full_at(self) -> int:
        return int(self._full_at)

    def holds(self, tokens: int, now: int) -> bool:
        return max(self._full_at - now, 0) + tokens * self._each_ms <= self._depth_ms

    def take(self, tokens: int, now: int) -> None:
        """Whether it holds them or not."""
        if self._each_ms:
            self._full_at = max(self._full_at, now) + tokens * self._each_ms
