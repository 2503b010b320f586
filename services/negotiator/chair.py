"""The negotiator's Host. Each decision is a job, and all leases share one book."""

from collections.abc import Collection

from folkmoot.host.loop import Host
from folkmoot.host.member import Member
from folkmoot.host.volumes import Volumes
from folkmoot.protocols.decisions import decision_machine
from folkmoot.protocols.hold import KEEP, LEASE
from folkmoot.protocols.leases import Book
from folkmoot.protocols.machine import Facts, Machine
from folkmoot.v1.envelope_pb2 import CANCEL, REQUEST
from folkmoot.wire.envelope import Message

_BOOK = "leases"


class Chair(Host):
    def __init__(self, member: Member, facts: Facts, coordinators: Collection[str]) -> None:
        super().__init__(member, _machine, facts)
        self._coordinators = coordinators
        self._book = Volumes(member, self._journals, _BOOK)

    async def _journal_for(self, message: Message, position: int) -> str:
        """Only flows take leases. To anyone else that is an unknown decision, and is refused."""
        said = message.envelope
        of_a_lease = said.skill in (LEASE, KEEP) and said.performative in (REQUEST, CANCEL)
        if of_a_lease and said.sender in self._coordinators and not said.reply:
            return await self._book.key_for(message, position)
        return await super()._journal_for(message, position)


def _machine(agent: str, key: str) -> Machine:
    return Book(agent, key) if key.startswith(_BOOK) else decision_machine(agent, key)
