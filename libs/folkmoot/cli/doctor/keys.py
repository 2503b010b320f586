"""The keys in the state folder: who can read them, and whether the root vouches for them."""

from collections.abc import Iterator

from folkmoot.identity.trust import Trust
from folkmoot.project.authority import members
from folkmoot.project.folder import Project
from folkmoot.project.keys import identity_file, load_keys, load_root, root_file
from folkmoot.wire.errors import FolkmootError

from .finding import Check, Finding

KEYS = Check("keys")

_PROVISION = "Run `folkmoot provision keys`."


def check(project: Project) -> list[Finding]:
    try:
        root = load_root(root_file(project))
    except (FolkmootError, ValueError):
        message = f"{root_file(project)} is missing or damaged"
        return [KEYS.failure(message, f"{_PROVISION} If there was one, restore it from a backup.")]
    found = [*_modes(project), *_chains(project, root)]
    if not project.runs_nats and (secret := project.state / "authority" / "root.json").exists():
        found.append(KEYS.warning("the root's private key is online", f"Keep {secret} offline."))
    return KEYS.unless(found, f"{len(members(project))} keys are private, and lead to the root")


def _modes(project: Project) -> Iterator[Finding]:
    for folder in ("authority", "keys"):
        for path in sorted((project.state / folder).rglob("*")):
            if path.is_file() and (mode := path.stat().st_mode & 0o777) & 0o077:
                yield KEYS.failure(f"{path} has mode {mode:04o}", "Run `chmod 600` on it.")


def _chains(project: Project, root: bytes) -> Iterator[Finding]:
    for name, owner in members(project).items():
        if not (path := identity_file(project, name)).exists():
            yield KEYS.failure(f"{name} has no key", _PROVISION)
            continue
        try:
            keys = load_keys(project, name)
            identity = Trust(root).admit(keys.chain)
        except FolkmootError as error:
            yield KEYS.failure(f"{name}: {error.message}", error.remedy or _PROVISION)
        except (KeyError, TypeError, ValueError):
            yield KEYS.failure(f"{path} is damaged", "Restore it from a backup.")
        else:
            certified = identity.name, identity.owner, identity.key, keys.root
            if certified != (name, owner, keys.signer.key.verify_key, root):
                message = f"{name}'s certificate is for another key, name, owner or root"
                yield KEYS.failure(message, _PROVISION)
