"""Commands for what could not be delivered to a destination."""

from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, one_or_all, project_of

Id = Annotated[str | None, typer.Argument(metavar="[ID]", help="As `deliveries` lists it.")]
All = Annotated[bool, typer.Option("--all", help="Every one.")]
To = Annotated[str | None, typer.Option(metavar="DESTINATION", help="Only this one's.")]
Waiting = Annotated[bool, typer.Option("--waiting", help="Those still being tried, instead.")]

app = typer.Typer(invoke_without_command=True)


@app.callback()
def deliveries(
    context: typer.Context,
    to: To = None,
    waiting: Waiting = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """List the results and events that could not be delivered to a destination."""
    context.obj = file or context.obj
    if context.invoked_subcommand is None:
        from folkmoot.cli.events.deliveries import Deliveries

        finish(Deliveries(project_of(context, file), None, to, waiting, json).show())
    elif to or waiting:
        raise typer.BadParameter(f"put --to and --waiting after {context.invoked_subcommand}")


@app.command()
def redrive(
    context: typer.Context,
    id: Id = None,
    all: All = False,
    to: To = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Try failed deliveries afresh."""
    from folkmoot.cli.events.deliveries import Deliveries

    chosen = one_or_all("ID", id, all)
    finish(Deliveries(project_of(context, file), chosen, to, False, json).redrive())


@app.command()
def discard(
    context: typer.Context,
    id: Id = None,
    all: All = False,
    to: To = None,
    waiting: Waiting = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Drop failed deliveries for good."""
    from folkmoot.cli.events.deliveries import Deliveries

    chosen = one_or_all("ID", id, all)
    finish(Deliveries(project_of(context, file), chosen, to, waiting, json).discard())
