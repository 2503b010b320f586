"""Commands that read the record."""

import contextlib
from pathlib import Path
from typing import Annotated, Literal

import typer

from folkmoot.cli.commands.options import AsJson, File, TaskId, finish, project_of

app = typer.Typer()


@app.command()
def explain(
    context: typer.Context,
    task: TaskId,
    format: Annotated[
        Literal["svg", "dot", "prov"] | None,
        typer.Option(case_sensitive=False, help="Write its graph instead. prov is W3C PROV-JSON."),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Tell who asked, bid, voted and answered in a task, with time and tokens."""
    from folkmoot.cli.auditing.explaining import explain_task

    if json and format in ("svg", "dot"):
        raise typer.BadParameter(f"give either --json or --format {format}")
    finish(explain_task(project_of(context, file), task, format, json=json))


@app.command()
def replay(
    context: typer.Context,
    task: TaskId,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Leave out an agent and its facts, or a person."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="STEP=VALUE", help="A step's result, as JSON or text."),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Run skills and models for answers not recorded.")
    ] = False,
    rerun: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Ask today's code of this agent anew. Implies --live."),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Run a task again from its record, as it was or with a change. No effect is caused."""
    from folkmoot.cli.auditing.replaying import replay_task

    project = project_of(context, file)
    changes = without or (), settings or (), rerun or ()
    finish(replay_task(project, task, *changes, live=live or bool(rerun), json=json))


@app.command()
def blame(
    context: typer.Context,
    what: Annotated[
        str,
        typer.Argument(metavar="TASK|FILE", help="A task, its bundle, or another system's run."),
    ],
    against: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="For a task: one that ended well, on the same input."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For a file: the judge. One of the project's models, an OpenAI-compatible URL, "
            "or `none` for heuristics.",
        ),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Name the agent and the step that an outcome turned on."""
    from folkmoot.project.folder import CONFIG_NAME

    has_project = bool(file or context.obj) or Path(CONFIG_NAME).is_file()
    is_file = _is_file(what, has_project=has_project)
    if is_file and against is not None:
        raise typer.BadParameter("--against is for a task, and this is a file")
    if is_file and not _is_zip(Path(what)):
        from folkmoot.cli.auditing.foreign import blame_file

        project = project_of(context, file) if has_project else None
        finish(blame_file(Path(what), project, model, json=json))
    elif model is not None:
        raise typer.BadParameter("--model is for other systems' runs. A task is blamed by replays")
    else:
        from folkmoot.cli.auditing.replaying import blame_bundle, blame_task

        if is_file:
            finish(blame_bundle(Path(what), json=json))
        else:
            finish(blame_task(project_of(context, file), what, against, json=json))


def _is_zip(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _is_file(what: str, *, has_project: bool) -> bool:
    """Or is meant as one. A task's id may hold a slash too."""
    with contextlib.suppress(OSError):  # Too long for a file's name.
        if Path(what).exists() and not Path(what).is_dir():
            return True
    return what.lower().endswith((".json", ".jsonl", ".zip")) or ("/" in what and not has_project)


@app.command()
def alerts(
    context: typer.Context,
    id: Annotated[str | None, typer.Argument(help="One alert, to show with its evidence.")] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only alerts that stand.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Lift what that alert led to.")] = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """List what the monitor has found, and the messages that were refused."""
    from folkmoot.cli.auditing.alerts import list_alerts, show_alert

    if id is not None:
        finish(show_alert(project_of(context, file), id, clear=clear, json=json))
    elif clear:
        raise typer.BadParameter("name the alert, as in `folkmoot alerts ID --clear`")
    else:
        finish(list_alerts(project_of(context, file), only_open=only_open, json=json))
