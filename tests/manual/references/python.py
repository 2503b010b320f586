import ast
import importlib
import inspect
import textwrap

from manual.references.markdown import table

from folkmoot.flow.json_schema import notes_on

MODULES = ["folkmoot", "folkmoot.testing", "folkmoot.bargaining", "folkmoot.monitoring"]
PLATFORMS_OWN = {
    *("Context.__init__", "Moot.__init__", "Said.as_message"),
    *("Feedback.draft", "Alert.draft", "Alert.quoting"),
}
"""Members of public classes that only Folkmoot calls."""


def paragraphs():
    yield "# Python"
    yield "These names are public, and keep working in later releases. All others are private."
    for name in MODULES:
        module = importlib.import_module(name)
        yield f"## {name}"
        for public in module.__all__:
            yield f"### {public}"
            yield from described(getattr(module, public))


def described(thing):
    if inspect.isfunction(thing):
        yield f"`{call(thing)}`"
    if doc := ast.get_docstring(written(thing)):
        yield doc
    if inspect.isclass(thing) and (rows := list(members(thing))):
        yield table(["Member", "Meaning"], rows)


def members(kind):
    notes = notes_on(kind)
    for field in written(kind).body:
        if isinstance(field, ast.AnnAssign) and not field.target.id.startswith("_"):
            name = field.target.id
            yield f"`{name}: {ast.unparse(field.annotation)}`", notes.get(name, "")
    for name, member in vars(kind).items():
        function = member.fget if isinstance(member, property) else member
        if not inspect.isfunction(function) or function.__code__.co_filename == "<string>":
            continue
        if function.__qualname__ in PLATFORMS_OWN:
            continue
        if name == "__init__":
            yield f"`{call(function).replace(name, kind.__name__)}`", function.__doc__ or ""
        elif not name.startswith("_"):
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
