"""Open enrolment. The registrar stands in for the strangers' owner, so that none of them is."""

from collections.abc import Collection
from dataclasses import dataclass

from nacl.signing import SigningKey

from folkmoot.identity.signing import revoke
from folkmoot.identity.trust import parse, requested
from folkmoot.project import delay
from folkmoot.project.authority import strangers_keys
from folkmoot.project.keys import certify_agent
from folkmoot.project.registry import Registry
from folkmoot.protocols.enrolment import Join, Transfer
from folkmoot.protocols.register import Owner, Register
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Role
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import STRANGERS

_OVERLAP_MS = 60_000


@dataclass(frozen=True, slots=True)
class Strangers:
    registry: Registry
    reserved: Collection[str]

    async def join(self, petition: Join) -> Json:
        owner, key = self._owner(await self.registry.read())
        issuer, above, request = (
            parse(Signed, bytes.fromhex(each))
            for each in (petition.issuer, petition.owner, petition.request)
        )
        agent = certify_agent(requested(request, Role.AGENT), by=key)
        challenge = delay.challenge(bytes(key.verify_key), request)
        if not await delay.verifies(challenge, owner.delay, petition.delay):
            message = f"it is no proof of {owner.delay:,} squarings for this key and this project"
            raise FolkmootError(Code.FORGED, message)
        chain = Chain(issuer=issuer, owner=above, agent=agent)
        login = await self.registry.enrol(chain, self.reserved, STRANGERS)
        return {"certificate": agent.SerializeToString().hex(), "login": login}

    async def transfer(self, petition: Transfer, now: int) -> str:
        """To the team that has certified its new key. The key that it had as a stranger retires."""
        chain = petition.proven()
        name = parse(Certificate, chain.agent.body).name
        team = parse(Certificate, chain.owner.body).name

        def release(register: Register) -> None:
            agent = register.agents.get(name)
            if agent and parse(Certificate, chain.agent.body).signing_key.hex() in agent.keys:
                return
            if not (agent and agent.owner == STRANGERS and team in register.teams):
                raise FolkmootError(Code.FORBIDDEN, "a team vouches only for an enrolled stranger")
            if not any(petition.has_consent_of(bytes.fromhex(key)) for key in agent.in_force):
                raise FolkmootError(Code.FORGED, f"{name} has not consented")
            for public, old in agent.keys.items():
                revocation = revoke(bytes.fromhex(public), by=self._owner(register)[1])
                old.retirement = revocation.SerializeToString().hex()
                old.retires_at = now + _OVERLAP_MS
            agent.owner = team

        return await self.registry.enrol(chain, self.reserved, team, first=release)

    def _owner(self, register: Register) -> tuple[Owner, SigningKey]:
        if not (owner := register.owners.get(STRANGERS)) or owner.revoked or not owner.delay:
            raise FolkmootError(Code.FORBIDDEN, "this project does not enrol strangers")
        return owner, strangers_keys(self.registry.accounts, owner.generation)[0]
