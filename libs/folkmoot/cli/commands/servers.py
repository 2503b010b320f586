"""The `keys` commands that concern servers: their certificates, and joining another's NATS."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, project_of

app = typer.Typer()


@app.command()
def tls(
    context: typer.Context,
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A further name or address that clients connect to."),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Make or renew the certificates of NATS, the gateway and the auditor, from a private CA."""
    from folkmoot.cli import terminal
    from folkmoot.project.ca import Ca

    project = project_of(context, file)
    if not project.read(tolerant=True).config.tls:
        raise typer.BadParameter(f"TLS is off. Put `tls: true` in {project.file.name} first.")
    ca = Ca(project)
    expires = ca.issue(host or ()).date().isoformat()
    if json:
        return terminal.show_json(
            {"ca": str(project.ca_file), "hosts": ca.hosts, "expires": expires}
        )
    terminal.show(f"{', '.join(ca.hosts)} are certified until {expires}, by {project.ca_file}")
    return terminal.say("A server takes its new certificate when it next starts.")


@app.command()
def join(
    context: typer.Context,
    signing_key: Annotated[
        Path, typer.Option(metavar="FILE", help="The seed of an operator signing key.")
    ],
    system_creds: Annotated[
        Path, typer.Option(metavar="FILE", help="A login to the system account.")
    ],
    storage: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The most that the streams may take.")
    ] = None,
    file: File = None,
) -> None:
    """Use a NATS deployment that somebody else administers."""
    from folkmoot.cli import terminal
    from folkmoot.flow.owners import OwnerSpec
    from folkmoot.project.authority import Authority
    from folkmoot.project.tenancy import Tenancy

    try:
        most = OwnerSpec.model_validate({"storage": storage}).storage or -1
    except ValueError:
        raise typer.BadParameter("write it like 20GB.", param_hint="--storage") from None
    project, tenancy = project_of(context, file), Tenancy.read(signing_key, system_creds, most)
    Authority(project).found()
    tenancy.save(project)
    terminal.say("Set FOLKMOOT_NATS_URL to its servers, and run `folkmoot up` or `provision`.")
