"""A project's own keys: a root, an issuer, its owners, their agents, and every login."""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from nacl.signing import SigningKey

from folkmoot.bus.accounts import SYSTEM, Accounts
from folkmoot.bus.connection import ADMIN
from folkmoot.flow.owners import OwnerSpec
from folkmoot.identity.signing import certify
from folkmoot.identity.trust import parse
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import (
    Secrets,
    identity_file,
    key_folder,
    load_root,
    login_file,
    root_file,
)
from folkmoot.project.outsiders import envoy_file, outsiders
from folkmoot.project.tenancy import tenancy_of
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Role
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import (
    AUDITOR,
    CALLERS,
    PEOPLE,
    PLATFORM,
    PLATFORM_OWNER,
    REGISTRAR,
    STRANGERS,
)

INFERENCE = "inference"


class Authority:
    """The `authority` folder. Its root is needed only once, to certify the issuer."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.state / "authority"

    def found(self) -> None:
        project, certificate = self._project, self._folder / "issuer-certificate.json"
        if project.grant_file.parent.exists():
            message = "this folder is a team's in another project, and has no stack of its own"
            raise FolkmootError(
                Code.BAD_CONFIG, message, "Run an agent with `folkmoot serve NAME`."
            )
        needed = "issuer.json" if certificate.exists() else "root.json"
        if root_file(project).exists() and not (self._folder / needed).exists():
            message = f"{self._folder / needed} is missing, and a new key could not replace it"
            raise FolkmootError(Code.BAD_CONFIG, message, "Restore it from a backup.")
        if certificate.exists() and not (self._folder / "root.json").exists():
            return
        files.write_private(project.state / ".gitignore", b"*\n")
        root, issuer = (SigningKey(self.secret(name)) for name in ("root", "issuer"))
        signed = certify(_certificate(Role.ISSUER, "issuer", issuer), by=root)
        files.save(root_file(project), {"root": bytes(root.verify_key).hex()})
        files.save(certificate, {"certificate": signed.SerializeToString().hex()})

    @cached_property
    def root(self) -> bytes:
        return load_root(root_file(self._project))

    @cached_property
    def issuer_certificate(self) -> Signed:
        if (saved := files.load(self._folder / "issuer-certificate.json")) is None:
            raise self._project.never_started()
        return parse(Signed, bytes.fromhex(saved["certificate"]))

    @cached_property
    def issuer(self) -> SigningKey:
        if not (self._folder / "issuer.json").exists():
            message = "this needs the issuer's key, which is not in this state folder"
            raise FolkmootError(Code.BAD_CONFIG, message, "Run it where the keys were made.")
        return SigningKey(self.secret("issuer"))

    def owner(self, name: str) -> SigningKey:
        return SigningKey(self.secret(f"owners/{name}"))

    def certify_owner(self, certificate: Certificate) -> Signed:
        return certify(certificate, by=self.issuer)

    def secret(self, name: str) -> bytes:
        """Made if it is missing, and encrypted if a passphrase has been set since."""
        path = self._folder / f"{name}.json"
        saved = files.load(path) or {"secret": os.urandom(32).hex()}
        files.save(path, saved, secret=True)
        return bytes.fromhex(saved["secret"])


def members(project: Project) -> dict[str, str]:
    """Everyone who gets a key, and its owner."""
    agents = {name: agent.owner for name, agent in project.config.agents.items()}
    people = dict.fromkeys(project.config.people, PEOPLE)
    return {**dict.fromkeys((*PLATFORM, INFERENCE), PLATFORM_OWNER), **people, **agents}


def access_file(project: Project) -> Path:
    """What nats-server's configuration includes, to admit this project's logins."""
    return project.state / "nats" / "access.conf"


def charter_file(project: Project) -> Path:
    """What the registrar works from: the secret behind the accounts, and the members' chains."""
    return key_folder(project, REGISTRAR) / "charter.json"


def issue_keys(project: Project) -> None:
    """Make the keys that are missing, and certify all of them. No key is ever replaced."""
    authority = Authority(project)
    authority.found()
    accounts, chains = accounts_of(project), []
    inference_token = authority.secret("inference").hex()
    for name, chain, secrets in _certified(project, authority):
        granted = {"inference_token": inference_token}
        if name in (*CALLERS, AUDITOR):
            granted["subject_key"] = authority.secret("subjects").hex()
        login = None
        if name in project.config.agents:
            agent = parse(Certificate, chain.agent.body)
            login = accounts.agent_login(name, agent.login_key, agent.generation)
        secrets.save(project, chain, authority.root, login, **granted)
        chains.append(chain.SerializeToString().hex())

    charter = {"bus": authority.secret("bus").hex(), "chains": chains}
    files.save(charter_file(project), charter | {"agents": [*project.config.agents]}, secret=True)
    for name in (ADMIN, *PLATFORM):
        login = accounts.platform_credentials(name)
        files.write_private(login_file(project, name), login.encode(), secret=True)
    tenancy = tenancy_of(project)
    login = tenancy.system_login if tenancy else accounts.platform_credentials(SYSTEM)
    files.write_private(system_login_file(project), login.encode(), secret=True)
    if tenancy:
        tenancy.save(project)  # A passphrase may have been set since.
        return
    settings = accounts.server_settings(str(access_file(project).with_name("accounts")))
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
    files.write_private(access_file(project), "".join(lines).encode())


def system_login_file(project: Project) -> Path:
    return key_folder(project, REGISTRAR) / "system.creds"


def accounts_of(project: Project) -> Accounts:
    return Accounts(Authority(project).secret("bus"))


def strangers_keys(accounts: Accounts, generation: int) -> tuple[SigningKey, bytes]:
    """The strangers' owner's key, and the seed of the login that they share, which is public."""
    key, seed = (accounts.derive(f"{STRANGERS}.{use}.{generation}") for use in ("key", "login"))
    return SigningKey(key), seed


def admit_outsiders(project: Project) -> None:
    """Give the gateway its login to each one's account."""
    accounts = accounts_of(project)
    for each in outsiders(project).values():
        files.write_private(envoy_file(project, each.name), accounts.envoy(each.account).encode())


def _certified(project: Project, authority: Authority) -> Iterator[tuple[str, Chain, Secrets]]:
    owners: dict[str, list[str]] = {}
    for name, owner in sorted(members(project).items()):
        owners.setdefault(owner, []).append(name)
    for owner, names in owners.items():
        key, limits = authority.owner(owner), project.config.owners.get(owner, OwnerSpec())
        owned = _certificate(Role.OWNER, owner, key)
        owned.MergeFrom(
            Certificate(names=names, skills=limits.skills, rate=limits.rate, storage=limits.storage)
        )
        above = authority.issuer_certificate, authority.certify_owner(owned)
        for name in names:
            secrets = Secrets.of(files.load(identity_file(project, name)) or {})
            yield name, secrets.chain(name, *above, by=key), secrets


def _certificate(role: Role, name: str, key: SigningKey) -> Certificate:
    return Certificate(role=role, name=name, signing_key=bytes(key.verify_key))
