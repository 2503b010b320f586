"""All that the watch needs to resume, saved as one message by compare-and-swap.

Alerts are saved before they are sent, as a Host journals its outputs. So after a crash an alert is
either in here, and sent if it had not been, or was never raised, and is found again.
"""

import logging
import zlib
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from folkmoot.bus.access import MAX_PAYLOAD
from folkmoot.bus.connection import Bus, LostSwap
from folkmoot.monitoring import Detector, Finding
from folkmoot.monitoring.panel import Panel
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.errors import Code, FolkmootError

from .cases import Case

log = logging.getLogger("folkmoot.monitor")

MOST_BYTES = MAX_PAYLOAD // 2
"""Of all detectors' memories together, as JSON."""


class Saved(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    version: Literal[1] = 1
    position: int
    """It covers the message stream up to here."""
    at: int = 0
    credited_to: int = 0
    held: list[tuple[int, int]] = []
    """The position and time of each message of work that is under way. No content is saved."""
    detectors: dict[str, str] = {}
    """Each one's JSON, under a digest of its name, its class and its settings."""
    cases: list[Case] = []
    unsent: list[bytes] = []


class Memory:
    def __init__(
        self, bus: Bus, detectors: Mapping[str, Detector], settings: Mapping[str, Json]
    ) -> None:
        self._bus = bus
        self._last = 0
        self._keys = {
            name: token(name, type(each).__qualname__, encode(settings.get(name, True)).decode())
            for name, each in detectors.items()
        }

    async def load(self) -> Saved | None:
        if (stored := await self._bus.last(subjects.WATCH, subjects.WATCH_SUBJECT)) is None:
            return None
        self._last = stored.position
        try:
            return Saved.model_validate_json(zlib.decompress(stored.data))
        except (zlib.error, ValidationError):
            what = f"the stream {subjects.WATCH} holds nothing that this release can read"
            remedy = "Upgrade Folkmoot, or purge the stream, which lifts every quarantine."
            raise FolkmootError(Code.MALFORMED, what, remedy) from None

    async def save(self, saved: Saved) -> None:
        data = zlib.compress(saved.model_dump_json().encode(), 1)
        try:
            self._last = await self._bus.store(subjects.WATCH_SUBJECT, data, after=self._last)
        except LostSwap:
            what = "another monitor has saved its state since this one did"
            raise FolkmootError(Code.CONFLICT, what, "Run one monitor only.") from None

    def recall(self, name: str, fresh: Detector, saved: Saved) -> Detector:
        """A detector whose settings or shape have changed starts afresh."""
        try:
            memory = saved.detectors.get(self._keys[name])
            return fresh if memory is None else fresh.model_validate_json(memory)
        except ValidationError:
            log.warning("the detector %s cannot read what it saved, and starts afresh", name)
            return fresh

    def of(self, panel: Panel) -> tuple[dict[str, str], list[Finding]]:
        """What the detectors remember, and the faults of those whose memory cannot be saved."""
        memories, faults, room = {}, [], MOST_BYTES
        for name, detector in panel.detectors.items():
            try:
                memory = detector.model_dump_json(exclude_defaults=True)
                if len(memory) > room:
                    raise MemoryError
                memories[self._keys[name]], room = memory, room - len(memory)
            except Exception as error:
                faults.append(panel.fault(name, error))
        return memories, faults
