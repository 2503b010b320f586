"""Commands that erase a person's content, and that keep it from being erased."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, project_of

app = typer.Typer()
holds = typer.Typer(help="Keep a person's content from being erased.", no_args_is_help=True)
app.add_typer(holds, name="holds")

_SUBJECT = typer.Option(metavar="PERSON", help="The person, as their tasks and events name them.")
Subject = Annotated[str, _SUBJECT]
AnySubject = Annotated[str | None, _SUBJECT]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The hold's name, such as a case's.")]


@app.command()
def erase(
    context: typer.Context,
    subject: Subject,
    force: Annotated[
        bool, typer.Option("--force", help="Cancel their unfinished tasks, and erase those too.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the signed receipt here.")
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Remove one person's content, for good. Proofs still hold, as `redacted`."""
    from folkmoot.cli.erasure import erasing

    finish(erasing.erase(project_of(context, file), subject, output, force=force, json=json))


@holds.command()
def place(
    context: typer.Context, name: Name, subject: Subject, file: File = None, json: AsJson = False
) -> None:
    """Place a legal hold on a person. One hold may be placed on several."""
    from folkmoot.cli.erasure import erasing

    finish(erasing.place_hold(project_of(context, file), name, subject, json=json))


@holds.command("list")
def list_holds(
    context: typer.Context, subject: AnySubject = None, file: File = None, json: AsJson = False
) -> None:
    """List the holds in force."""
    from folkmoot.cli.erasure import erasing

    finish(erasing.list_holds(project_of(context, file), subject, json=json))


@holds.command()
def release(context: typer.Context, name: Name, file: File = None, json: AsJson = False) -> None:
    """Release a hold, for everyone whom it is on. This erases nothing."""
    from folkmoot.cli.erasure import erasing

    finish(erasing.release_hold(project_of(context, file), name, json=json))
