"""Holds an owner back while it is over its rate or its storage.

The registrar listens in on the subjects of those who have quotas. What an agent tries while it is
held back never leaves its own account, so it is not counted, and the agent just tries again.
"""

import asyncio
import logging
from functools import partial

from folkmoot.bus.access import uses_of
from folkmoot.bus.connection import Subscription
from folkmoot.host.member import Member
from folkmoot.project.registry import Registry
from folkmoot.protocols.quota import BURST_MS, DAY_MS, Bucket, Usage, Use
from folkmoot.protocols.register import Owner, Register
from folkmoot.telemetry import metrics

log = logging.getLogger("folkmoot.registrar")

FREE_UPKEEP = 100
"""Messages a second, for each agent. An idle process sends about two, and a wary pull thirty."""
MESSAGE_BYTES = 16 * 1024
"""A larger one counts as several."""
_UNSAVED_MS = DAY_MS // 100
"""How much of a day's storage a restart may forget."""


class Meter:
    """One owner's, over all of its agents."""

    def __init__(self, owner: Owner) -> None:
        self.quotas, self.saved = owner.quotas, owner.usage
        rate, storage = owner.quotas
        self._rate = Bucket(rate and 1000 / rate, BURST_MS, self.saved.rate_full_at)
        self._storage = Bucket(storage and DAY_MS / storage, DAY_MS, self.saved.storage_full_at)

    def count(self, use: Use, size: int, free: Bucket, now: int) -> bool:
        """True if the owner is now in debt."""
        messages = 1 + size // MESSAGE_BYTES
        payer = free if use == "upkeep" and free.holds(messages, now) else self._rate
        payer.take(messages, now)
        if use == "stored":
            self._storage.take(size, now)
        return not (self._rate.holds(0, now) and self._storage.holds(0, now))

    def news(self, now: int) -> Usage | None:
        """Its usage, if the register should hear of it."""
        spent = {"rate_full_at": self._rate.full_at, "storage_full_at": self._storage.full_at}
        usage, saved = self.saved.model_copy(update=spent), self.saved
        usage = usage.model_copy(update={"reach": usage.reach_at(now)})
        prolonged = usage.reach != "all" and usage.free_at - saved.free_at > BURST_MS
        unsaved = usage.storage_full_at - max(saved.storage_full_at, now) > _UNSAVED_MS
        return usage if usage.reach != saved.reach or prolonged or unsaved else None


class Quotas:
    def __init__(self, listener: Member, registry: Registry) -> None:
        self._listener = listener
        self._registry = registry
        self._meters: dict[str, Meter] = {}
        self._taps: dict[tuple[str, str], list[Subscription]] = {}
        """By owner and agent."""
        self._due = asyncio.Event()

    async def follow(self, register: Register) -> None:
        for name, owner in register.owners.items():
            meter = self._meters.get(name)
            if (meter.quotas if meter else (0, 0)) != owner.quotas:
                self._meters[name] = Meter(owner)
                if owner.usage.reach != "all" or (meter and meter.saved.reach != "all"):
                    _show(name, owner.usage)
        metered = {name for name, meter in self._meters.items() if any(meter.quotas)}
        wanted = {(a.owner, name) for name, a in register.agents.items() if a.owner in metered}
        for gone in self._taps.keys() - wanted:
            for tap in self._taps.pop(gone):
                await tap.unsubscribe()
        for new in wanted - self._taps.keys():
            self._taps[new] = await self._tap(*new)
        self._due.set()

    async def enforce(self) -> None:
        while await self._due.wait():
            self._due.clear()
            now = self._listener.now()
            news = [(name, each, each.news(now)) for name, each in self._meters.items()]
            for name, meter, usage in news:
                if usage:
                    await self._registry.charge(name, meter.quotas, usage)
                    if usage.reach != meter.saved.reach:
                        _tell(name, usage, now)
                    meter.saved = usage

    async def _tap(self, owner: str, agent: str) -> list[Subscription]:
        free, bus = Bucket(1000 / FREE_UPKEEP, BURST_MS), self._listener.bus

        def count(use: Use, size: int) -> None:
            meter = self._meters[owner]
            if meter.count(use, size, free, self._listener.now()) and meter.saved.reach == "all":
                self._due.set()

        return [await bus.weigh(each, partial(count, use)) for each, use in uses_of(agent).items()]


def _tell(owner: str, usage: Usage, now: int) -> None:
    _show(owner, usage)
    if usage.reach == "all":
        log.info("%s is within its quotas again", owner)
    else:
        seconds = (usage.free_at - now) / 1000
        log.warning("%s is over its %s, and is held back for %.0f s", owner, usage.over, seconds)


def _show(owner: str, usage: Usage) -> None:
    for quota in ("rate", "storage"):
        metrics.held_back.set(int(usage.reach != "all" and usage.over == quota), owner, quota)
