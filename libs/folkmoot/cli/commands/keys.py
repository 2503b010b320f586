"""Commands for keys and tokens."""

import time
from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, project_of
from folkmoot.wire.errors import FolkmootError

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="[default: standard output]")
]

app = typer.Typer(help="Manage keys and tokens.", no_args_is_help=True)


@app.command()
def token(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(
            help="publish[:TYPE], run[:FLOW], feedback[:FLOW], approve or audit.  "
            "[default: publish, run]"
        ),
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
    project = project_of(context, file).without_secrets()
    made = make_token(project, name, scopes, person=person, expires=until)
    terminal.show(terminal.compact({"token": made}) if json else made)


@app.command()
def nats(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(help="publish[:TYPE], feedback[:FLOW] or subscribe.  [default: publish]"),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Print a NATS credentials file. It is shown once, and replaces that caller's last."""
    import uvloop

    from folkmoot.cli import terminal
    from folkmoot.cli.keys.credentials import make_credential
    from folkmoot.wire.subjects import intake

    project = project_of(context, file).without_secrets()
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


@app.command()
def request(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The team, or a stranger's agent.")
    ] = None,
    output: Output = None,
    fresh: Annotated[bool, typer.Option("--new-key", help="Once the last is revoked.")] = False,
    file: File = None,
) -> None:
    """Make a team's key, and a request to join with it. A stranger's asks a team to vouch."""
    from folkmoot.cli.keys import joining, strangers

    if strangers.is_stranger(project := project_of(context, file)):
        return strangers.introduce(project, name, output)
    return joining.request(project, name, output, fresh=fresh)


@app.command()
def issue(
    context: typer.Context,
    request: Annotated[Path, typer.Argument(metavar="REQUEST", help="From `keys request`.")],
    output: Output = None,
    url: Annotated[str | None, typer.Option(help="Of NATS, as the team reaches it.")] = None,
    file: File = None,
) -> None:
    """Certify a team within its limits, and write its grant. A team vouches for a stranger."""
    from folkmoot.cli.keys import joining, strangers
    from folkmoot.project.team import Team

    if grant := (team := Team(project_of(context, file))).grant:
        return strangers.vouch(team, grant, request, output)
    return finish(joining.issue(team.project, request, output, url))


@app.command()
def invite(
    context: typer.Context,
    output: Output = None,
    url: Annotated[str | None, typer.Option(help="Of NATS, as strangers reach it.")] = None,
    file: File = None,
) -> None:
    """Open enrolment within the limits of `owners.strangers`, and write the public invitation."""
    from folkmoot.cli.keys import strangers

    finish(strangers.invite(project_of(context, file), output, url))


@app.command()
def enrol(
    context: typer.Context,
    grant: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A grant, invitation or voucher. Needed once."),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Make, certify and enrol a key for each agent here that has none."""
    from folkmoot.cli.keys import joining, strangers

    project = project_of(context, file)
    finish(
        (strangers if strangers.is_stranger(project) else joining).enrol(project, grant, json=json)
    )


@app.command()
def rotate(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="AGENT")],
    overlap: Annotated[
        str, typer.Option(metavar="DURATION", help="How long the old key is good, at least.")
    ] = "1m",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Give an agent a new key. Its processes change over as they run."""
    from folkmoot.cli.keys import keyring

    finish(keyring.rotate(project_of(context, file), name, overlap, json=json))


@app.command()
def revoke(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="An agent, owner, person, key or outside caller.")
    ],
    since: Annotated[
        int,
        typer.Option(
            "--compromised-since",
            metavar="POSITION",
            min=0,
            max=2**61,
            help="Disown what it signed from this message on.",
        ),
    ] = 0,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Revoke keys, or a caller's token and NATS credential, at once."""
    from folkmoot.cli.keys import keyring

    keyring.revoke(project_of(context, file), name, since, json=json)


@app.command("list")
def list_keys(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List the owners, the agents' keys, and the outside callers."""
    from folkmoot.cli.keys import keyring

    finish(keyring.list_all(project_of(context, file), json=json))


@app.command()
def root(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Print the root's public key, which is all that an outsider needs for `verify --trust`."""
    from folkmoot.cli import terminal
    from folkmoot.project.keys import load_root, root_file

    path = root_file(project := project_of(context, file))
    if not path.exists():
        raise project.never_started()
    key = load_root(path).hex()
    terminal.show(terminal.compact({"root": key}) if json else key)
