"""Commands that fill and search the project's memory."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.commands.options import AsJson, File, finish, project_of

app = typer.Typer(help="Fill and search the project's memory.", no_args_is_help=True)

Scope = Annotated[str, typer.Option(help="Such as team:OWNER, agent:NAME or conversation:ID.")]
AnyScope = Annotated[
    str | None, typer.Option(help="Only this one.  [default: every team's, agent's and flow's]")
]
Key = Annotated[str, typer.Option(help="What the fact is about.")]
Subject = Annotated[
    str | None, typer.Option(metavar="PERSON", help="Whom it is about, so that `erase` finds it.")
]
Untrusted = Annotated[
    bool, typer.Option("--untrusted", help="Mark whoever recalls it as shaped by outside content.")
]


@app.command()
def load(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Text, Markdown, tables, or their folders.")],
    scope: Scope,
    column: Annotated[str, typer.Option(help="A table's column of text.")] = "text",
    subject: Subject = None,
    untrusted: Untrusted = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Store documents for recall. Loading one again replaces it."""
    from folkmoot.cli.remembering.memory import Visit

    visit = Visit(project_of(context, file), json, subject)
    finish(visit.load(paths, column, scope=scope, untrusted=untrusted))


@app.command()
def remember(
    context: typer.Context,
    text: str,
    scope: Scope,
    key: Key = "",
    replaces: Annotated[
        int, typer.Option(metavar="VERSION", help="Settle a conflict: replace all up to this.")
    ] = 0,
    subject: Subject = None,
    untrusted: Untrusted = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Store one fact."""
    from folkmoot.cli.remembering.memory import Visit

    visit = Visit(project_of(context, file), json, subject)
    finish(visit.remember(text=text, scope=scope, key=key, replaces=replaces, untrusted=untrusted))


@app.command()
def recall(
    context: typer.Context,
    query: str,
    scope: AnyScope = None,
    tokens: Annotated[int, typer.Option(help="The most that they may take in a prompt.")] = 2000,
    limit: Annotated[int, typer.Option(help="The most facts.")] = 10,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Show the facts that bear most on a query."""
    from folkmoot.cli.remembering.memory import Visit

    visit = Visit(project_of(context, file), json)
    finish(visit.recall(query=query, scope=scope, tokens=tokens, limit=limit))


@app.command("list")
def list_facts(
    context: typer.Context,
    scope: AnyScope = None,
    key: Key = "",
    versions: Annotated[bool, typer.Option("--versions", help="The replaced ones too.")] = False,
    file: File = None,
    json: AsJson = False,
) -> None:
    """List facts, oldest first."""
    from folkmoot.cli.remembering.memory import Visit

    visit = Visit(project_of(context, file), json)
    finish(visit.browse(scope=scope, key=key or None, versions=versions))


@app.command()
def forget(
    context: typer.Context,
    scope: Scope,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    key: Key = "",
    document: Annotated[str, typer.Option(metavar="NAME", help="As `load` printed it.")] = "",
    file: File = None,
    json: AsJson = False,
) -> None:
    """Withdraw facts from recall. They stay in the record, which only `erase` changes."""
    from folkmoot.cli.remembering.memory import Visit

    if [bool(ids), bool(key), bool(document)].count(True) != 1:
        raise typer.BadParameter("give one of ID, --key and --document")
    visit = Visit(project_of(context, file), json, subject=None)
    finish(visit.forget(scope=scope, ids=ids or [], key=key, prefix=document and f"{document}#"))
