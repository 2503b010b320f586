"""Commands for keys and tokens."""

import time
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, project_of
from folkmoot.wire.errors import FolkmootError

app = typer.Typer(help="Manage keys and tokens.", no_args_is_help=True)


@app.command()
def token(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(help="publish[:TYPE], run[:FLOW], approve or audit.  [default: publish, run]"),
    ] = None,
    person: Annotated[
        str | None, typer.Option("--as", metavar="PERSON", help="Whom it approves as.")
    ] = None,
    expires: Annotated[str | None, typer.Option(metavar="DURATION", help="Such as 90d.")] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Make a gateway token. It is shown once, and replaces that caller's last."""
    from folkmoot.cli import terminal
    from folkmoot.flow.fields import milliseconds
    from folkmoot.project.tokens import DEFAULT_SCOPES, make_token

    try:
        until = time.time_ns() // 10**6 + milliseconds(expires) if expires else None
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--expires") from None
    scopes = [each.strip() for given in scope or DEFAULT_SCOPES for each in given.split(",")]
    made = make_token(project_of(context, file), name, scopes, person=person, expires=until)
    terminal.show(terminal.compact({"token": made}) if json else made)


@app.command()
def nats(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    scope: Annotated[
        list[str] | None, typer.Option(help="publish[:TYPE] or subscribe.  [default: publish]")
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Print a NATS credentials file. It is shown once, and replaces that caller's last."""
    import uvloop

    from folkmoot.cli import terminal
    from folkmoot.cli.credentials import make_credential
    from folkmoot.wire.subjects import intake

    project = project_of(context, file)
    scopes = [each.strip() for given in scope or ["publish"] for each in given.split(",")]
    made = uvloop.run(make_credential(project, name, scopes))
    try:
        url = project.nats_url
    except FolkmootError:  # The first `up` chooses the port.
        url = None
    if json:
        return terminal.show_json({"credentials": made, "url": url, "subject": intake(name)})
    print(made, end="")
    return terminal.say(f"{name} logs in at {url or 'the port of `services.nats`'}")


@app.command("list")
def list_tokens(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List the outside callers' tokens and NATS credentials."""
    from folkmoot.cli import terminal
    from folkmoot.cli.credentials import list_credentials
    from folkmoot.project import tokens

    project = project_of(context, file)
    rows = [["name", "kind", "scopes", "person", "expires"]]
    made = [{**each, "kind": "token"} for each in tokens.list_tokens(project)]
    for each in (*made, *list_credentials(project)):
        expires = terminal.moment(each["expires"]) if each["expires"] else None
        if json:
            terminal.show_json({**each, "expires": expires})
        scopes = ",".join(each["scopes"])
        rows.append([each["name"], each["kind"], scopes, each["person"] or "", expires or ""])
    if not json:
        terminal.show_table(rows)


@app.command()
def revoke(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    file: File = None,
    json: AsJson = False,
) -> None:
    """Revoke a caller's token and NATS credential, at once. Its tasks go on."""
    from folkmoot.cli import credentials, terminal

    credentials.revoke(project_of(context, file), name)
    terminal.show(terminal.compact({"revoked": name}) if json else f"{name} is revoked")


@app.command()
def root(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Print the root's public key, which is all that an outsider needs for `verify --trust`."""
    from folkmoot.cli import terminal
    from folkmoot.project.folder import never_started
    from folkmoot.project.keys import load_root, root_file

    path = root_file(project_of(context, file))
    if not path.exists():
        raise never_started()
    key = load_root(path).hex()
    terminal.show(terminal.compact({"root": key}) if json else key)
