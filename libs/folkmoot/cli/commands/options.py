"""What the commands share."""

from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from folkmoot.project.folder import Project

File = Annotated[
    Path | None,
    typer.Option("--file", "-f", help="The project's configuration.  [default: folkmoot.yaml]"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Report as JSON, one line an item.")]
TaskId = Annotated[str, typer.Argument(metavar="TASK", help="A task's id.")]


def project_of(context: typer.Context, file: Path | None) -> "Project":
    from folkmoot.project.folder import Project

    return Project(file or context.obj)


def finish(command: Coroutine[None, None, int | None]) -> None:
    import uvloop

    raise typer.Exit(uvloop.run(command) or 0)


def one_or_all(name: str, given: str | None, all: bool) -> str | None:
    """None stands for all."""
    if all == (given is not None):
        raise typer.BadParameter(f"give either {name} or --all")
    return given
