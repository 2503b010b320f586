"""What skills say of their progress. It is signed, and never stored."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from nats.aio.msg import Msg

from folkmoot.host.member import Member
from folkmoot.host.task import Progress
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.errors import FolkmootError


@contextlib.asynccontextmanager
async def hearing_progress(
    member: Member, task: str, hear: Callable[[Progress], object]
) -> AsyncIterator[None]:
    """While the block runs, pass on what the task's skills say of their progress."""
    said: asyncio.Queue[bytes] = asyncio.Queue()

    async def take(delivered: Msg) -> None:
        said.put_nowait(delivered.data)

    async def pass_on() -> None:
        while True:
            data = await said.get()
            with contextlib.suppress(FolkmootError):
                message = await member.message(parse(Signed, data))
                if message.envelope.task == task:
                    hear(Progress(message.envelope.sender, message.envelope.step, message.value))
            said.task_done()

    subject = subjects.progress("*", task)
    subscription = await member.bus.subscribe(subject, take)
    passing = asyncio.create_task(pass_on())
    try:
        yield
        drained = asyncio.create_task(said.join())
        await asyncio.wait([passing, drained], return_when=asyncio.FIRST_COMPLETED)
        drained.cancel()
        if passing.done():
            passing.result()
    finally:
        passing.cancel()
        await subscription.unsubscribe()
