"""Commands that start tasks, and steer them."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, TaskId, finish, project_of

if TYPE_CHECKING:
    from folkmoot import Moot, Task

StepName = Annotated[str | None, typer.Option(help="Which, if several wait.")]

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A flow, skill or agent.skill.")],
    input: Annotated[str | None, typer.Option(metavar="JSON", help="One task's input.")] = None,
    each: Annotated[Path | None, typer.Option(metavar="FILE", help="A task for each row.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="With --each, a .csv or .jsonl file."),
    ] = None,
    id: Annotated[
        str | None, typer.Option(help="The task's id; with --each, a prefix or ${input.FIELD}.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Whom it is about, or ${input.FIELD}.")
    ] = None,
    untrusted: Annotated[
        bool, typer.Option("--untrusted", help="The input is from outside, so guards apply.")
    ] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Return once stored.")] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=1024, help="Rows at a time.")] = 32,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Run a task, or one for each row of a CSV, TSV, JSON, JSON Lines or xlsx file."""
    from folkmoot.cli.running import tasks

    if (input is None) == (each is None):
        raise typer.BadParameter("give either --input JSON or --each FILE")
    if output and not each:
        raise typer.BadParameter("--output goes with --each")
    order = tasks.Order(project_of(context, file), name, id, not no_wait, json, subject, untrusted)
    if each:
        from folkmoot.cli.running.each import run_each

        finish(run_each(order, each, concurrency, output))
    else:
        finish(tasks.run_one(order, input or ""))


@app.command()
def show(context: typer.Context, task: TaskId, file: File = None, json: AsJson = False) -> None:
    """Show a task's state, and its output or error."""
    from folkmoot.cli.running import tasks

    finish(tasks.show_task(project_of(context, file), task, json=json))


@app.command("tasks")
def list_tasks(context: typer.Context, file: File = None, json: AsJson = False) -> None:
    """List every task, oldest first."""
    from folkmoot.cli.running import tasks

    finish(tasks.list_tasks(project_of(context, file), json=json))


@app.command()
def approve(
    context: typer.Context,
    task: TaskId,
    no: Annotated[bool, typer.Option("--no", help="Refuse instead.")] = False,
    by: Annotated[
        str | None, typer.Option("--as", metavar="PERSON", help="Who signs, if several are asked.")
    ] = None,
    step: StepName = None,
    note: Annotated[str, typer.Option(help="Why, for the record.")] = "",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Sign yes, or no, to an approval that a task waits for."""
    from folkmoot.cli.running import steering

    said = {"yes": not no, "note": note}
    finish(steering.approve(project_of(context, file), task, step, by, said, json=json))


@app.command()
def settle(
    context: typer.Context,
    task: TaskId,
    happened: Annotated[bool, typer.Option("--happened/--not-happened", help="If not, it will.")],
    result: Annotated[str | None, typer.Option(metavar="JSON", help="What it returned.")] = None,
    step: StepName = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Say whether the effect that a task is in doubt about happened."""
    from folkmoot.cli.running.tasks import parse_json

    if happened and result is None:  # The skill goes on with it, and so does every later one.
        raise typer.BadParameter("--happened needs the effect's --result, even if that is null")
    value = parse_json(result or "null", "--result")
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


def _steer(
    context: typer.Context, file: Path | None, json: bool, act: "Callable[[Moot], Awaitable[Task]]"
) -> None:
    from folkmoot.cli.running.steering import steer

    finish(steer(project_of(context, file), act, json=json))
