"""Commands that prove the record, to its keepers and to outsiders."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, TaskId, finish, project_of

app = typer.Typer()


@app.command()
def verify(
    context: typer.Context,
    what: Annotated[
        str | None,
        typer.Argument(
            metavar="[TASK|FILE]",
            help="A task's id, or a bundle, contract, quorum certificate or receipt for erasing.",
        ),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every task in the record.")] = False,
    trust: Annotated[
        str | None,
        typer.Option(metavar="ROOT", help="The root's key, or its file.  [default: the project's]"),
    ] = None,
    since: Annotated[
        Path | None,
        typer.Option(metavar="CHECKPOINT", help="An earlier checkpoint that the log must extend."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Another quorum certificate, which may contradict it."),
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Whom a receipt must be about.")
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Check that a task's record is signed, whole, and decided as its inputs demand."""
    from folkmoot.cli.proving import proofs

    if (what is None) != every:
        raise typer.BadParameter("give a task's id, a bundle or --all")
    if every and (against or subject is not None):
        raise typer.BadParameter("--against and --subject go with a file")
    project = partial(project_of, context, file)
    finish(proofs.verify(project, what, trust, since, against, subject, json=json))


@app.command()
def export(
    context: typer.Context,
    task: TaskId,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The zip to write.")
    ],
    since: Annotated[
        list[Path] | None,
        typer.Option(metavar="CHECKPOINT", help="A checkpoint that its reader holds. May repeat."),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Write a task's record and proofs as a bundle, which anyone can verify offline."""
    from folkmoot.cli.proving import exporting

    finish(exporting.export(project_of(context, file), task, output, since or [], json=json))


@app.command()
def contract(
    context: typer.Context,
    task: TaskId,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The JSON file to write.")
    ],
    step: Annotated[str | None, typer.Option(help="Only the contract of this step.")] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Write what a negotiation's parties signed, as a proof that each can be handed."""
    from folkmoot.cli.proving import contracts

    finish(contracts.write(project_of(context, file), task, step, output, json=json))


@app.command()
def checkpoint(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Print the log's latest signed checkpoint, to be published elsewhere."""
    from folkmoot.cli.proving import exporting

    finish(exporting.checkpoint(project_of(context, file), json=json))
