"""Commands for events: sending them, and those that led to nothing."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, one_or_all, project_of

Key = Annotated[str | None, typer.Argument(metavar="[EVENT]", help="As `events` lists it.")]
All = Annotated[bool, typer.Option("--all", help="Every kept event.")]

app = typer.Typer()
kept = typer.Typer(invoke_without_command=True)
app.add_typer(kept, name="events")


@app.command()
def publish(
    context: typer.Context,
    type: Annotated[str | None, typer.Argument(metavar="[TYPE]", help="The event's type.")] = None,
    data: Annotated[str | None, typer.Option(metavar="JSON", help="One event's data.")] = None,
    each: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CloudEvents; or with TYPE, a row of data for each."),
    ] = None,
    id: Annotated[
        str | None, typer.Option(help="The event's id; with --each, a prefix for the rows'.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The event's source.")] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Whom it is about, or ${data.FIELD}.")
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Send an event, or one for each row of a CSV, TSV, JSON, JSON Lines or xlsx file."""
    from folkmoot.cli.events.publish import Sending, publish_each, publish_one

    if each and data is not None:
        raise typer.BadParameter("give --data JSON or --each FILE, not both")
    if not type and (not each or id or source or subject):
        raise typer.BadParameter("give a TYPE, or only --each FILE, for a file of CloudEvents")
    sending = Sending(project_of(context, file), type, id, source, subject, json)
    finish(publish_each(sending, each) if each else publish_one(sending, data or "null"))


@kept.callback()
def events(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List the events that are kept, as nothing matched them or a trigger could not map them."""
    context.obj = file or context.obj
    if context.invoked_subcommand is None:
        from folkmoot.cli.events.kept import list_kept

        finish(list_kept(project_of(context, file), json=json))


@kept.command()
def redrive(
    context: typer.Context,
    event: Key = None,
    all: All = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Put kept events through today's triggers. No task that they started runs again."""
    from folkmoot.cli.events import kept

    chosen = one_or_all("EVENT", event, all)
    finish(kept.redrive(project_of(context, file), chosen, json=json))


@kept.command()
def discard(
    context: typer.Context,
    event: Key = None,
    all: All = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Drop kept events for good."""
    from folkmoot.cli.events import kept

    chosen = one_or_all("EVENT", event, all)
    finish(kept.discard(project_of(context, file), chosen, json=json))
