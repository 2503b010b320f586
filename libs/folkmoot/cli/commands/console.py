"""The command that opens the console."""

from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, project_of

app = typer.Typer()


@app.command()
def console(
    context: typer.Context,
    task: Annotated[str, typer.Argument(metavar="[TASK]", help="Open this task's page.")] = "",
    person: Annotated[
        str | None,
        typer.Option("--as", metavar="PERSON", help="Who signs answers.  [default: operator]"),
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Answer nothing.")] = False,
    expires: Annotated[str, typer.Option(metavar="DURATION", help="The token's life.")] = "1h",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Open the web console. With --json, print its address and open no browser."""
    from folkmoot.cli.operating.console import open_console
    from folkmoot.wire.subjects import OPERATOR

    if person and read_only:
        raise typer.BadParameter("give either --as or --read-only")
    answering = None if read_only else person or OPERATOR
    open_console(project_of(context, file), task, answering, expires, json=json)
