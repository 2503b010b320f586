"""What becomes of a delivery whose handling raised: it is never dropped, and holds up no other."""

import contextlib
import logging
import traceback
from pathlib import Path

from folkmoot.bus.pull import Delivery
from folkmoot.host.member import Member
from folkmoot.telemetry import metrics
from folkmoot.wire import subjects
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.refusal import PARKED, refusal_notice

log = logging.getLogger(__name__)

_TRIES = 3
_RETRY_SECONDS, _PARKED_SECONDS = 5.0, 30.0


class Parking:
    """A parked delivery stays unacknowledged, so it goes through once its cause is mended."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._reported: set[tuple[str, int]] = set()

    async def put_back(self, delivery: Delivery, error: Exception) -> None:
        metrics.faults.add()
        subject, position = place = delivery.stored.subject, delivery.stored.position
        outage = isinstance(error, FolkmootError) and error.code == Code.UNREACHABLE
        if outage or delivery.count < _TRIES:
            log.error("delivery %d will be tried again", position, exc_info=error)
            return await delivery.put_back(_RETRY_SECONDS)
        if place not in self._reported:
            log.error("delivery %d on %s is parked", position, subject, exc_info=error)
            with contextlib.suppress(FolkmootError):  # Then at its next try.
                await self._report(subject, position, error)
                self._reported.add(place)
        return await delivery.put_back(_PARKED_SECONDS)

    async def _report(self, subject: str, position: int, error: Exception) -> None:
        member = self._member
        in_inbox = subject.startswith(subjects.message(member.name, ""))
        what = "it" if in_inbox else f"item {position} on {subject}"
        parked = FolkmootError(PARKED, f"{member.name} fails on {what}: {_reason(error)}")
        notice = refusal_notice(position if in_inbox else None, parked, member.now())
        await member.send(member.sign(notice))


def _reason(error: Exception) -> str:
    """A stray exception's words may quote a task's content, so they stay in the log."""
    if isinstance(error, FolkmootError):
        return error.message
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}; see its log"
