"""A journal that never ends, kept in short volumes, so that a restart reads only the last two.

A full volume is closed, and the next opens with what its Machine carries forward. Any replica may
do either, by the usual compare-and-swap.
"""

import asyncio
from dataclasses import dataclass

from folkmoot.host.journal import Journal, Journals
from folkmoot.host.member import Member
from folkmoot.protocols.machine import Returned
from folkmoot.protocols.volume import CLOSE, OPEN
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message

PAGES = 128

_NO_TASK = "\t"
"""No task can have this id, so what is carried forward is in no task's record."""
_REMEMBERED = 4


@dataclass(frozen=True, slots=True)
class _Closed:
    messages: frozenset[bytes]
    reach: int
    """No message in the volumes before it has a later position."""


class Volumes:
    def __init__(self, member: Member, journals: Journals, name: str) -> None:
        self._member = member
        self._journals = journals
        self._name = name
        self._number = -1
        self._closed: dict[int, _Closed] = {}
        self._lock = asyncio.Lock()

    async def key_for(self, message: Message, position: int) -> str:
        """The volume that has taken a message already, or else the open one."""
        async with self._lock:
            await self._turn_to_the_open_one()
            for number in reversed(range(self._number)):
                closed = await self._closed_volume(number)
                if message.id in closed.messages:
                    return self._key(number)
                if position > closed.reach:
                    break
            return self._key(self._number)

    async def _turn_to_the_open_one(self) -> None:
        if self._number < 0:
            await self._open(0, {}, reach=0)
        while True:
            with self._journals.open(self._key(self._number)) as volume:
                if not volume.pages:
                    await volume.refresh()
                if len(volume.pages) < PAGES and not volume.ended.is_set():
                    return
                await _enter(volume, CLOSE, None, 0)
                self._remember(self._number, volume)
                reach = max(page.entry.position for page in volume.pages if not page.entry.alarm)
                await self._open(self._number + 1, await volume.outcomes(), reach)

    async def _open(self, number: int, carried: Json, reach: int) -> None:
        """Open a volume, unless another replica has, and go on to the last that there is."""
        if not await self._exists(number):
            with self._journals.open(self._key(number)) as volume:
                await _enter(volume, OPEN, carried, reach)
        stride = 1
        while stride:
            found = await self._exists(number + stride)
            number, stride = (number + stride, stride * 2) if found else (number, stride // 2)
        self._number = number
        with self._journals.open(self._key(number)) as volume:
            await volume.remind()  # The timers of the volume before have nothing left to wake.

    async def _exists(self, number: int) -> bool:
        me = self._member
        subject = subjects.journal(me.name, self._key(number))
        return await me.bus.last(subjects.journal_stream(me.name), subject) is not None

    async def _closed_volume(self, number: int) -> _Closed:
        if number not in self._closed:
            with self._journals.open(self._key(number)) as volume:
                await volume.refresh()
                self._remember(number, volume)
        return self._closed[number]

    def _remember(self, number: int, volume: Journal) -> None:
        if len(self._closed) >= _REMEMBERED:
            del self._closed[min(self._closed)]
        messages = frozenset(page.entry.message for page in volume.pages)
        self._closed[number] = _Closed(messages, volume.pages[0].entry.position)

    def _key(self, number: int) -> str:
        return f"{self._name}-{number}"


async def _enter(volume: Journal, kind: str, value: Json, position: int) -> None:
    await volume.commit(Returned(Call(kind=kind), value), position, lambda *_: None, _NO_TASK)
