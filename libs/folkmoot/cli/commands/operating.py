"""Commands for a project and its stack."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, project_of

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Made if need be.")] = Path(),
) -> None:
    """Start a project: two agents, a flow and a test."""
    from folkmoot.cli import scaffold

    scaffold.init(folder)


@app.command()
def check(
    context: typer.Context,
    explore: Annotated[
        bool, typer.Option("--explore", help="Ask too whether a flow can hang, and show how.")
    ] = False,
    reach: Annotated[
        str | None,
        typer.Option(
            metavar="STEP",
            help="Ask instead whether this step id, skill or flow can begin with no approval.",
        ),
    ] = None,
    without: Annotated[
        str | None,
        typer.Option(metavar="APPROVAL", help="Count only the approval with this id or group."),
    ] = None,
    flow: Annotated[str | None, typer.Option(metavar="NAME", help="Explore only this one.")] = None,
    states: Annotated[int, typer.Option(min=1, help="Give up on a flow after so many.")] = 20_000,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Find every mistake that can be found without running anything."""
    from folkmoot.cli.checking import check

    if without and not reach:
        raise typer.BadParameter("name the step with --reach", param_hint="--without")
    project, then = project_of(context, file), None
    if explore or reach or flow:
        from folkmoot.cli.checking import explore as exploring

        question = exploring.Question(flow, reach, without, states)
        then = partial(exploring.explore, project, question, json=json)
    finish(check.check(project, json=json, then=then))


@app.command()
def schema() -> None:
    """Print the JSON Schema of folkmoot.yaml, which gives an editor completion."""
    from folkmoot.cli import scaffold

    print(scaffold.schema(), end="")


@app.command()
def up(
    context: typer.Context,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return once ready.")] = False,
    reload: Annotated[bool, typer.Option("--reload", help="Apply each edit.")] = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Start NATS, the services and the agents, and restart any that dies."""
    from folkmoot.cli.operating import stack

    raise typer.Exit(stack.up(project_of(context, file), detach=detach, reload=reload, json=json))


@app.command()
def apply(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Check the project, and bring the running stack into line with it. No task is lost."""
    from folkmoot.cli.operating import changes

    raise typer.Exit(changes.apply(project_of(context, file), json=json))


@app.command()
def down(context: typer.Context, file: File = None) -> None:
    """Stop the stack. Unfinished tasks go on at the next `up`."""
    from folkmoot.cli.operating import stack

    stack.down(project_of(context, file))


@app.command()
def status(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Show the processes, the gateway's addresses, and each agent's skills and record."""
    from folkmoot.cli.operating import status

    finish(status.status(project_of(context, file), json=json))


@app.command()
def agents(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List the agents: owner, whether alive, skills and record."""
    from folkmoot.cli.operating import status

    finish(status.list_agents(project_of(context, file), json=json))


@app.command()
def logs(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="One process.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on as more is written.")] = False,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="What its agents wrote while it ran.")
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Show what the services and agents have logged and printed."""
    from folkmoot.cli.operating import logs

    logs.logs(project_of(context, file), name, task, follow=follow, json=json)


@app.command()
def serve(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="SERVICE", help="A service, or an agent.")
    ] = None,
    proxy: Annotated[
        str | None, typer.Option(metavar="URL", help="An HTTP service to do the agent's skills.")
    ] = None,
    applied: Annotated[Path | None, typer.Option(hidden=True)] = None,
    file: File = None,
) -> None:
    """Run one service or agent in this process."""
    from folkmoot.cli.operating import serve

    if name is None and proxy is None:
        raise typer.BadParameter("name a service or an agent.", param_hint="SERVICE")
    serve.serve(project_of(context, file), name, applied, proxy)


@app.command()
def provision(
    context: typer.Context,
    what: Annotated[Literal["keys", "streams"], typer.Argument(metavar="keys|streams")],
    file: File = None,
) -> None:
    """Do a step of `up` alone: make the keys before NATS starts, or the streams after."""
    from folkmoot.cli.operating import stack

    finish(stack.provision(project_of(context, file), what))


@app.command()
def doctor(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Check a deployment: the server, the streams, clocks, keys, models and lag."""
    from folkmoot.cli import doctor

    finish(doctor.doctor(project_of(context, file), json=json))


@app.command()
def backup(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    no_keys: Annotated[bool, typer.Option("--no-keys", help="Leave the keys out.")] = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Save the streams, the archive and the private keys, while work goes on."""
    from folkmoot.cli.backups import backup

    finish(backup.backup(project_of(context, file), output, keys=not no_keys, json=json))


@app.command()
def restore(
    context: typer.Context,
    backup: Annotated[Path, typer.Argument(metavar="FILE", help="What `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Give up what is here. A running stack restarts.")
    ] = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Bring a backup back. Its unfinished tasks go on at the next `up`."""
    from folkmoot.cli.backups import restore

    raise typer.Exit(restore.restore(backup, file or context.obj, replace=replace, json=json))
