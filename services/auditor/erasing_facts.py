"""A task's part of memory: the facts that it wrote, and every summary that may retell them."""

from folkmoot.host.member import Member
from folkmoot.protocols.memory import ERASED
from folkmoot.wire import subjects
from folkmoot.wire.envelope import notice
from folkmoot.wire.subjects import FACTS, MEMORY


async def erase_facts(me: Member, task: str) -> None:
    """The service is told first. The task's own records go last, as they name its conversations."""
    bus, own = me.bus, subjects.facts(task, None)
    while records := [(each.position, each.subject) async for each in bus.scan(FACTS, own)]:
        word = me.sign(notice(MEMORY, ERASED, {"task": task}, me.now()))
        await bus.store(subjects.WITHDRAWALS, word.SerializeToString())
        for shelf in {subject.rpartition(".")[2] for _, subject in records}:
            async for summary in bus.scan(FACTS, subjects.summaries(shelf)):
                await bus.shred(FACTS, summary.position)
        for position, _ in records:
            await bus.shred(FACTS, position)
