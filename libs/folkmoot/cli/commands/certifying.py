"""The command that checks quorum certificates."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, project_of

app = typer.Typer()


@app.command()
def certificate(
    context: typer.Context,
    results: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="JSON that holds a step's result.")
    ],
    trust: Annotated[
        str | None,
        typer.Option(metavar="ROOT", help="The root's key, or its file.  [default: the project's]"),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Check quorum certificates, and name the owners that signed two for one decision."""
    from folkmoot.cli.anchors import read_root
    from folkmoot.cli.certificates import judge
    from folkmoot.cli.proofs import default_root

    root = default_root(partial(project_of, context, file)) if trust is None else read_root(trust)
    raise typer.Exit(judge(results, root, json=json))
