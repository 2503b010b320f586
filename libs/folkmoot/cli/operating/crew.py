"""The processes of a running stack, and how some give way to others."""

import asyncio
import signal
from collections.abc import Callable, Sequence

from folkmoot.cli.operating.serve import REPLACED
from folkmoot.cli.operating.supervisor import Child
from folkmoot.cli.terminal import say
from folkmoot.wire.errors import Code, FolkmootError

_PROGRESS_SECONDS = 15
_LEAVING_SECONDS = 2
"""How long to wait for a replaced process to go. One that is still busy takes no new work."""


class Crew:
    """Processes come in named groups, and a group changes as one."""

    def __init__(self, tasks: asyncio.TaskGroup, changed: Callable[[], None]) -> None:
        self.everyone: list[Child] = []
        """With those that are still starting, or still stopping."""
        self.groups: dict[str, list[Child]] = {}
        self._tasks = tasks
        self._changed = changed

    async def start(self, **groups: list[Child]) -> None:
        self.groups.update(groups)
        await self._launch([child for group in groups.values() for child in group], None)

    async def change(
        self, group: str, wanted: list[Child], *, overlap: bool, patience: float | None = None
    ) -> None:
        """Replace those whose basis has changed. With `overlap` the old stop only once the new
        are ready. If one cannot start, within `patience` seconds, none of the new is kept."""
        old, kept, new = list(self.groups[group]), [], []
        for child in wanted:
            if twin := next(
                (c for c in old if (c.name, c.basis) == (child.name, child.basis)), None
            ):
                twin.command = child.command
                old.remove(twin)
                kept.append(twin)
            else:
                new.append(child)
        if not overlap:
            await asyncio.gather(*map(self._stop, old))
            self.groups[group], old = kept, []
        try:
            await self._launch(new, patience)
        except FolkmootError:
            await self._retire(new)
            raise
        self.groups[group] = [*kept, *new]
        await self._retire(old)

    async def _launch(self, children: Sequence[Child], patience: float | None) -> None:
        self.everyone += children
        for child in children:
            child.start(self._tasks, self._changed)
        waits = {asyncio.ensure_future(child.started()): child.name for child in children}
        try:
            async with asyncio.timeout(patience):
                while waits:
                    done, _ = await asyncio.wait(
                        waits, timeout=_PROGRESS_SECONDS, return_when=asyncio.FIRST_COMPLETED
                    )
                    if not done:
                        say(f"waiting for {', '.join(dict.fromkeys(waits.values()))}")
                    for each in done:
                        each.result()
                        del waits[each]
        except TimeoutError:
            message = f"{next(iter(waits.values()))} was not ready in {patience} seconds"
            raise FolkmootError(Code.BAD_CONFIG, message, "See `folkmoot logs`.") from None
        finally:
            for each in waits:
                each.cancel()
            await asyncio.gather(*waits, return_exceptions=True)

    async def _retire(self, children: Sequence[Child]) -> None:
        if leaving := [self._tasks.create_task(self._stop(c, REPLACED)) for c in children]:
            await asyncio.wait(leaving, timeout=_LEAVING_SECONDS)
            self._changed()

    async def _stop(self, child: Child, number: signal.Signals = signal.SIGTERM) -> None:
        await child.stop(number)
        self.everyone.remove(child)
        self._changed()
