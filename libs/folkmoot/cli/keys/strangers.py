"""Open enrolment: `keys invite`, and what `request`, `issue` and `enrol` do for a stranger."""

import time
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from folkmoot.bus.accounts import login_key
from folkmoot.cli.keys import joining, papers
from folkmoot.cli.keys.petitions import Petitioner, petitioning
from folkmoot.cli.terminal import say
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import Trust, covers, parse, requested
from folkmoot.project import delay, files
from folkmoot.project.authority import accounts_of, strangers_keys
from folkmoot.project.folder import Project
from folkmoot.project.keys import Secrets, certify_agent, identity_file, key_folder, load_keys
from folkmoot.project.team import Grant, Team
from folkmoot.protocols.enrolment import Join, Transfer
from folkmoot.protocols.register import Register
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Role
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import STRANGERS

NAMES, COUNT, RATE, STORAGE = ("guest-*",), 20, 200, 10**8
DELAY = 5_000_000


def is_stranger(project: Project) -> bool:
    return any(agent.owner == STRANGERS for agent in project.config.agents.values())


async def invite(project: Project, output: Path | None, url: str | None) -> None:
    if (limits := project.config.teams.get(STRANGERS)) is None:
        remedy = f"Add `{STRANGERS}: {{}}` under `owners` in {project.file.name}."
        raise FolkmootError(Code.BAD_CONFIG, "this project does not enrol strangers", remedy)
    delay.check_installed()
    async with petitioning(project) as registrar:
        known = (await registrar.register()).owners.get(STRANGERS)
    generation = max(known.generation + 1 if known else 0, int(time.time()))
    generation = known.generation if known and not known.revoked else generation
    key, seed = strangers_keys(accounts_of(project), generation)
    granted = Certificate(
        role=Role.OWNER,
        name=STRANGERS,
        signing_key=bytes(key.verify_key),
        login_key=login_key(seed),
        generation=generation,
        names=limits.agents or NAMES,
        skills=limits.skills,
        count=limits.count or COUNT,
        rate=limits.rate or RATE,
        storage=limits.storage or STORAGE,
    )
    grant = await joining.admit(project, granted, url, delay=limits.delay or DELAY)
    papers.put(papers.INVITATION, {**asdict(grant), "login_seed": seed.hex()}, output)


async def enrol(project: Project, path: Path | None, *, json: bool) -> None:
    """Each agent that has no key pays for one. A voucher moves one to a team."""
    team, vouched = Team(project), None
    if path:
        with papers.reading(path, papers.INVITATION, papers.VOUCHER) as paper:
            if paper["kind"] == papers.VOUCHER:
                vouched = parse(Chain, bytes.fromhex(paper["chain"]))
            else:
                invitation = TypeAdapter(Grant).validate_python(paper)
                team.accept_invitation(invitation, bytes.fromhex(paper["login_seed"]))
    if (grant := team.grant) is None:
        raise _uninvited()
    async with petitioning(project) as registrar:
        if vouched:
            await _transfer(registrar, vouched)
        for name in project.config.agents:
            if not identity_file(project, name).exists():
                await _join(registrar, grant, name)
            chain = load_keys(project, name).chain
            owner = parse(Certificate, chain.owner.body).name
            known = (await registrar.register()).agents.get(name)
            if known and not known.keys:
                raise FolkmootError(
                    Code.REVOKED, f"{name} has been revoked", "Choose another name."
                )
            joining.announce(name, owner, id_of(chain.agent).hex(), json=json)


def introduce(project: Project, name: str | None, output: Path | None) -> None:
    """New keys for one agent, for a team to certify."""
    agents = list(project.config.agents)
    name = name or (agents[0] if len(agents) == 1 else "")
    if name not in agents:
        remedy = f"Name one of {', '.join(agents)}."
        raise FolkmootError(Code.UNKNOWN_NAME, "a team vouches for one agent at a time", remedy)
    if not identity_file(project, name).exists():
        raise _uninvited()
    now = parse(Certificate, load_keys(project, name).chain.agent.body)
    secrets = _next_secrets(project, name, after=now.generation)
    request = secrets.request(name).SerializeToString().hex()
    papers.put(papers.INTRODUCTION, {"agent": name, "certificate": request}, output)
    say(f"{name}'s next key is {secrets.public_key}. A team vouches for it with `keys issue`.")


def vouch(team: Team, grant: Grant, path: Path, output: Path | None) -> None:
    with papers.reading(path, papers.INTRODUCTION) as paper:
        wanted = requested(parse(Signed, bytes.fromhex(paper["certificate"])), Role.AGENT)
    issuer, owner = grant.certificates
    if not covers(parse(Certificate, owner.body).names, wanted.name):
        raise FolkmootError(
            Code.FORBIDDEN,
            f"{grant.owner} may not use the name {wanted.name[:64]!r}",
            f"Have the project add it to `owners.{grant.owner}.agents`, and issue a new grant.",
        )
    chain = Chain(issuer=issuer, owner=owner, agent=certify_agent(wanted, by=team.key))
    name = Trust(bytes.fromhex(grant.root)).admit(chain).name
    papers.put(papers.VOUCHER, {"agent": name, "chain": chain.SerializeToString().hex()}, output)
    say(f"{name}, with the key {wanted.signing_key.hex()}, is {grant.owner}'s once it enrols this")


async def _join(registrar: Petitioner, grant: Grant, name: str) -> None:
    project, register = registrar.project, await registrar.register()
    secrets, owner = _next_secrets(project, name), register.owners[STRANGERS]
    request, key = secrets.request(name), bytes.fromhex(owner.key)
    _try_out(register, request, key)
    say(f"{name} is paying with a delay proof of {owner.delay:,} squarings")
    proof = await delay.prove(delay.challenge(key, request), owner.delay)
    sent = request.SerializeToString().hex()
    granted = await registrar.ask(
        Join(issuer=grant.issuer, owner=grant.certificate, request=sent, delay=proof)
    )
    issuer, above = grant.certificates
    agent = parse(Signed, bytes.fromhex(granted["certificate"]))
    _keep(project, secrets, Chain(issuer=issuer, owner=above, agent=agent), grant, granted["login"])


def _try_out(register: Register, request: Signed, owner_key: bytes) -> None:
    """So that nobody pays for a name that is taken, or a place that is not there."""
    wanted = parse(Certificate, request.body)
    wanted.certified_by = owner_key
    known = register.agents.get(wanted.name)
    if not (known and wanted.signing_key.hex() in known.keys):
        register.enrol(wanted, b"", STRANGERS, time.time_ns() // 10**6)


async def _transfer(registrar: Petitioner, chain: Chain) -> None:
    project, grant = registrar.project, registrar.grant
    assert grant
    identity = Trust(bytes.fromhex(grant.root)).admit(chain)
    old = load_keys(project, identity.name).signer
    if old.certificate == id_of(chain.agent):
        return
    secrets = Secrets.of(files.load(_next_file(project, identity.name)) or {})
    if secrets.key.verify_key != identity.key:
        remedy = "Use it in the folder that made the introduction."
        raise FolkmootError(Code.INVALID_INPUT, "the voucher is for another key", remedy)
    login = await registrar.ask(Transfer.with_consent(chain, secrets.key, of=old.key))
    _keep(project, secrets, chain, grant, login)


def _next_secrets(project: Project, name: str, after: int = 0) -> Secrets:
    """On disk before they are used, so that a command that is cut short can be run again."""
    secrets = Secrets.of(files.load(_next_file(project, name)) or {})
    if secrets.generation <= after:
        secrets = Secrets.make(after)
    files.save(_next_file(project, name), asdict(secrets), secret=True)
    return secrets


def _keep(project: Project, secrets: Secrets, chain: Chain, grant: Grant, login: str) -> None:
    identity = Trust(root := bytes.fromhex(grant.root)).admit(chain)
    if identity.key != secrets.key.verify_key:  # Strangers share a login, and so their answers.
        raise FolkmootError(Code.FORGED, "the answer is for another key", "Run the command again.")
    secrets.save(project, chain, root, login)
    _next_file(project, identity.name).unlink()


def _next_file(project: Project, name: str) -> Path:
    return key_folder(project, name) / "next.json"


def _uninvited() -> FolkmootError:
    remedy = "Run `folkmoot keys enrol` with the project's invitation."
    return FolkmootError(Code.INVALID_INPUT, "this folder has not joined a project", remedy)
