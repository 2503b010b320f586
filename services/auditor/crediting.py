"""Turns feedback into credit, from the answers in the archive."""

import logging

from folkmoot.audit.marking import credit_for
from folkmoot.bus.connection import Stored
from folkmoot.bus.pull import follow
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MESSAGES

from .burial import Burial
from .scribe import Scribe

log = logging.getLogger("folkmoot.auditor")

CREDITED = "credit"


async def give_credit(member: Member, scribe: Scribe) -> None:
    """A crash may have one sent twice, which the monitor knows by the feedback's position."""
    after = await scribe.cursor(CREDITED)
    async for batch in follow(member.bus, MESSAGES, after, subject=subjects.feedback(None)):
        await Burial(member, scribe).archived(MESSAGES, batch[-1].position)
        for stored in batch:
            try:
                await _credit(member, scribe, stored)
            except FolkmootError as error:
                if error.code == Code.UNREACHABLE:
                    raise
                log.warning("the feedback at %d credits nobody: %s", stored.position, error)
        await scribe.advance(CREDITED, batch[-1].position)


async def _credit(member: Member, scribe: Scribe, feedback: Stored) -> None:
    task = parse(Envelope, parse(Signed, feedback.data).body).task
    leaves = await scribe.do(scribe.archive.messages, task, feedback.position)
    if not (leaves and leaves[-1].position == feedback.position and leaves[-1].signed.content):
        return  # It did not verify, or has been erased.
    messages = [await member.message(leaf.signed) for leaf in leaves if leaf.signed.content]
    if credit := credit_for(messages, feedback.position):
        await member.send(member.sign(credit.draft(messages[-1], member.now())))
