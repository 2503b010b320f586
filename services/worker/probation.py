"""Finds the one input that kills the process, so that it fails and its neighbours do not."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from folkmoot.host.calls import Calls
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.errors import Code, FolkmootError

_SUSPECT_FROM = 3
"""Deliveries."""
_STRIKES = 3
_TRIAL_SECONDS = 2


class Probation:
    """Orders that keep coming back start one at a time, and each start is journaled."""

    def __init__(self) -> None:
        self._alone = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def of(self, calls: Calls) -> AsyncIterator[None]:
        if calls.delivery.count < _SUSPECT_FROM:
            yield
            return
        kinds = [call.kind for call in calls.recorded if call.kind in ("trial", "survived")]
        if kinds[-_STRIKES:] == ["trial"] * _STRIKES:
            raise FolkmootError(
                Code.SKILL_FAILED,
                f"{calls.member.name}'s process died each time that it ran this input",
                "Look in its log for a crash, or for a lack of memory.",
            )

        async def watch() -> None:
            await asyncio.sleep(_TRIAL_SECONDS)
            await calls.record(Call(kind="survived", occurrence=len(kinds)), None)

        await self._alone.acquire()
        watching = asyncio.create_task(watch())
        watching.add_done_callback(lambda _: self._alone.release())
        try:
            await calls.record(Call(kind="trial", occurrence=len(kinds)), None)
            yield
        finally:
            watching.cancel()
