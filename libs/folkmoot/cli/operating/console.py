"""`console` makes a token that soon expires, and hands it to a browser."""

import contextlib
import secrets
import socket
import webbrowser
from urllib.parse import quote, urlsplit

from folkmoot.cli.operating.status import gateway_addresses
from folkmoot.cli.terminal import say, show, show_json
from folkmoot.flow.fields import milliseconds
from folkmoot.host.member import now
from folkmoot.project.folder import Project
from folkmoot.project.tokens import APPROVE, AUDIT, list_tokens, make_token, revoke_token
from folkmoot.wire.errors import Code, FolkmootError

_PREFIX = "console-"


def open_console(project: Project, task: str, person: str | None, life: str, *, json: bool) -> None:
    try:
        expires = now() + milliseconds(life)
    except ValueError as error:
        raise FolkmootError(Code.INVALID_INPUT, f"--expires: {error}") from None
    gateway = gateway_addresses(project)["http"]
    _require_listening(project, gateway)
    _drop_expired(project)

    # Each has a name of its own, or opening a second console would sign the first one out.
    name, scopes = _PREFIX + secrets.token_hex(4), (AUDIT, APPROVE) if person else (AUDIT,)
    token = make_token(project.without_secrets(), name, scopes, person=person, expires=expires)
    page = f"tasks/{quote(task, safe='', errors='replace')}" if task else "tasks"
    url = f"{gateway}/console/#/{page}?token={token}"  # Browsers send no fragment.
    if json:
        show_json({"url": url, "name": name, "expires": expires})
    elif webbrowser.open(url):
        say(f"opened {gateway}/console/ for {life}, with the token {name}")
    else:
        say(f"found no browser; open this within {life}, and keep it to yourself")
        show(url)


def _require_listening(project: Project, gateway: str) -> None:
    """A gateway in another container has an address that only the browser can reach."""
    if project.ports_file.exists():
        address = urlsplit(gateway)
        try:
            socket.create_connection((address.hostname, address.port or 80), timeout=5).close()
        except OSError:
            raise project.never_started() from None


def _drop_expired(project: Project) -> None:
    for each in list_tokens(project):
        if each["name"].startswith(_PREFIX) and each["expires"] and each["expires"] < now():
            with contextlib.suppress(FolkmootError, FileNotFoundError):  # Another was quicker.
                revoke_token(project, each["name"])
