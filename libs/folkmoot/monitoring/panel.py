"""A project's detectors, run together. One that raises harms none of the others."""

import logging
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from folkmoot.monitoring.detector import HOOKS, Detector, Finding, Findings
from folkmoot.monitoring.observations import Observation
from folkmoot.wire.subjects import MONITOR

log = logging.getLogger("folkmoot.monitor")

BROKEN = "broken_detector"
"""The kind of finding that tells of a detector's own fault."""


class Panel:
    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self.detectors = detectors
        self._logged: set[str] = set()
        self._hooks: dict[type, list[tuple[str, Callable[[Any], Findings]]]] = {
            kind: [
                (name, getattr(detector, hook))
                for name, detector in detectors.items()
                if getattr(type(detector), hook) is not getattr(Detector, hook)
            ]
            for kind, hook in HOOKS.items()
        }

    def wants(self, kind: type[Observation]) -> bool:
        return bool(self._hooks[kind])

    def show(self, observation: Observation) -> list[Finding]:
        found: list[Finding] = []
        for name, hook in self._hooks[type(observation)]:
            try:
                for finding in hook(observation) or ():
                    found.append(Finding.model_validate(finding))
            except Exception as error:
                found.append(self.fault(name, error))
        return found

    def forget(self, agent: str, skill: str) -> list[Finding]:
        faults = []
        for name, detector in self.detectors.items():
            try:
                detector.forget(agent, skill)
            except Exception as error:
                faults.append(self.fault(name, error))
        return faults

    def fault(self, name: str, error: Exception) -> Finding:
        """An exception's words may quote content, so only its type and its frames are told."""
        what = type(error).__name__
        if name not in self._logged:
            self._logged.add(name)
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("the detector %s raised %s\n%s", name, what, frames.rstrip())
        reason = f"the detector {name} raised {what}. `folkmoot logs monitor` shows where"
        return Finding(kind=BROKEN, agent=MONITOR, skill=name, reason=reason)
