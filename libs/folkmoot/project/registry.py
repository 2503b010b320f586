"""Changing who is enrolled. Each change can be made again, so one that was cut short is repeated.

The register is changed by compare-and-swap, and an account is always made from the register as it
then is. So whoever writes last cannot bring back a login that another has just cut.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import TypeAlias

from folkmoot.bus.accounts import Accounts
from folkmoot.bus.connection import Bus, LostSwap
from folkmoot.bus.streams import provision_agent
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import Trust, certified_owner, parse
from folkmoot.project.keys import Keys
from folkmoot.protocols.quota import Usage
from folkmoot.protocols.register import REGISTER, Register
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation
from folkmoot.wire import subjects
from folkmoot.wire.envelope import NEVER, notice
from folkmoot.wire.errors import Code, FolkmootError

_MAX_STATEMENT_BYTES = 512
"""Of an agent's certificate or a revocation, which are kept for ever."""

Push: TypeAlias = Callable[[str], Awaitable[None]]
"""Gives the servers an account's JWT."""


class Registry:
    def __init__(self, bus: Bus, keys: Keys, accounts: Accounts, push: Push) -> None:
        """`keys` are the registrar's."""
        self._bus = bus
        self._keys = keys
        self.accounts = accounts
        self._push = push
        self._trust = Trust(keys.root)
        self._trust.admit(keys.chain)

    async def read(self) -> Register:
        return (await self._read())[0]

    async def furnish(self, chains: Iterable[Chain], agents: Collection[str]) -> None:
        """Enrol the project's own members. Its agents that are no longer among them have left."""
        chains = list(chains)
        for chain in chains:
            await self._publish(chain)

        def enrol(register: Register, now: int) -> None:
            for chain in chains:
                owner, agent = _certificates(chain)
                register.admit(owner, now, local=True)
                known = register.agents.get(agent.name)
                revoked = known and agent.signing_key.hex() not in known.keys
                if known and revoked and agent.generation <= known.generation:
                    continue
                if agent.name in agents and not register.owners[owner.name].revoked:
                    register.enrol(agent, id_of(chain.agent), owner.name, now)
            for name in set(register.active()).difference(agents):
                if register.owners[register.agents[name].owner].local:
                    register.agents[name].state, register.agents[name].changed = "left", now

        await self._change(enrol)
        await self.settle()

    async def admit(self, issuer: Signed, certificate: Signed, delay: int) -> str:
        """A team. Return the JWT with which it reaches the registrar."""
        owner = certified_owner(self._keys.root, issuer, certificate)
        await self._check_not_revoked(owner)
        await self._change(
            lambda register, now: register.admit(owner, now, local=False, delay=delay)
        )
        await self.settle(owner.name)
        return self.accounts.owner_login(owner.name, owner.login_key, owner.generation)

    async def enrol(
        self,
        sent: Chain,
        reserved: Collection[str],
        by: str | None,
        first: Callable[[Register], None] = lambda _: None,
    ) -> str:
        """An agent or its next key, for the owner `by` or for the operator. Return its JWT.

        `first` changes the register in the same swap.
        """
        chain = Chain(issuer=_bare(sent.issuer), owner=_bare(sent.owner), agent=_small(sent.agent))
        Trust(self._keys.root).admit(chain)
        owner, agent = _certificates(chain)

        def enrol(register: Register, now: int) -> None:
            first(register)
            if by not in (None, owner.name) or owner.name not in register.owners:
                raise FolkmootError(Code.FORBIDDEN, f"{by} cannot enrol for {owner.name}")
            if agent.name in reserved and not register.owners[owner.name].local:
                raise FolkmootError(Code.FORBIDDEN, f"the project uses the name {agent.name!r}")
            register.enrol(agent, id_of(chain.agent), owner.name, now)

        enrol(await self.read(), _now())  # Nothing is made for one that would be refused.
        await self._check_not_revoked(agent)
        await provision_agent(self._bus, agent.name)
        await self._publish(chain)
        await self._change(enrol)
        await self.settle(owner.name)
        return self.accounts.agent_login(agent.name, agent.login_key, agent.generation)

    async def revoke(self, signed: Signed, certificate: str) -> int:
        """`certificate` is the id of the key's own, if it is an agent's."""
        try:
            by_issuer = await self._judge(signed, certificate)
        except FolkmootError:
            if not (held := await self._inherited(signed)):
                raise
            signed, by_issuer = held, False
        return await self.withdraw(_small(signed), by_issuer=by_issuer)

    async def withdraw(self, signed: Signed, *, by_issuer: bool) -> int:
        """Return the revocation's position. The login is cut first, so nothing comes after it."""
        revocation = parse(Revocation, signed.body)
        key = revocation.signing_key.hex()
        owner = (await self.read()).owner_of(key)
        await self._change(lambda register, now: register.revoke(key, now, by_issuer=by_issuer))
        await self.settle(owner)
        subject, data = subjects.revocation(key), signed.SerializeToString()
        last = await self._bus.last(subjects.MESSAGES, subject)
        if last and _no_worse(revocation, than=last.data):
            return last.position
        return await self._bus.store(subject, data)

    async def retire(self, signed: Signed, certificate: str, at: int) -> None:
        """Hold the revocation of a key that has a successor, until its work has been seen to."""
        await self._judge(signed := _small(signed), certificate)
        key = parse(Revocation, signed.body).signing_key.hex()

        def hold(register: Register, now: int) -> None:
            for agent in register.agents.values():
                if key in agent.keys and not agent.keys[key].retirement:
                    agent.keys[key].retirement = signed.SerializeToString().hex()
                    agent.keys[key].retires_at = at

        await self._change(hold)

    async def charge(self, name: str, quotas: tuple[int, int], usage: Usage) -> None:
        """Record what an owner has used of its rate and storage, unless those have changed."""

        def charge(register: Register, now: int) -> None:
            if (owner := register.owners[name]).quotas == quotas:
                owner.changed = owner.changed if owner.usage.reach == usage.reach else now
                owner.usage = usage

        await self._change(charge)
        await self.settle(name)

    async def chain(self, certificate: str) -> Chain:
        named = len(certificate) == 64 and certificate.isalnum() and certificate.isascii()
        subject = subjects.certificate(certificate)
        if not (named and (stored := await self._bus.last(subjects.MESSAGES, subject))):
            raise FolkmootError(Code.UNKNOWN_NAME, f"there is no key {certificate[:64]!r}")
        return parse(Chain, stored.data)

    async def settle(self, owner: str | None = None) -> None:
        """Bring the accounts of one owner, or of all, into line with the register."""
        pushed: set[str] = set()
        while due := (wanted := {*self._jwts(await self.read(), owner)}) - pushed:
            await asyncio.gather(*map(self._push, due))
            pushed = wanted

    def _jwts(self, register: Register, only: str | None) -> Iterable[str]:
        for name, owner in register.owners.items():
            if only in (None, name) and not owner.local:
                cut = owner.generation - (not owner.revoked)
                yield self.accounts.owner_account(name, cut, owner.changed // 1000)
        for name, agent in register.agents.items():
            if only in (None, agent.owner):
                owner = register.owners[agent.owner]
                changed = max(agent.changed, owner.changed) // 1000
                yield self.accounts.agent_account(name, agent.cut_up_to, changed, owner.usage.reach)

    async def _judge(self, signed: Signed, certificate: str) -> bool:
        """Refuse it unless its signer stands above the key. True if that is the issuer."""
        trust, revocation = Trust(self._keys.root), parse(Revocation, signed.body)
        trust.revoke(signed, 0)
        by_issuer = revocation.revoked_by == self._trust.admit(self._keys.chain).lineage[1]
        owners = (await self.read()).owners
        if certificate:
            identity = trust.admit(await self.chain(certificate))
            owner = identity.owner
            fits = revocation.signing_key == identity.lineage[-1]
            fits &= trust.revoked_from(identity) < NEVER
            fits &= by_issuer or any(
                (each.key, each.revoked) == (revocation.revoked_by.hex(), False)
                for each in owners.values()
            )
        else:
            owner = next((n for n in owners if owners[n].key == revocation.signing_key.hex()), "")
            fits = by_issuer and bool(owner)
        if not fits or owner == subjects.PLATFORM_OWNER:
            raise FolkmootError(Code.FORBIDDEN, "its signer may not revoke that key")
        return by_issuer

    async def _inherited(self, signed: Signed) -> Signed | None:
        """A team cannot revoke the key that its agent had as a stranger, but can retire it now."""
        Trust(self._keys.root).revoke(signed, 0)
        revocation, register = parse(Revocation, signed.body), await self.read()
        for agent in register.agents.values():
            key = agent.keys.get(revocation.signing_key.hex())
            if (
                key
                and key.retirement
                and register.owners[agent.owner].key == revocation.revoked_by.hex()
            ):
                return parse(Signed, bytes.fromhex(key.retirement))
        return None

    async def _check_not_revoked(self, holder: Certificate) -> None:
        if await self._bus.last(subjects.MESSAGES, subjects.revocation(holder.signing_key.hex())):
            message = f"this key of {holder.name}'s is revoked"
            raise FolkmootError(Code.FORBIDDEN, message, "It needs a new one.")

    async def _publish(self, chain: Chain) -> None:
        id = id_of(chain.agent).hex()
        for stream, subject in (
            (subjects.MESSAGES, subjects.certificate(id)),
            (subjects.ROSTER, subjects.certificate_copy(id)),
        ):
            if await self._bus.last(stream, subject) is None:
                await self._bus.store(subject, chain.SerializeToString())

    async def _read(self) -> tuple[Register, int]:
        if (stored := await self._bus.last(subjects.ROSTER, subjects.REGISTER_SUBJECT)) is None:
            return Register(), 0
        message = self._trust.message(parse(Signed, stored.data))
        return Register.model_validate(message.value), stored.position

    async def _change(self, change: Callable[[Register, int], None]) -> None:
        while True:
            register, position = await self._read()
            before = register.model_dump()
            change(register, _now())
            if (after := register.model_dump()) == before and position:
                return
            draft = notice("*", REGISTER, after, _now())
            signed = self._keys.signer.sign(draft.envelope, draft.content).SerializeToString()
            try:
                await self._bus.store(subjects.REGISTER_SUBJECT, signed, after=position)
            except LostSwap:
                continue
            return


def _certificates(chain: Chain) -> tuple[Certificate, Certificate]:
    return parse(Certificate, chain.owner.body), parse(Certificate, chain.agent.body)


def _bare(signed: Signed) -> Signed:
    """Without whatever was added that its signature does not cover."""
    return Signed(body=signed.body, signature=signed.signature)


def _small(signed: Signed) -> Signed:
    if signed.ByteSize() > _MAX_STATEMENT_BYTES:
        raise FolkmootError(Code.TOO_LARGE, "it is larger than any certificate or revocation")
    return signed


def _no_worse(revocation: Revocation, than: bytes) -> bool:
    before = parse(Revocation, parse(Signed, than).body)
    return (revocation.compromised_since or NEVER) >= (before.compromised_since or NEVER)


def _now() -> int:
    return time.time_ns() // 1_000_000
