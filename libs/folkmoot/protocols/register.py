"""The register: which owners and agents are enrolled, and under which keys.

Certificates and revocations in the message stream are the evidence. This is the registrar's signed
summary of them, from which the bus's accounts and the monitor's roster are made.
"""

from typing import Literal

from pydantic import BaseModel

from folkmoot.identity.trust import covers
from folkmoot.protocols.quota import Usage
from folkmoot.v1.identity_pb2 import Certificate
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import STRANGERS

REGISTER = "folkmoot.register"
MAX_LIVE_KEYS = 4
_DAY_SECONDS = 86_400

ACTIVE: Literal["active"] = "active"


class Key(BaseModel):
    certificate: str
    generation: int
    retirement: str = ""
    """Its signed revocation, held back until `retires_at` and until its work has been seen to."""
    retires_at: int = 0


class Enrolled(BaseModel):
    owner: str
    state: Literal["active", "left", "revoked", "barred"] = ACTIVE
    """It has `left` the configuration; or its owner `revoked` it; or the issuer `barred` it."""
    keys: dict[str, Key] = {}
    """Those that are not revoked, by public key."""
    generation: int = 0
    newest: str = ""
    """Its newest key's certificate, which has that generation."""
    withdrawn: int = 0
    """The newest generation that has been revoked. Earlier logins go with it."""
    changed: int = 0

    @property
    def cut_up_to(self) -> int:
        """No login of this generation, or an earlier one, is let in."""
        live = self.keys.values() if self.state == ACTIVE else ()
        below = min((key.generation - 1 for key in live), default=self.generation)
        return max(below, self.withdrawn)

    @property
    def in_force(self) -> list[str]:
        """The keys that can still log in."""
        return [public for public, key in self.keys.items() if key.generation > self.withdrawn]


class Owner(BaseModel):
    """What its latest certificate says."""

    key: str
    local: bool
    """Its keys are the project's own, and its agents are in the project's configuration."""
    names: list[str]
    skills: list[str]
    count: int
    rate: int
    storage: int
    generation: int
    delay: int = 0
    """For the strangers: the squarings that each pays with."""
    revoked: bool = False
    usage: Usage = Usage()
    changed: int = 0

    @property
    def quotas(self) -> tuple[int, int]:
        return self.rate, self.storage


class Register(BaseModel):
    owners: dict[str, Owner] = {}
    agents: dict[str, Enrolled] = {}

    def active(self, owner: str | None = None) -> list[str]:
        return [
            name
            for name, agent in self.agents.items()
            if agent.state == ACTIVE and owner in (None, agent.owner)
        ]

    @property
    def teams(self) -> list[str]:
        return [name for name, each in self.owners.items() if not each.local and name != STRANGERS]

    def owner_of(self, key: str) -> str | None:
        owners = (name for name, owner in self.owners.items() if owner.key == key)
        agents = (agent.owner for agent in self.agents.values() if key in agent.keys)
        return next(owners, None) or next(agents, None)

    def admit(self, certificate: Certificate, now: int, *, local: bool, delay: int = 0) -> None:
        """An owner, or new limits for one. Admitting a team again lifts the bars on its agents."""
        name, key = certificate.name, certificate.signing_key.hex()
        before = self.owners.get(name)
        if before and before.key == key and before.revoked:
            if local:
                return
            raise _refused(f"this key of {name}'s is revoked", "Have it make a new request.")
        if before and not before.revoked and (before.key, before.local) != (key, local):
            raise _refused(f"there is an owner {name!r}, with another key", "Revoke that first.")
        if not local:
            self._check_team(certificate, before, now)
        owner = self.owners[name] = Owner(
            key=key,
            local=local,
            names=list(certificate.names),
            skills=list(certificate.skills),
            count=certificate.count,
            rate=certificate.rate,
            storage=certificate.storage,
            generation=certificate.generation,
            delay=delay,
            changed=before.changed if before else now,
        )
        if before and before.quotas == owner.quotas:
            owner.usage = before.usage
        if owner != before:
            owner.changed = now
        for agent in () if local else self.agents.values():
            if (agent.owner, agent.state) == (name, "barred"):
                agent.state = "revoked"

    def enrol(self, certificate: Certificate, id: bytes, owner_name: str, now: int) -> None:
        """An agent, or another key for one. Saying it twice changes nothing."""
        name, key, owner = certificate.name, certificate.signing_key.hex(), self.owners[owner_name]
        agent = self.agents.get(name) or Enrolled(owner=owner_name)
        if owner.revoked or owner.key != certificate.certified_by.hex():
            raise _refused(f"this key of {owner_name}'s is not in force")
        if agent.owner != owner_name and not (owner.local and self.owners[agent.owner].local):
            raise _refused(f"the name {name!r} is another owner's", "Choose another.")
        if owner.delay and name in self.agents and key not in agent.keys:
            raise _refused(f"the name {name!r} is another stranger's", "Choose another.")
        if not owner.local:
            self._check_limits(name, agent, owner_name)
            if key in agent.keys and agent.keys[key].certificate != id.hex():
                raise _refused(f"this key of {name}'s is enrolled, with another certificate")
        if key not in agent.keys:
            if not owner.local:
                self._check_new(certificate, now)
            if certificate.generation <= agent.generation:
                raise _refused(f"this key of {name}'s is revoked, or older than its last")
            if len(agent.keys) >= MAX_LIVE_KEYS:
                raise _refused(f"{name} has {MAX_LIVE_KEYS} keys", "Wait for one to retire.")
            agent.keys[key] = Key(certificate=id.hex(), generation=certificate.generation)
            agent.newest, agent.generation, agent.changed = id.hex(), certificate.generation, now
        if agent.state != ACTIVE:
            agent.state, agent.changed = ACTIVE, now
        agent.owner, agent.keys[key].certificate = owner_name, id.hex()
        self.agents[name] = agent

    def revoke(self, key: str, now: int, *, by_issuer: bool) -> None:
        """An agent's key, or an owner's with all that it certified."""
        owners = {name for name, owner in self.owners.items() if owner.key == key}
        for name in owners:
            self.owners[name].revoked, self.owners[name].changed = True, now
        for agent in self.agents.values():
            if agent.owner in owners or key in agent.keys:
                for gone in [*agent.keys] if agent.owner in owners else [key]:
                    agent.withdrawn = max(agent.withdrawn, agent.keys.pop(gone).generation)
                agent.changed = now
                if not agent.keys:
                    agent.state = "barred" if by_issuer else "revoked"

    def _check_team(self, certificate: Certificate, before: Owner | None, now: int) -> None:
        name, again = certificate.name, "Have it make a request with --new-key."
        if name in self.agents:
            raise _refused(f"there is an agent called {name!r}", "Have it choose another name.")
        last = before.generation if before else 0
        if before and before.key == certificate.signing_key.hex():
            in_order = certificate.generation == last
        else:
            self._check_new(certificate, now)
            in_order = certificate.generation > last
        if not in_order:
            raise _refused(f"the generation of {name}'s key is out of order", again)

    def _check_new(self, certificate: Certificate, now: int) -> None:
        """A revocation names only a key, so each key may have but one holder."""
        name, key = certificate.name, certificate.signing_key.hex()
        owned = any(key == owner.key for owner in self.owners.values())
        if owned or any(key in agent.keys for agent in self.agents.values()):
            raise _refused(f"this key of {name}'s is enrolled under another name")
        if certificate.generation > now // 1000 + _DAY_SECONDS:
            raise _refused(f"the generation of {name}'s key is in the future", "Check the clock.")

    def _check_limits(self, name: str, agent: Enrolled, owner_name: str) -> None:
        owner = self.owners[owner_name]
        again = "Ask the project." if owner.delay else "Ask for a new grant."
        if not covers(owner.names, name) or name in self.owners:
            raise _refused(f"{owner_name} may enrol {', '.join(owner.names)}, not {name!r}", again)
        if agent.state == "barred":
            raise _refused(f"{name} was revoked by the project", again)
        others = [each for each in self.agents if each != name]
        owned = [each for each in others if self.agents[each].owner == owner_name]
        # Names that are given up keep their journals, so they cannot be had without end.
        if len({*owned} & {*self.active()}) >= owner.count or len(owned) >= 4 * owner.count:
            raise _refused(f"{owner_name} may have {owner.count} agents", again)


def _refused(why: str, remedy: str = "") -> FolkmootError:
    return FolkmootError(Code.FORBIDDEN, why, remedy)
