"""What follows a rotation or a revocation, so that neither loses a task."""

import asyncio
import contextlib
import logging
from functools import partial

from folkmoot.bus.pull import Delivery, Inbox
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.project.registry import Registry
from folkmoot.protocols.conversation import CONTROL, REVOKED, control
from folkmoot.protocols.register import Key, Register
from folkmoot.v1.envelope_pb2 import CANCEL, NOT_UNDERSTOOD, REJECT_PROPOSAL, Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import pack
from folkmoot.wire.envelope import Draft
from folkmoot.wire.errors import FolkmootError

log = logging.getLogger("folkmoot.registrar")

_MOURNING_MS = 86_400_000
"""How long a revoked agent's inbox is answered. Work for it stops with the next roster."""


class Aftermath:
    def __init__(self, member: Member, registry: Registry) -> None:
        self._member = member
        self._registry = registry
        self._marks: dict[str, int] = {}
        """For each retiring key: the last message that may have been answered under it."""
        self._answering: dict[str, asyncio.Task[None]] = {}

    async def follow(self, register: Register, tasks: asyncio.TaskGroup) -> None:
        self._answer_for_the_revoked(register, tasks)
        for name, agent in register.agents.items():
            for key in agent.keys.values():
                await self._retire_if_due(name, key)

    async def _retire_if_due(self, agent: str, key: Key) -> None:
        """An answer that was journaled under the old key may still have to be sent, for as long as
        the message that led to it is unacknowledged."""
        if not key.retirement or self._member.now() < key.retires_at:
            return
        inbox = await self._member.bus.manage(f"CONSUMER.INFO.{subjects.MESSAGES}.{agent}")
        mark = self._marks.setdefault(key.certificate, inbox["delivered"]["stream_seq"])
        if inbox["num_ack_pending"] and inbox["ack_floor"]["stream_seq"] < mark:
            return
        await self._registry.withdraw(parse(Signed, bytes.fromhex(key.retirement)), by_issuer=False)
        del self._marks[key.certificate]
        log.info("%s's key %s has retired", agent, key.certificate)

    def _answer_for_the_revoked(self, register: Register, tasks: asyncio.TaskGroup) -> None:
        since = self._member.now() - _MOURNING_MS
        revoked = {
            n for n, each in register.agents.items() if not each.keys and each.changed > since
        }
        for name in self._answering.keys() - revoked:
            self._answering.pop(name).cancel()
        for name in revoked - self._answering.keys():
            inbox = Inbox(self._member.bus, subjects.MESSAGES, 16, name)
            self._answering[name] = tasks.create_task(inbox.serve(partial(self._tell, name)))

    async def _tell(self, agent: str, delivery: Delivery) -> None:
        """Tell whoever waits for the agent, in our own name, that no answer will come."""
        member = self._member
        with contextlib.suppress(FolkmootError):
            message = await member.message(parse(Signed, delivery.stored.data))
            if (asked := message.envelope).recipient == agent and _awaits_an_answer(asked):
                word = control(REVOKED, asked.sender, asked.conversation.partition(".")[0])
                word.MergeFrom(
                    Envelope(
                        task=asked.task,
                        causes=[message.id],
                        trace_id=asked.trace_id,
                        sent_at=member.now(),
                    )
                )
                await member.send(member.sign(Draft(word, pack(agent))))
        await delivery.ack()


def _awaits_an_answer(said: Envelope) -> bool:
    """A caller's own wait is bounded by its deadline."""
    closing = said.performative in (CANCEL, NOT_UNDERSTOOD, REJECT_PROPOSAL)
    return not (
        closing or said.reply or said.protocol == CONTROL or said.sender in subjects.CALLERS
    )
