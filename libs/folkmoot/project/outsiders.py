"""Outside callers' logins to NATS. Only the public key of each is kept.

A caller's file outlives its credential, so that what it had left in its buffer is still taken.
"""

from dataclasses import asdict, dataclass
from pathlib import Path

from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder
from folkmoot.wire.subjects import GATEWAY

SUBSCRIBE = "subscribe"


@dataclass(frozen=True, slots=True)
class Outsider:
    name: str
    account: str
    """Random, so that a name whose file was lost does not bring its revoked keys back."""
    scopes: list[str]
    key: str | None
    """Of its credential, unless that is revoked."""
    revoked: list[str]

    def save(self, project: Project) -> None:
        files.save(_folder(project) / f"{self.name}.json", asdict(self))


def outsiders(project: Project) -> dict[str, Outsider]:
    saved = map(files.load, sorted(_folder(project).glob("*.json")))
    return {each["name"]: Outsider(**each) for each in saved if each}


def envoy_file(project: Project, caller: str) -> Path:
    """The gateway's own login to that caller's account."""
    return _folder(project) / f"{caller}.creds"


def _folder(project: Project) -> Path:
    return key_folder(project, GATEWAY) / "nats"
