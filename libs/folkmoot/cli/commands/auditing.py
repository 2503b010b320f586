"""Commands that read the record."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, TaskId, finish, project_of

app = typer.Typer()


@app.command()
def explain(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Tell who asked, bid, voted and answered in a task, with time and tokens."""
    from folkmoot.cli import audit

    finish(audit.explain_task(project_of(context, file), task, json=json))


@app.command()
def verify(
    context: typer.Context,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="A task's id.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every task in the record.")] = False,
    trust: Annotated[
        Path | None, typer.Option(metavar="ROOT", help="A root.pub.  [default: the project's]")
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Check a task's signatures and causes, and that each decision follows from its inputs."""
    from folkmoot.cli import audit

    if (task is None) != every:
        raise typer.BadParameter("give either a task's id or --all")
    finish(audit.verify_tasks(project_of(context, file), task, trust, json=json))


@app.command()
def alerts(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List the messages that were refused, and who published them."""
    from folkmoot.cli import audit

    finish(audit.list_alerts(project_of(context, file), json=json))
