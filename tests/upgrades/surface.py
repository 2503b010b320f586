"""The public Python API as data, and what a later one may not change in it."""

import dataclasses
import dis
import importlib
import inspect
import typing
from inspect import Parameter

PACKAGES = "folkmoot", "folkmoot.testing", "folkmoot.bargaining", "folkmoot.monitoring"
PLATFORMS_OWN = {
    *("Context.__init__", "Generation.__init__", "Memory.__init__", "Moot.__init__"),
    *("Alert.draft", "Alert.of", "Alert.quoting", "Feedback.draft", "Feedback.of", "Receipt.of"),
    *("Brief.adding", "Brief.afresh", "Brief.but", "Brief.numbered", "Brief.handoff"),
    *("Agenda.typed", "History.backlog", "Said.as_message"),
}
"""Members of public classes that only Folkmoot uses."""
PROTOCOLS = "__aenter__", "__aiter__", "__call__", "__enter__", "__getitem__", "__iter__"
PLAIN = (type(None), bool, int, float, str, tuple, type(...))


def surface():
    """By the path that a program reaches it by, so that private classes may move and be renamed."""
    exported = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in map(importlib.import_module, PACKAGES)
        for name in package.__all__
    }
    seen = {each for each in exported.values() if inspect.isclass(each)}
    return dict(found for path, each in exported.items() for found in describe(path, each, seen))


def describe(path, thing, seen):
    """Each path with its signature, or with None if it is not called."""
    own = inspect.isclass(thing) and f"{thing.__name__}.__init__" in PLATFORMS_OWN
    yield path, _signature(thing) if callable(thing) and not own else None
    if inspect.isclass(thing):
        yield from _members(path, thing, seen)
    elif inspect.isfunction(thing):
        yield from _behind(f"{path}()", _hints(thing).get("return"), seen)
    elif isinstance(thing, property):
        yield from _behind(path, _hints(thing.fget).get("return"), seen)


def _members(path, cls, seen):
    for base in filter(ours, reversed(cls.__mro__)):
        for name in _assigned(base):
            yield f"{path}.{name}", None
        for name, member in vars(base).items():
            if is_public(base, name) or name in PROTOCOLS:
                bound = isinstance(member, classmethod | staticmethod)
                yield from describe(f"{path}.{name}", getattr(cls, name) if bound else member, seen)
        for name in inspect.get_annotations(base):
            if is_public(base, name):
                yield f"{path}.{name}", None


def _behind(path, hint, seen):
    """The members of a private class that a public name hands out."""
    if inspect.isclass(hint) and ours(hint) and hint not in seen:
        yield from _members(path, hint, seen | {hint})


def ours(cls):
    return cls.__module__.partition(".")[0] == "folkmoot"


def is_public(cls, name):
    private = name.startswith(("_", "model_config"))
    return not private and f"{cls.__name__}.{name}" not in PLATFORMS_OWN


def _assigned(cls):
    init = None if dataclasses.is_dataclass(cls) else vars(cls).get("__init__")
    steps = dis.get_instructions(init) if inspect.isfunction(init) else ()
    return [s.argval for s in steps if s.opname == "STORE_ATTR" and not s.argval.startswith("_")]


def _hints(function):
    try:
        return typing.get_type_hints(function)
    except NameError:  # Of a library that is imported only for its types.
        return {}


def _signature(called):
    given = inspect.signature(called).parameters.values()
    parameters = [[each.name, each.kind.name, _default(each)] for each in given]
    return {"async": inspect.iscoroutinefunction(called), "parameters": parameters}


def _default(parameter):
    """None if it is required."""
    if parameter.default is Parameter.empty:
        return "…" if parameter.kind.name.startswith("VAR") else None
    return repr(parameter.default) if isinstance(parameter.default, PLAIN) else "…"


def breaks(old, new):
    for path, was in old.items():
        if path not in new:
            yield f"{path} is gone"
        elif was and new[path]:
            yield from (f"{path}: {what}" for what in _changes(was, new[path]))
        elif was != new[path]:
            yield f"{path} is {'no longer' if was else 'now'} called"


def _changes(was, now):
    if was["async"] != now["async"]:
        yield "`async` has changed"
    today = {name: (n, kind, default) for n, (name, kind, default) in enumerate(now["parameters"])}
    for n, (name, kind, default) in enumerate(was["parameters"]):
        if name not in today:
            yield f"`{name}` is gone"
            continue
        place, new_kind, new_default = today.pop(name)
        widened = new_kind == "POSITIONAL_OR_KEYWORD" and not kind.startswith("VAR")
        if (new_kind != kind and not widened) or (kind.startswith("POSITIONAL") and place != n):
            yield f"`{name}` is passed in another way"
        if default not in (None, new_default):
            yield f"`{name}` has lost its default, {default}"
    yield from (f"`{name}` is required" for name, (*_, default) in today.items() if default is None)
