"""`keys rotate`, and `keys revoke` and `keys list` for agents and owners."""

from nacl.signing import SigningKey

from folkmoot.cli.keys.petitions import Petitioner, petitioning
from folkmoot.cli.terminal import moment
from folkmoot.flow.fields import suggest
from folkmoot.identity.signing import revoke
from folkmoot.project.authority import Authority
from folkmoot.project.folder import Project
from folkmoot.project.keys import Secrets, identity_file, load_keys
from folkmoot.project.team import Team
from folkmoot.protocols.enrolment import Enrol, Find, Revoke
from folkmoot.protocols.quota import Usage
from folkmoot.protocols.register import ACTIVE, Enrolled, Register
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import PEOPLE, PLATFORM_OWNER


async def rotate(project: Project, name: str, overlap: int) -> Json:
    """The old key is told to retire only once the new one is safely on disk."""
    async with petitioning(project) as registrar:
        agents = (await registrar.register()).agents
        own = [each for each in agents if identity_file(project, each).exists()]
        if name not in own:
            message = f"this folder holds no agent's key called {name!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, own))
        known, old = agents[name], load_keys(project, name)
        by = Team(project).key if registrar.grant else Authority(project).owner(known.owner)
        above = (
            registrar.grant.certificates if registrar.grant else (old.chain.issuer, old.chain.owner)
        )
        secrets = Secrets.make(after=known.generation)
        chain = secrets.chain(name, *above, by=by)
        login = await registrar.ask(Enrol.of(chain, secrets.key))
        key = secrets.save(project, chain, old.root, login, inference_token=old.inference_token)
        retiring = await retire_all_but(registrar, known, secrets, by, overlap)
    return {"agent": name, "key": key, "retiring": retiring}


async def retire_all_but(
    registrar: Petitioner, agent: Enrolled, kept: Secrets, by: SigningKey, overlap: int
) -> list[str]:
    old = {key: each.certificate for key, each in agent.keys.items() if key != kept.public_key}
    for key, certificate in old.items():
        signed = revoke(bytes.fromhex(key), by).SerializeToString().hex()
        await registrar.ask(Revoke(revocation=signed, certificate=certificate, overlap=overlap))
    return list(old.values())


async def revoke_keys(project: Project, name: str, compromised_since: int) -> Json:
    """Of an agent or an owner, or the one with that id."""
    async with petitioning(project) as registrar:
        register, positions = await registrar.register(), []
        if name in register.agents:
            keys = {key: each.certificate for key, each in register.agents[name].keys.items()}
            keys = keys or await _last_key(registrar, register.agents[name])
        elif name in register.owners:
            keys = {register.owners[name].key: ""}
        elif name in project.config.people:
            signer = load_keys(project, name).signer
            keys = {bytes(signer.key.verify_key).hex(): signer.certificate.hex()}
        elif len(name) == 64 and not name.strip("0123456789abcdef"):
            keys = {await registrar.ask(Find(certificate=name)): name}
        else:
            known = {*register.agents, *register.owners} - {PEOPLE, PLATFORM_OWNER}
            message = f"{name!r} is no agent, owner, key or outside caller"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, known))
        for key, certificate in keys.items():
            signed = revoke(bytes.fromhex(key), registrar.revoking_key, compromised_since)
            petition = Revoke(revocation=signed.SerializeToString().hex(), certificate=certificate)
            positions.append(await registrar.ask(petition))
        now = (await registrar.register()).agents
    cut = (now[each] for each in register.active() if not now[each].keys)
    local = any(register.owners[agent.owner].local for agent in cut)
    return {"revoked": name, "position": max(positions), "local": local}


async def _last_key(registrar: Petitioner, agent: Enrolled) -> dict[str, str]:
    """To finish a revocation that was cut short, or to say that its key had been compromised."""
    return {await registrar.ask(Find(certificate=agent.newest)): agent.newest}


async def list_keys(project: Project) -> list[Json]:
    async with petitioning(project) as registrar:
        register = await registrar.register()
    return [*_owners(register), *_agents(register)]


def _owners(register: Register) -> list[Json]:
    return [
        {
            "name": name,
            "kind": "owner",
            "state": "revoked" if owner.revoked else ACTIVE,
            "held_back": _hold(owner.usage),
            "key": owner.key,
            "limits": owner.model_dump(
                include={"names", "skills", "count", "rate", "storage", "delay"}
            ),
        }
        for name, owner in register.owners.items()
        if name not in (PEOPLE, PLATFORM_OWNER)
    ]


def _hold(usage: Usage) -> Json:
    return {"quota": usage.over, "until": moment(usage.free_at)} if usage.reach != "all" else None


def _agents(register: Register) -> list[Json]:
    lines = []
    for name, agent in register.agents.items():
        state = "revoked" if agent.state == "barred" else agent.state
        keys = {k.certificate: "retiring" if k.retirement else state for k in agent.keys.values()}
        lines += [
            {"name": name, "kind": "agent", "owner": agent.owner, "state": now, "key": key}
            for key, now in (keys or {agent.newest: state}).items()
        ]
    return lines
