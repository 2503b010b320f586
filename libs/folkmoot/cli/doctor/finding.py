"""What a check has to say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failure"]
    message: str
    remedy: str = ""


@dataclass(frozen=True, slots=True)
class Check:
    name: str

    def warning(self, message: str, remedy: str) -> Finding:
        return Finding(self.name, "warning", message, remedy)

    def failure(self, message: str, remedy: str) -> Finding:
        return Finding(self.name, "failure", message, remedy)

    def ok(self, message: str) -> Finding:
        return Finding(self.name, "ok", message)

    def unless(self, findings: Iterable[Finding], all_well: str) -> list[Finding]:
        return list(findings) or [self.ok(all_well)]
