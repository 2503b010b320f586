"""Asking the auditor for a signed manifest, so that its key need never leave its machine."""

import asyncio
import contextlib
import os

from nats.aio.msg import Msg

from folkmoot.audit.bundle import manifest_from_json
from folkmoot.audit.history import Fault
from folkmoot.audit.manifest import Manifest
from folkmoot.bus.connection import Bus
from folkmoot.wire import subjects
from folkmoot.wire.content import decode
from folkmoot.wire.errors import Code, FolkmootError

_TRIES = 5
_TRY_SECONDS = 3.0


async def ask_for_manifest(bus: Bus, task: str) -> Manifest:
    """It is not believed here: the bundle that is made of it is verified."""
    request = os.urandom(16).hex()
    answer: asyncio.Future[Manifest] = asyncio.get_running_loop().create_future()

    async def hear(delivered: Msg) -> None:
        with contextlib.suppress(Fault, FolkmootError, asyncio.InvalidStateError):
            answer.set_result(manifest_from_json(decode(delivered.data)))

    subscription = await bus.subscribe(subjects.manifest(request), hear)
    try:
        for _ in range(_TRIES):
            await bus.publish(subjects.manifest_wanted(request), task.encode())
            if (await asyncio.wait([answer], timeout=_TRY_SECONDS))[0]:
                return answer.result()
    finally:
        await subscription.unsubscribe()
    raise FolkmootError(Code.UNREACHABLE, "the auditor does not answer")
