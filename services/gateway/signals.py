"""Where waiting tasks and the events that wake them meet.

Each side stores itself and then looks for the other, so whichever comes second finds the first.
An answer is signed with no dice and no clock: two replicas that both give it give the same bytes.
"""

import contextlib
import hmac
from collections.abc import Mapping
from dataclasses import replace

from folkmoot.bus.connection import LostSwap
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import ERROR, Conversation
from folkmoot.protocols.signals import signal_key
from folkmoot.v1.envelope_pb2 import INFORM, REFUSE, Envelope, Performative, Signed
from folkmoot.v1.events_pb2 import Signal
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, decode, pack, token
from folkmoot.wire.envelope import CALLER, UNTRUSTED, VERSION, Message, error_as_json
from folkmoot.wire.errors import FolkmootError


def signal_of(type: str, key: Json, value: Json, labels: Mapping[str, str], at: int) -> Signal:
    pack(_answer(value, 2**62, "x" * 64))  # Raises if it could not be passed on.
    key = signal_key(type, key)
    return Signal(version=VERSION, key=key, value=pack(value), labels=labels, at=at)


class Signals:
    def __init__(self, member: Member) -> None:
        self._member = member
        self._bus = member.bus

    async def give(self, signal: Signal, cause: str) -> None:
        """One cause gives one signal, however often it is told."""
        await self._store_once(subjects.signal(signal.key, cause), signal.SerializeToString())
        async for stored in self._bus.scan(subjects.SIGNALS, subjects.wait(signal.key, "*")):
            await self._try(await self._member.message(parse(Signed, stored.data)))

    async def wake(self, request: Message) -> None:
        said, envelope = request.value, request.envelope
        labels = {**envelope.labels, CALLER: envelope.sender}
        signal = signal_of(said["event"], said["key"], said["value"], labels, envelope.sent_at)
        await self.give(signal, request.id[:16].hex())
        await self._reply(request, INFORM, None)

    async def wait(self, question: Message) -> None:
        subject = subjects.wait(_key(question), _name(question.envelope))
        await self._store_once(subject, question.signed.SerializeToString())
        await self._try(question)

    async def forget(self, said: Envelope, key: str = "*") -> None:
        """The wait that this conversation began, if it still stands."""
        async for stored in self._bus.scan(subjects.SIGNALS, subjects.wait(key, _name(said))):
            await self._bus.shred(subjects.SIGNALS, stored.position)

    async def refuse(self, request: Message, error: FolkmootError) -> None:
        await self._reply(request, REFUSE, error_as_json(error))

    async def _try(self, question: Message) -> None:
        asked, key = question.value, _key(question)
        signals = self._bus.scan(subjects.SIGNALS, subjects.signal(key, "*"), asked["after"])
        async for stored in signals:
            if (signal := parse(Signal, stored.data)).at >= asked["since"]:
                answer = _answer(decode(signal.value), stored.position, signal.labels[CALLER])
                await self._reply(question, INFORM, answer, signal)
                return await self.forget(question.envelope, key)
        return None

    async def _reply(
        self, to: Message, performative: Performative, value: Json, signal: Signal | None = None
    ) -> None:
        asked, conversation = to.envelope, Conversation.opened_by(to.envelope)
        conversation.hear(asked)
        envelope = conversation.say(performative)
        envelope.MergeFrom(
            Envelope(
                task=asked.task,
                ontology=f"{asked.skill}.output" if performative == INFORM else ERROR,
                causes=[to.id],
                trace_id=asked.trace_id,
                sent_at=max(asked.sent_at, signal.at if signal else 0),
                labels=asked.labels,
            )
        )
        if signal and UNTRUSTED in signal.labels:
            envelope.labels[UNTRUSTED] = "true"
        # The question's salt is erased with it, and then nobody can derive this one again.
        salt = hmac.digest(bytes(self._member.signer.key), to.signed.salt + to.id, "sha256")
        signer = replace(self._member.signer, entropy=lambda length: salt[:length])
        await self._member.send(signer.sign(envelope, pack(value)))

    async def _store_once(self, subject: str, data: bytes) -> None:
        with contextlib.suppress(LostSwap):
            await self._bus.store(subject, data, after=0)


def _answer(value: Json, position: int, caller: str) -> Json:
    return {"value": value, "position": position, "caller": caller}


def _key(question: Message) -> str:
    return signal_key(question.value["event"], question.value["key"])


def _name(envelope: Envelope) -> str:
    return token(envelope.sender, envelope.conversation)
