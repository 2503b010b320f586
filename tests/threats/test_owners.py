"""Another team, with a true grant, petitions the registrar for what it should not have."""

import asyncio
import contextlib
import itertools
import json

import pytest
from stack import Stack

from folkmoot import FolkmootError
from folkmoot.bus.accounts import credentials
from folkmoot.bus.connection import Bus
from folkmoot.cli.keys import joining
from folkmoot.cli.keys.petitions import petitioning
from folkmoot.cli.keys.rotation import revoke_keys
from folkmoot.host.directory import beat, fetch_roster
from folkmoot.host.member import join
from folkmoot.identity.signing import certify, revoke
from folkmoot.identity.trust import parse
from folkmoot.project.keys import Secrets, load_keys
from folkmoot.project.team import Team
from folkmoot.protocols.enrolment import Enrol, Revoke
from folkmoot.protocols.roster import Card
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate
from folkmoot.wire import subjects

NAMES = [f"team{n}" for n in range(12)]
HOME = {
    "version": 1,
    "agents": {"local": {"owner": "home", "skills": {"price": {"rules": [{"then": 9}]}}}},
    "owners": {
        name: {"agents": [f"{name}-*"], "skills": ["quote", "on:news"], "count": 2}
        for name in NAMES
    },
}
_unused = iter(NAMES)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("home"), json.dumps(HOME)) as stack:
        yield stack


class Guest:
    def __init__(self, home, folder):
        self.name = next(_unused)
        self.agent = f"{self.name}-1"
        agents = {self.agent: {"owner": self.name, "skills": {"quote": {"rules": [{"then": 1}]}}}}
        self.home = home.project
        self.project = Stack(folder, json.dumps({"version": 1, "agents": agents})).project
        self.team = Team(self.project)

    async def join(self, **changes):
        request = self.team.request(self.name, [self.agent])
        wanted = parse(Certificate, parse(Signed, bytes.fromhex(request["certificate"])).body)
        for field, value in changes.items():
            setattr(wanted, field, value)
        request["certificate"] = certify(wanted, self.team.key).SerializeToString().hex()
        asked, granted = (self.project.folder / name for name in ("request.json", "grant.json"))
        asked.write_text(json.dumps(request))
        await joining.issue(self.home, asked, granted, None)
        await joining.enrol(self.project, granted, json=False)

    def chain(self, secrets, name, **changes):
        chain = secrets.chain(name, *self.team.grant.certificates, by=self.team.key)
        certificate = parse(Certificate, chain.agent.body)
        certificate.MergeFrom(Certificate(**changes))
        chain.agent.CopyFrom(certify(certificate, self.team.key))
        return chain

    async def enrol(self, chain, secrets):
        return await self.ask(Enrol.of(chain, secrets.key))

    async def revoke(self, key, certificate, *, padding=b"", overlap=0):
        signed = revoke(key, self.team.key)
        signed.content = padding
        said = signed.SerializeToString().hex()
        await self.ask(Revoke(revocation=said, certificate=certificate.hex(), overlap=overlap))

    async def ask(self, petition):
        async with petitioning(self.project) as registrar:
            return await registrar.ask(petition)


@pytest.fixture
async def guest(home, tmp_path):
    """Whatever it does, the project's own agent stays at work, and the registrar stays up."""
    registrar = home.pids(subjects.REGISTRAR)
    guest = Guest(home, tmp_path)
    await guest.join()
    yield guest
    async with petitioning(home.project) as asking, home.connect() as moot:
        assert "local" in (await asking.register()).active()
        assert (await moot.run("local.price")).output == 9
    assert home.pids(subjects.REGISTRAR) == registrar


async def test_it_cannot_revoke_anothers_key_or_enrol_it_as_its_own(guest):
    victim, secrets = load_keys(guest.home, "local"), Secrets.make()
    agents, owners = (parse(Certificate, c.body) for c in (victim.chain.agent, victim.chain.owner))
    with pytest.raises(FolkmootError, match="may not revoke"):
        await guest.revoke(agents.signing_key, victim.signer.certificate)
    for key in (agents.signing_key, owners.signing_key):
        chain = guest.chain(secrets, f"{guest.name}-2", signing_key=key)
        with pytest.raises(FolkmootError, match="does not hold"):
            await guest.enrol(chain, secrets)


async def test_it_gets_no_login_that_outlives_its_revocation(guest):
    secrets, name, logins = Secrets.make(), f"{guest.name}-2", []
    for generation in (secrets.generation, 2**61):
        with contextlib.suppress(FolkmootError):
            logins.append(
                await guest.enrol(guest.chain(secrets, name, generation=generation), secrets)
            )

    async def gets_in(login):
        file = guest.project.folder / "login.creds"
        file.write_text(credentials(login, bytes.fromhex(secrets.login_seed)))
        try:
            async with Bus.open(guest.home.nats_url, name, str(file), patience=0):
                return True
        except FolkmootError:
            return False

    assert await gets_in(logins[0])
    await revoke_keys(guest.home, guest.name, 0)
    assert not any([await gets_in(login) for login in logins])


async def test_a_subscription_is_no_way_to_offer_another_skill(guest):
    skills = {"quote": {"on": "news"}, "price": {"on": "news"}}
    async with join(guest.project, guest.agent) as me, asyncio.timeout(60):
        while guest.agent not in (roster := await fetch_roster(me)).agents:
            await beat(me, Card(since=1, skills=skills))
            await asyncio.sleep(0.05)
    assert list(roster.agents[guest.agent].skills) == ["quote"]


async def test_it_cannot_fill_the_register_with_padding(guest):
    signer = load_keys(guest.project, guest.agent).signer
    key = bytes(signer.key.verify_key)
    with pytest.raises(FolkmootError, match="larger than"):
        await guest.revoke(key, signer.certificate, padding=bytes(30_000), overlap=10**9)


@pytest.mark.parametrize("generation", [0, 2**64 - 1])
async def test_a_request_cannot_date_its_login_out_of_reach(
    home, guest, tmp_path_factory, generation
):
    with pytest.raises(FolkmootError, match="generation"):
        await Guest(home, tmp_path_factory.mktemp("late")).join(generation=generation)


async def test_no_malformed_petition_stops_the_registrar(guest):
    subject = subjects.petition(guest.name)
    kinds = ("admit", "enrol", "revoke", "find")
    fields = ("issuer", "owner", "chain", "proof", "revocation", "certificate")
    async with petitioning(guest.project) as asking:
        for header in (b"N", b"NATS/1.0 \xff\xff\xff\r\n\r\n"):
            frame = b"HPUB %s %d %d\r\n%s\r\n" % (
                subject.encode(),
                len(header),
                len(header),
                header,
            )
            await asking.bus._nats._send_command(frame)
        for kind, value in itertools.product(kinds, ("", "ff", "0a00", "00" * 32)):
            said = json.dumps({"to": kind, **dict.fromkeys(fields, value)}).encode()
            assert "refused" in await asking.bus.ask(subject, said)
