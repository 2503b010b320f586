"""The commands that attach the true outcome to a task, and show what has been learned."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, project_of

app = typer.Typer()


@app.command()
def feedback(
    context: typer.Context,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="A task's id.")] = None,
    expected: Annotated[
        str | None, typer.Option(metavar="JSON", help="The right output, or some of its fields.")
    ] = None,
    right: Annotated[
        bool | None, typer.Option("--right/--wrong", help="Whether its output was right.")
    ] = None,
    score: Annotated[float | None, typer.Option(help="How good it was, from 0 to 1.")] = None,
    note: Annotated[str, typer.Option(help="Why, for the record.")] = "",
    each: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows of task, and expected, right, score or note."),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Say how a task should have ended. Say it again to correct it."""
    from folkmoot.cli.running import feedback

    if each and (task or note or (expected, right, score) != (None, None, None)):
        raise typer.BadParameter("with --each, the file names the tasks and their outcomes")
    if each:
        finish(feedback.give_each(project_of(context, file), each, json=json))
    if not task:
        raise typer.BadParameter("give either TASK or --each FILE")
    if (expected, right, score) == (None, None, None):
        raise typer.BadParameter("give --expected JSON, --right, --wrong or --score")
    said = {"expected": feedback.value_of(expected), "right": right, "score": score, "note": note}
    finish(feedback.give_one(project_of(context, file), task, said, json=json))


@app.command()
def standing(
    context: typer.Context,
    skill: Annotated[str, typer.Argument(metavar="[SKILL]", help="Only this one.")] = "",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Show how each owner and agent has lately done at each skill."""
    from folkmoot.cli.running import standing

    finish(standing.list_standings(project_of(context, file), skill, json=json))
