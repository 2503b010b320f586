"""Each example is held to the real parser or signature, even one that cannot run here."""

import ast
import inspect
import re

import typer
from manual.pages import ROOT, AnySetting, examples

from folkmoot import Agent, Context
from folkmoot.cli.commands import app
from folkmoot.flow.config import Config
from folkmoot.flow.document import Document
from folkmoot.sdk.memory import Memory
from folkmoot.testing import Sandbox

RECEIVERS = {"ctx": Context, "ctx.memory": Memory, "moot": Sandbox}


def test_each_example_in_the_docs_is_followed_or_says_what_it_needs():
    pages = sorted(ROOT.glob("docs/*.md"))
    typed = [page for page in pages if any(examples("console", on=[page]))]
    idle = [*examples("sh", on=pages), *examples("python", "yaml", on=set(pages) - set(typed))]
    assert [each.place for each in idle if not each.needs] == []


def test_each_piece_of_yaml_is_a_valid_part_of_a_configuration():
    mistakes = []
    for each in examples("yaml"):
        text = re.sub(r"\A(#.*\n)+", "", each.text)
        if text.startswith("- "):
            text = "flows:\n shown:\n  steps:\n" + re.sub("(?m)^", "   ", text)
        elif text.partition(":")[0] not in Config.model_fields:
            mistakes.append(f"{each.place}: it starts with no section")
            continue
        text = text if text.startswith("version") else f"version: 1\n{text}"
        found = Document(each.place, text, AnySetting(), tolerant=True).mistakes
        mistakes += [str(one) for one in found if "there is no model" not in one.what]
    assert mistakes == []


def test_each_call_in_python_fits_its_signature():
    calls = 0
    for each in examples("python"):
        for call in ast.walk(ast.parse(each.text, each.place)):
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
                name = call.func.attr
                kind = (
                    Agent
                    if name in ("skill", "on")
                    else RECEIVERS.get(ast.unparse(call.func.value))
                )
                if kind:
                    keywords = {given.arg: None for given in call.keywords}
                    inspect.signature(getattr(kind, name)).bind(None, *call.args, **keywords)
                    calls += 1
    assert calls > 30


def test_each_command_and_its_flags_exist():
    root, mistakes, lines = typer.main.get_command(app), [], 0
    for each in examples("sh", "console", "text"):
        for line in re.findall(
            r"(?m)(?:^|\$ |\$\(|&& )folkmoot ([^|>)#\n]*)", each.text.replace("\\\n", "")
        ):
            command, words = root, line.split()
            while getattr(command, "commands", None) and words and words[0] in command.commands:
                command = command.commands[words.pop(0)]
            known = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
            unknown = [w for w in words if re.fullmatch(r"--?[a-z][\w-]*", w) and w not in known]
            if command is root or unknown:
                mistakes.append(f"{each.place}: folkmoot {line}")
            lines += 1
    assert (mistakes, lines > 50) == ([], True)
