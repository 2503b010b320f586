"""Commands for keys and tokens."""

from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, project_of

app = typer.Typer(help="Manage keys and tokens.", no_args_is_help=True)


@app.command()
def token(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    file: File = None,
    json: AsJson = False,
) -> None:
    """Make a gateway token. It is shown once, and replaces that caller's last."""
    from folkmoot.cli import terminal
    from folkmoot.project.tokens import make_token

    made = make_token(project_of(context, file), name)
    terminal.show(terminal.compact({"token": made}) if json else made)
