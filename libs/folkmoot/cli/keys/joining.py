"""`keys request`, `keys issue` and `keys enrol`: how a second team joins a project."""

from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import TypeAdapter

from folkmoot.cli.keys import papers
from folkmoot.cli.keys.petitions import Petitioner, petitioning
from folkmoot.cli.keys.rotation import retire_all_but
from folkmoot.cli.terminal import say, show, show_json
from folkmoot.flow.owners import OwnerSpec, name_pattern
from folkmoot.identity.trust import parse, requested
from folkmoot.project import files
from folkmoot.project.authority import Authority
from folkmoot.project.folder import Project
from folkmoot.project.keys import Secrets, identity_file
from folkmoot.project.outsiders import outsiders
from folkmoot.project.team import Grant, Team
from folkmoot.project.tokens import list_tokens
from folkmoot.protocols.enrolment import Admit, Enrol
from folkmoot.protocols.register import Register
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NAME, STRANGERS

RATE, STORAGE = 2000, 10**9
"""A team's quotas, unless `owners` says otherwise."""

_OVERLAP_MS = 60_000


def request(project: Project, owner: str | None, output: Path | None, *, fresh: bool) -> None:
    agents = project.config.agents
    owners = sorted({agent.owner for agent in agents.values()})
    if len(owners) != 1 or owner not in (None, *owners):
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"a folder joins as one owner, and its agents' are: {', '.join(owners) or 'none'}",
            f"Give each agent in {project.file.name} `owner: {owner or 'NAME'}`.",
        )
    team = Team(project)
    papers.put(papers.REQUEST, team.request(owners[0], sorted(agents), fresh=fresh), output)
    say(f"{owners[0]}'s key is {bytes(team.key.verify_key).hex()}. The request holds no secret.")


async def issue(project: Project, path: Path, output: Path | None, url: str | None) -> None:
    with papers.reading(path, papers.REQUEST) as paper:
        wanted = requested(parse(Signed, bytes.fromhex(paper["certificate"])))
        limits = project.config.owners.get(wanted.name, OwnerSpec())
        names = limits.agents or [name_pattern(name) for name in wanted.names]
    if wanted.name == STRANGERS:
        remedy = "Have the team choose another name."
        raise FolkmootError(Code.CONFLICT, f"`{STRANGERS}` is kept for open enrolment", remedy)
    granted = Certificate(
        role=wanted.role,
        name=wanted.name,
        signing_key=wanted.signing_key,
        login_key=wanted.login_key,
        generation=wanted.generation,
        names=names,
        skills=limits.skills,
        count=limits.count or max(len(wanted.names), 1),
        rate=limits.rate or RATE,
        storage=limits.storage or STORAGE,
    )
    papers.put(papers.GRANT, asdict(await admit(project, granted, url)), output)


async def admit(project: Project, granted: Certificate, url: str | None, delay: int = 0) -> Grant:
    _check_names(project, granted.name, list(granted.names))
    authority = Authority(project)
    async with petitioning(project) as registrar:
        signed = authority.issuer_certificate, authority.certify_owner(granted)
        issuer, owner = (each.SerializeToString().hex() for each in signed)
        login = await registrar.ask(Admit(issuer=issuer, owner=owner, delay=delay))
    nats = url or project.nats_url, project.nats.ca
    grant = Grant(granted.name, authority.root.hex(), issuer, owner, login, *nats)
    say(
        f"{granted.name}, with the key {granted.signing_key.hex()}, may enrol {granted.count} of "
        f"{', '.join(granted.names)}, to offer {', '.join(granted.skills) or 'any skill'}"
    )
    return grant


async def enrol(project: Project, path: Path | None, *, json: bool) -> None:
    """Every agent in the configuration that has no key in force gets one."""
    team = Team(project)
    if path:
        with papers.reading(path, papers.GRANT) as paper:
            team.accept(TypeAdapter(Grant).validate_python(paper))
    if team.grant is None:
        remedy = "Name the file that `folkmoot keys issue` made."
        raise FolkmootError(Code.INVALID_INPUT, "this folder has no grant", remedy)
    async with petitioning(project) as registrar:
        register = await registrar.register()
        for name, agent in project.config.agents.items():
            if agent.owner != team.grant.owner:
                message = f"{name} is {agent.owner}'s, and the grant is {team.grant.owner}'s"
                raise FolkmootError(Code.BAD_CONFIG, message, "Change its `owner`.")
            key = await _enrol(registrar, team, team.grant, register, name)
            announce(name, agent.owner, key, json=json)


def announce(agent: str, owner: str, key: str, *, json: bool) -> None:
    if json:
        show_json({"agent": agent, "owner": owner, "key": key})
    else:
        show(f"{agent} is enrolled, under {owner}. Run it with `folkmoot serve {agent}`.")


async def _enrol(
    registrar: Petitioner, team: Team, grant: Grant, register: Register, name: str
) -> str:
    known, saved = register.agents.get(name), files.load(identity_file(team.project, name))
    secrets = Secrets.of(saved) if saved else None
    if not (known and secrets and secrets.public_key in known.in_force):
        secrets = Secrets.make(after=known.generation if known else 0)
    chain = secrets.chain(name, *grant.certificates, by=team.key)
    login = await registrar.ask(Enrol.of(chain, secrets.key))
    key = secrets.save(team.project, chain, bytes.fromhex(grant.root), login)
    if known:
        await retire_all_but(registrar, known, secrets, team.key, _OVERLAP_MS)
    return key


def _check_names(project: Project, owner: str, patterns: list[str]) -> None:
    """`callers` lists agents, owners, flows and tokens alike, so none may pass for another."""
    config, outside = project.config, [each["name"] for each in list_tokens(project)]
    taken = {*config.names, *outside, *outsiders(project)}
    own = owner in config.owners and all(each.owner != owner for each in config.agents.values())
    clashes = [owner] if not NAME.fullmatch(owner) or (owner in taken and not own) else []
    clashes += [name for name in sorted(taken) if any(fnmatchcase(name, p) for p in patterns)]
    if clashes:
        raise FolkmootError(
            Code.CONFLICT,
            f"the project uses the name {clashes[0][:64]!r} itself",
            f"Have the team choose another, or narrow `owners.{owner[:64]}.agents`.",
        )
