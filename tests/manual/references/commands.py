from inspect import cleandoc

import typer
from manual.references.markdown import anchor, table

from folkmoot.cli.commands import app


def paragraphs():
    root = typer.main.get_command(app)
    found = list(commands(root, "folkmoot"))
    yield "# Commands"
    yield f"Those that work on a project take `-f FILE`, in place of `folkmoot.yaml`. {root.epilog}"
    yield ", ".join(f"[{name}](#{anchor(f'folkmoot {name}')})" for name in sorted(root.commands))
    for path, command in found:
        yield f"## {path}"
        if command.help:
            yield cleandoc(command.help)
        shown = [p for p in command.params if not p.hidden and "--file" not in p.opts]
        if shown:
            yield table(["Takes", "Meaning"], [row(p, typer.Context(command)) for p in shown])


def commands(group, path):
    for name, command in sorted(getattr(group, "commands", {}).items()):
        if not command.hidden:
            yield f"{path} {name}", command
            yield from commands(command, f"{path} {name}")


def row(parameter, context):
    typed, meaning = parameter.get_help_record(context)
    return f"`{typed}`", meaning
