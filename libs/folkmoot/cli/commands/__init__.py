"""Every command and flag. The work is imported on use, so that each command starts quickly."""

import typer

from folkmoot.cli.commands import (
    auditing,
    console,
    deliveries,
    deploying,
    erasing,
    evaluating,
    events,
    feedback,
    keys,
    memory,
    operating,
    proving,
    running,
    searching,
    servers,
)
from folkmoot.cli.commands.options import File

app = typer.Typer(
    help="Run teams of LLM agents as separate services, and answer for what they decide.",
    epilog="Exit codes: 0 success, 1 a task or a verification failed, 2 bad usage or input, "
    "3 the stack is unreachable.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for family in (operating, running, events, searching, auditing, proving, console, erasing):
    app.add_typer(family.app)
app.add_typer(evaluating.app)
app.add_typer(feedback.app)
app.add_typer(deliveries.app, name="deliveries")
app.add_typer(memory.app, name="memory")
keys.app.add_typer(servers.app)
app.add_typer(keys.app, name="keys")
app.add_typer(deploying.app, name="deploy")


@app.callback()
def _before(context: typer.Context, file: File = None) -> None:
    context.obj = file
