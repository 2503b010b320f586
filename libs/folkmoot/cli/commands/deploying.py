"""Commands that describe a project to Docker Compose and to Kubernetes."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import File, project_of

app = typer.Typer(help="Write the files that run a project in containers.", no_args_is_help=True)

Source = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="A clone of Folkmoot.  [default: the one that is running]"),
]


@app.command()
def compose(context: typer.Context, source: Source = None, file: File = None) -> None:
    """Write compose.yaml beside folkmoot.yaml."""
    from folkmoot.cli.deploying import source_folder
    from folkmoot.cli.deploying.compose import write_compose

    write_compose(project_of(context, file), source_folder(source))


@app.command()
def kubernetes(
    context: typer.Context,
    image: Annotated[str, typer.Option(metavar="NAME:TAG", help="The project's image.")],
    source: Source = None,
    file: File = None,
) -> None:
    """Make the keys in FOLKMOOT_STATE, and a kustomization there."""
    from folkmoot.cli.deploying import source_folder
    from folkmoot.cli.deploying.kubernetes import write_kustomization

    write_kustomization(project_of(context, file), source_folder(source), image)
