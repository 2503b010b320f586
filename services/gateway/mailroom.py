"""The messages that coordinators send the gateway: endings, waits for events, and wakings."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import BaseModel, Field, ValidationError

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.flow.config import Config
from folkmoot.host.member import Member
from folkmoot.host.parking import Parking
from folkmoot.protocols.signals import AWAIT, WAKE
from folkmoot.telemetry import metrics
from folkmoot.v1.envelope_pb2 import CANCEL, QUERY_REF, REQUEST
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import refusal_notice

from .endings import note_ending
from .inbox import guarded
from .signals import Signals

log = logging.getLogger(__name__)

_IN_FLIGHT = 64


class _Keyed(BaseModel, strict=True):
    event: str
    key: str | int


class _Wait(_Keyed):
    after: int = Field(ge=0, lt=NEVER)
    since: int


class _Wake(_Keyed):
    value: Json


class Mailroom:
    def __init__(self, member: Member, config: Config) -> None:
        self._member = member
        self._signals = Signals(member)
        teams = (name for name, agent in config.agents.items() if agent.coordinator)
        self._coordinators = {subjects.COORDINATOR, *teams}

    async def run(self) -> None:
        inbox = Inbox(self._member.bus, subjects.MESSAGES, _IN_FLIGHT)
        await inbox.serve(partial(guarded, Parking(self._member), self._take))

    async def _take(self, delivery: Delivery) -> None:
        member, position = self._member, delivery.stored.position
        try:
            await self._hear(await member.delivered(delivery.stored))
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            metrics.refusals.add(error.code)
            log.warning("refused message %d (%s): %s", position, error.code, error.message)
            await member.send(member.sign(refusal_notice(position, error, member.now())))

    async def _hear(self, message: Message) -> None:
        envelope = message.envelope
        if envelope.recipient != self._member.name:
            raise FolkmootError(Code.MISADDRESSED, f"it was signed for {envelope.recipient[:64]!r}")
        if envelope.sender not in self._coordinators:
            raise FolkmootError(Code.FORBIDDEN, "only coordinators speak to the gateway")
        move = envelope.skill, envelope.performative
        if envelope.reply:
            await note_ending(self._member.bus, message)
        elif move == (AWAIT, CANCEL):
            await self._signals.forget(envelope)
        elif move == (AWAIT, QUERY_REF):
            await self._serve(message, _Wait, self._signals.wait)
        elif move == (WAKE, REQUEST):
            await self._serve(message, _Wake, self._signals.wake)

    async def _serve(
        self, request: Message, shape: type[BaseModel], serve: Callable[[Message], Awaitable[None]]
    ) -> None:
        try:
            shape.model_validate(request.value)
            await serve(request)
        except ValidationError:
            unread = FolkmootError(Code.INVALID_INPUT, f"it is no {request.envelope.skill}")
            await self._signals.refuse(request, unread)
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            await self._signals.refuse(request, error)
