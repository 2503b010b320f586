"""Every command and flag. The work is imported on use, so that each command starts quickly."""

from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from folkmoot.project.folder import Project

if TYPE_CHECKING:
    from folkmoot import Moot, Task

app = typer.Typer(
    help="Run teams of LLM agents as separate services, and answer for what they decide.",
    epilog="Exit codes: 0 success, 1 a task or a verification failed, 2 bad usage or input, "
    "3 the stack is unreachable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
keys = typer.Typer(help="Manage keys and tokens.", no_args_is_help=True)
app.add_typer(keys, name="keys")

File = Annotated[
    Path | None,
    typer.Option("--file", "-f", help="The project's configuration.  [default: folkmoot.yaml]"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Report as JSON, one line an item.")]
TaskId = Annotated[str, typer.Argument(metavar="TASK", help="A task's id.")]
StepName = Annotated[str | None, typer.Option(help="Which, if several wait.")]


@app.callback()
def _before(context: typer.Context, file: File = None) -> None:
    context.obj = file


@app.command()
def check(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Find every mistake that can be found without running anything."""
    from folkmoot.cli import check

    _run(check.check(_project(context, file), json=json))


@app.command()
def up(
    context: typer.Context,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return once ready.")] = False,
    reload: Annotated[bool, typer.Option("--reload", help="Apply each edit.")] = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Start NATS, the services and the agents, and restart any that dies."""
    from folkmoot.cli import stack

    raise typer.Exit(stack.up(_project(context, file), detach=detach, reload=reload, json=json))


@app.command()
def apply(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Check the project, and bring the running stack into line with it. No task is lost."""
    from folkmoot.cli import changes

    raise typer.Exit(changes.apply(_project(context, file), json=json))


@app.command()
def down(context: typer.Context, file: File = None) -> None:
    """Stop the stack. Unfinished tasks go on at the next `up`."""
    from folkmoot.cli import stack

    stack.down(_project(context, file))


@app.command()
def status(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """Show the processes, the gateway's addresses, and each agent's skills and record."""
    from folkmoot.cli import status

    _run(status.status(_project(context, file), json=json))


@app.command()
def serve(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="SERVICE", help="A service, or an agent.")],
    applied: Annotated[Path | None, typer.Option(hidden=True)] = None,
    file: File = None,
) -> None:
    """Run one service or agent in this process."""
    from folkmoot.cli import serve

    serve.serve(_project(context, file), name, applied)


@app.command()
def provision(
    context: typer.Context,
    what: Annotated[Literal["keys", "streams"], typer.Argument(metavar="keys|streams")],
    file: File = None,
) -> None:
    """Do a step of `up` alone: make the keys before NATS starts, or the streams after."""
    from folkmoot.cli import stack

    _run(stack.provision(_project(context, file), what))


@app.command()
def run(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A flow, skill or agent.skill.")],
    input: Annotated[str | None, typer.Option(metavar="JSON", help="One task's input.")] = None,
    each: Annotated[Path | None, typer.Option(metavar="FILE", help="A task for each row.")] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --each, a .csv or .jsonl of results.")
    ] = None,
    id: Annotated[
        str | None, typer.Option(help="The task's id; with --each, a prefix for the rows'.")
    ] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Return once stored.")] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=1024, help="Rows at a time.")] = 32,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Run a task, or one for each row of a CSV, TSV, JSON, JSON Lines or xlsx file."""
    from folkmoot.cli import tasks

    if (input is None) == (each is None):
        raise typer.BadParameter("give either --input JSON or --each FILE")
    if output and not each:
        raise typer.BadParameter("--output goes with --each")
    order = tasks.Order(_project(context, file), name, id, wait=not no_wait, json=json)
    if each:
        from folkmoot.cli.each import run_each

        _run(run_each(order, each, concurrency, output))
    else:
        _run(tasks.run_one(order, input or ""))


@app.command()
def show(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Show a task's state, and its output or error."""
    from folkmoot.cli import tasks

    _run(tasks.show_task(_project(context, file), task, json=json))


@app.command("tasks")
def list_tasks(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List every task, oldest first."""
    from folkmoot.cli import tasks

    _run(tasks.list_tasks(_project(context, file), json=json))


@app.command()
def approve(
    context: typer.Context,
    task: TaskId,
    no: Annotated[bool, typer.Option("--no", help="Refuse instead.")] = False,
    by: Annotated[str | None, typer.Option("--as", metavar="PERSON", help="Who signs.")] = None,
    step: StepName = None,
    note: Annotated[str, typer.Option(help="Why, for the record.")] = "",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Sign yes, or no, to an approval that a task waits for."""
    _steer(context, file, json, lambda m: m.approve(task, yes=not no, by=by, step=step, note=note))


@app.command()
def settle(
    context: typer.Context,
    task: TaskId,
    happened: Annotated[bool, typer.Option("--happened/--not-happened", help="If not, it will.")],
    result: Annotated[str, typer.Option(metavar="JSON", help="What it returned.")] = "null",
    step: StepName = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Say whether the effect that a task is in doubt about happened."""
    from folkmoot.cli.tasks import parse_json

    value = parse_json(result, "--result")
    _steer(
        context, file, json, lambda m: m.settle(task, happened=happened, result=value, step=step)
    )


@app.command()
def cancel(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Stop a task, and all that it asked for."""
    _steer(context, file, json, lambda moot: moot.cancel(task))


@app.command()
def pause(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Start no further step of a task."""
    _steer(context, file, json, lambda moot: moot.pause(task))


@app.command()
def resume(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Let a paused task go on."""
    _steer(context, file, json, lambda moot: moot.resume(task))


@app.command()
def retry(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Submit a failed or cancelled task's input again, as a new task."""
    _steer(context, file, json, lambda moot: moot.retry(task))


@app.command()
def explain(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Tell who asked, bid, voted and answered in a task, with time and tokens."""
    from folkmoot.cli import audit

    _run(audit.explain_task(_project(context, file), task, json=json))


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
    _run(audit.verify_tasks(_project(context, file), task, trust, json=json))


@app.command()
def alerts(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List the messages that were refused, and who published them."""
    from folkmoot.cli import audit

    _run(audit.list_alerts(_project(context, file), json=json))


@keys.command()
def token(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The calling system.")],
    file: File = None,
    json: AsJson = False,
) -> None:
    """Make a gateway token. It is shown once, and replaces that caller's last."""
    from folkmoot.cli import terminal
    from folkmoot.project.tokens import make_token

    made = make_token(_project(context, file), name)
    terminal.show(terminal.compact({"token": made}) if json else made)


def _project(context: typer.Context, file: Path | None) -> Project:
    return Project(file or context.obj)


def _steer(
    context: typer.Context, file: Path | None, json: bool, act: "Callable[[Moot], Awaitable[Task]]"
) -> None:
    from folkmoot.cli.steering import steer

    _run(steer(_project(context, file), act, json=json))


def _run(command: Coroutine[None, None, int | None]) -> None:
    import uvloop

    raise typer.Exit(uvloop.run(command) or 0)
