"""Makes a project's keys: a root, an issuer, the owners, their agents, and every login."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from nacl.public import PrivateKey
from nacl.signing import SigningKey

from folkmoot.bus.access import Accounts
from folkmoot.bus.connection import ADMIN
from folkmoot.identity.signing import certify
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import identity_file, login_file, root_file
from folkmoot.project.outsiders import envoy_file, outsiders
from folkmoot.v1.identity_pb2 import Certificate, Chain, Role
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR, CALLERS, PEOPLE, PLATFORM, PLATFORM_OWNER

INFERENCE = "inference"

_OUTSIDERS = "outsiders.conf"


def members(project: Project) -> dict[str, str]:
    """Everyone who gets a key, and its owner."""
    agents = {name: agent.owner for name, agent in project.config.agents.items()}
    people = dict.fromkeys(project.config.people, PEOPLE)
    return {**dict.fromkeys((*PLATFORM, INFERENCE), PLATFORM_OWNER), **people, **agents}


def access_file(project: Project) -> Path:
    """What nats-server's configuration includes, to admit this project's logins."""
    return project.state / "nats" / "access.conf"


def issue_keys(project: Project) -> None:
    """Make the keys that are missing, and certify all of them. No key is ever replaced."""
    folder = project.state / "authority"
    if root_file(project).exists() and not (folder / "root.json").exists():
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"{folder / 'root.json'} is missing, and a new root could not vouch for the record",
            "Restore it from a backup.",
        )
    files.write_private(project.state / ".gitignore", b"*\n")
    root, issuer = (SigningKey(_secret(folder / f"{name}.json")) for name in ("root", "issuer"))
    files.save(root_file(project), {"root": bytes(root.verify_key).hex()})
    issuer_certificate = certify(_certificate(Role.ISSUER, "issuer", issuer), by=root)
    accounts = accounts_of(project)
    inference_token = _secret(folder / "inference.json").hex()

    owners = members(project)
    for name, owner_name in owners.items():
        owner = SigningKey(_secret(folder / "owners" / f"{owner_name}.json"))
        owned = _certificate(Role.OWNER, owner_name, owner)
        owned.names.extend(sorted(agent for agent in owners if owners[agent] == owner_name))

        secrets = files.load(identity_file(project, name)) or {
            "signing_key": os.urandom(32).hex(),
            "encryption_key": os.urandom(32).hex(),
        }
        agent = _certificate(Role.AGENT, name, SigningKey(bytes.fromhex(secrets["signing_key"])))
        agent.encryption_key = bytes(
            PrivateKey(bytes.fromhex(secrets["encryption_key"])).public_key
        )
        chain = Chain(
            issuer=issuer_certificate,
            owner=certify(owned, by=issuer),
            agent=certify(agent, by=owner),
        )
        granted = {
            "chain": chain.SerializeToString().hex(),
            "root": bytes(root.verify_key).hex(),
            "inference_token": inference_token,
        }
        if name in (*CALLERS, AUDITOR):
            granted["subject_key"] = _secret(folder / "subjects.json").hex()
        files.save(identity_file(project, name), {**secrets, **granted})

    for login in (ADMIN, *PLATFORM, *project.config.agents):
        files.write_private(login_file(project, login), accounts.credentials(login).encode())
    settings = accounts.server_settings(project.config.agents)
    preloaded = f"{_entries(settings.pop('resolver_preload'))}include {_OUTSIDERS}\n"
    if not access_file(project).with_name(_OUTSIDERS).exists():
        admit_outsiders(project)
    text = f"{_entries(settings)}resolver_preload: {{\n{preloaded}}}\n"
    files.write_private(access_file(project), text.encode())


def accounts_of(project: Project) -> Accounts:
    return Accounts(_secret(project.state / "authority" / "bus.json"))


def admit_outsiders(project: Project) -> None:
    """Their accounts have a file of their own, which can change while the agents' stay."""
    accounts, known = accounts_of(project), outsiders(project).values()
    for each in known:
        files.write_private(envoy_file(project, each.name), accounts.envoy(each.account).encode())
    admitted = (accounts.outside_account(each.name, each.account, each.revoked) for each in known)
    text = f"# Outside callers. See `folkmoot keys list`.\n{_entries(dict(admitted))}"
    files.write_private(access_file(project).with_name(_OUTSIDERS), text.encode())


def _entries(settings: Mapping[str, object]) -> str:
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())


def _secret(path: Path) -> bytes:
    if (saved := files.load(path)) is None:
        saved = {"secret": os.urandom(32).hex()}
        files.save(path, saved)
    return bytes.fromhex(saved["secret"])


def _certificate(role: Role, name: str, key: SigningKey) -> Certificate:
    return Certificate(role=role, name=name, signing_key=bytes(key.verify_key))
