"""`keys nats`, and revoking what it made. A running server is told at once."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from folkmoot.bus.access import outsider_rights
from folkmoot.cli.terminal import say
from folkmoot.flow.fields import suggest
from folkmoot.project.authority import accounts_of, admit_outsiders
from folkmoot.project.folder import Project
from folkmoot.project.outsiders import SUBSCRIBE, Outsider, outsiders
from folkmoot.project.provision import open_system, provision_outsiders
from folkmoot.project.tokens import JUDGE, PUBLISH, check_name, list_tokens, revoke_token
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_PATIENCE_SECONDS = 20
_SCOPE = re.compile(rf"({PUBLISH}|{JUDGE})(:.+)?|{SUBSCRIBE}")


async def make_credential(project: Project, caller: str, scopes: Sequence[str]) -> str:
    """A caller has one: this one replaces any before it."""
    check_name(project, caller)
    for scope in scopes:
        if not _SCOPE.fullmatch(scope):
            message = f"a NATS credential has no scope {scope!r}"
            remedy = suggest(scope, [PUBLISH, JUDGE, SUBSCRIBE])
            raise FolkmootError(Code.INVALID_INPUT, message, remedy)
    kinds = {scope.partition(":")[0] for scope in scopes}
    sends = bool(kinds & {PUBLISH, JUDGE})
    rights = outsider_rights(caller, publish=sends, subscribe=SUBSCRIBE in kinds)
    with _changing(project):
        before = outsiders(project).get(caller)
        outsider = before or Outsider(caller, os.urandom(16).hex(), [], None, [])
        key, credential = accounts_of(project).outsider(caller, outsider.account, rights)
        replace(_revoked(outsider), key=key, scopes=list(scopes)).save(project)
        admit_outsiders(project)
        await _tell_the_server(project)
    return credential


def list_credentials(project: Project) -> list[dict[str, Json]]:
    """In the form in which tokens are listed."""
    return [
        {"name": each.name, "scopes": each.scopes, "person": None, "expires": None, "kind": "nats"}
        for each in outsiders(project).values()
        if each.key
    ]


async def revoke(project: Project, caller: str) -> None:
    """Whichever it has of a token and a credential."""
    has_credential = any(each["name"] == caller for each in list_credentials(project))
    if not has_credential or any(each["name"] == caller for each in list_tokens(project)):
        revoke_token(project, caller)
    if has_credential:
        with _changing(project):
            _revoked(outsiders(project)[caller]).save(project)
            await _tell_the_server(project)


def _revoked(outsider: Outsider) -> Outsider:
    return replace(outsider, key=None, revoked=[*outsider.revoked, *filter(None, [outsider.key])])


@contextlib.contextmanager
def _changing(project: Project) -> Iterator[None]:
    """One at a time, or an older list of accounts could undo a revocation."""
    project.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (project.state / "outsiders.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


async def _tell_the_server(project: Project) -> None:
    try:
        async with open_system(project, wait=0):
            pass
    except FolkmootError as error:
        if error.code != Code.UNREACHABLE:
            raise
        return say("This takes effect when the stack next starts.")
    return await provision_outsiders(project, _PATIENCE_SECONDS)
