import ast
import importlib
import inspect
import textwrap
from itertools import pairwise

from manual.references.markdown import table
from upgrades.surface import PACKAGES, PLATFORMS_OWN, is_public, ours

import folkmoot
from folkmoot.audit.verifier import Verdict
from folkmoot.protocols.brief import Brief
from folkmoot.protocols.memory import Fact, History, Recalled
from folkmoot.sdk.memory import Memory

HANDED_OUT = Memory, Fact, Recalled, History, Brief, Verdict


def paragraphs():
    yield "# Python"
    yield (
        "These names are public, and keep working in later releases, as do the protobuf classes "
        "in `folkmoot.v1`. All others are private."
    )
    for name in PACKAGES:
        module = importlib.import_module(name)
        yield f"## {name}"
        for public in module.__all__:
            yield f"### {public}"
            yield from described(getattr(module, public))
    yield "## What they return"
    yield "These members are public. The classes are not for importing."
    for kind in HANDED_OUT:
        yield f"### {kind.__name__}"
        yield from described(kind)


def described(thing):
    if inspect.isfunction(thing):
        yield f"`{call(thing)}`"
    if doc := ast.get_docstring(written(thing)):
        yield doc
    if inspect.isclass(thing) and (rows := list(members(thing))):
        yield table(["Member", "Meaning"], rows)


def members(kind):
    """Its own, and those that it takes from a private class."""
    for base in reversed(kind.__mro__):
        if base is kind or (ours(base) and base.__name__ not in folkmoot.__all__):
            yield from fields(base)
            yield from methods(base)


def fields(kind):
    body = written(kind).body
    init = next((each.body for each in body if getattr(each, "name", "") == "__init__"), [])
    for field, after in pairwise([*body, *init, None]):
        match field, after:
            case ast.AnnAssign(ast.Name(name), annotation), _:
                shown = f"{name}: {ast.unparse(annotation)}"
            case ast.Assign([ast.Attribute(ast.Name("self"), name)]), ast.Expr(ast.Constant()):
                shown = name
            case _:
                continue
        if is_public(kind, name):
            yield f"`{shown}`", after.value.value if isinstance(after, ast.Expr) else ""


def methods(kind):
    for name, member in vars(kind).items():
        function = member.fget if isinstance(member, property) else member
        if not inspect.isfunction(function) or function.__code__.co_filename == "<string>":
            continue
        if name == "__init__" and function.__qualname__ not in PLATFORMS_OWN:
            yield f"`{call(function).replace(name, kind.__name__)}`", function.__doc__ or ""
        elif is_public(kind, name):
            yield f"`{call(function) if function is member else name}`", function.__doc__ or ""


def call(function):
    """How it is called: its names and defaults. An editor shows the types."""
    definition = written(function)
    for argument in ast.walk(definition.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = ast.unparse(definition.args).removeprefix("self").lstrip(", /")
    return "await " * inspect.iscoroutinefunction(function) + f"{definition.name}({arguments})"


def written(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
