"""`deliveries`, `deliveries redrive` and `deliveries discard`."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from folkmoot.bus.connection import Stored
from folkmoot.cli.terminal import compact, moment, say, show
from folkmoot.flow.fields import suggest
from folkmoot.host.outbox import Outbox, Parcel
from folkmoot.project.folder import Project
from folkmoot.sdk.client import operator
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import FAILED, WAITING


@dataclass(frozen=True, slots=True)
class Deliveries:
    """Those that a command has chosen."""

    project: Project
    id: str | None
    destination: str | None
    waiting: bool
    json: bool

    async def show(self) -> None:
        count = 0
        async with operator(self.project) as caller:
            async for _, parcel in self._chosen(Outbox(caller)):
                count += 1
                line = {**_named(parcel), "at": moment(parcel.at), "task": parcel.task}
                more = {"attempts": parcel.attempts, "error": parcel.error or None}
                words = *line.values(), parcel.event["type"], parcel.error
                whole = {**line, **more, "cloudevent": parcel.event}
                show(compact(whole) if self.json else "  ".join(filter(None, words)))
        say(f"{count:,} {self._state}")

    async def redrive(self) -> None:
        async with operator(self.project) as caller:
            outbox = Outbox(caller)
            async for stored, parcel in self._chosen(outbox):
                await outbox.redrive(stored)
                self._tell(parcel, "is on its way again")

    async def discard(self) -> None:
        async with operator(self.project) as caller:
            outbox = Outbox(caller)
            async for stored, parcel in self._chosen(outbox):
                await outbox.remove(stored)
                self._tell(parcel, "is discarded")

    @property
    def _state(self) -> str:
        return WAITING if self.waiting else FAILED

    async def _chosen(self, outbox: Outbox) -> AsyncIterator[tuple[Stored, Parcel]]:
        found = False
        async for each in outbox.parcels(self._state, self.destination, self.id):
            found = True
            yield each
        if found:
            return
        if self.destination and self.destination not in (known := self.project.config.destinations):
            message = f"there is no destination {self.destination!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(self.destination, known))
        if self.id is not None:
            message = f"there is no {self._state} delivery {self.id!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, "`deliveries` lists them.")

    def _tell(self, parcel: Parcel, what: str) -> None:
        named = _named(parcel)
        show(compact(named) if self.json else f"{named['id']} to {parcel.destination} {what}")


def _named(parcel: Parcel) -> dict[str, str]:
    return {"id": parcel.event["id"], "destination": parcel.destination}
