"""The command that searches the record."""

from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, project_of

app = typer.Typer()

_Several = list[str] | None


@app.command()
def audit(
    context: typer.Context,
    text: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="Part of a task's id, or of its flow's name.")
    ] = "",
    agent: Annotated[
        _Several, typer.Option(metavar="NAME", help="An agent or a person who took part.")
    ] = None,
    owner: Annotated[
        _Several, typer.Option(metavar="NAME", help="An owner whose agent took part.")
    ] = None,
    flow: Annotated[str, typer.Option(metavar="NAME", help="The flow or skill that ran.")] = "",
    subject: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Whom it is about, as given to `run`.")
    ] = None,
    label: Annotated[
        _Several, typer.Option(metavar="KEY=VALUE", help="A label, such as caller=shop.")
    ] = None,
    mentions: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Whole words in any of its messages.")
    ] = None,
    outcome: Annotated[
        _Several,
        typer.Option(
            metavar="STATE", help="done, failed, cancelled, running, waiting, in_doubt or parked."
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Such as 2026-03-01, '1 March 2026 14:30' or 2h."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A day that is named is included.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many to list; 0 for all.")
    ] = 50,
    after: Annotated[
        str, typer.Option(metavar="TASK", help="Go on after this task, the last of a page.")
    ] = "",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Search the record for tasks, newest first. A task must match every option."""
    from folkmoot.archive.search import Query
    from folkmoot.cli.auditing import search

    project = project_of(context, file)
    start, end = search.period(since, until)
    query = Query(
        text,
        flow,
        agents=search.names(agent),
        owners=search.names(owner),
        labels=search.labels(project, label, subject),
        states=search.names(outcome),
        since=start,
        until=end,
        mentions=mentions,
    )
    finish(search.list_tasks(project, query, limit, after, json=json))
