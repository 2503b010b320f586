"""`${…}` in the configuration holds CEL. Only configuration is compiled; data never is."""

import math
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import lru_cache
from typing import TypeAlias

from folkmoot.wire.content import Json, as_text, decode, encode
from folkmoot.wire.errors import Code, FolkmootError

Variables: TypeAlias = Mapping[str, Json]

MAX_LENGTH = 8192
"""Of one expression, in characters. CEL's parser needs memory and stack for each term."""

STRING = r"""[rR](?:"[^"]*"|'[^']*')|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_MACRO = r"\.\s*(?:map|filter|all|exists|exists_one|existsOne)\s*\("
_BRACE = re.compile(rf"{STRING}|[{{}}]")
_OPENING = re.compile(r"\$?\$\{")
_ORDERED_MACRO = re.compile(rf"{STRING}|({_MACRO})")
_BINDING = re.compile(rf"{_MACRO}\s*(\w+)")
_PATH = re.compile(rf"{STRING}|(?<![\w.])([A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+(?!\s*\())*)")
_TYPES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}


class Screened(dict[str, Json]):
    """Variables that are read through a screen. Only what an expression uses is put through it."""

    def __init__(self, variables: Variables, screen: Callable[[Json], Json]) -> None:
        super().__init__(variables)
        self.screen = screen


class Expression:
    def __init__(self, source: str) -> None:
        import cel  # Slow to import, and most processes evaluate nothing.

        self.source = source.strip()
        # CEL walks a map in no fixed order, and a replay must get the same result.
        ordered = _ORDERED_MACRO.sub(lambda m: f".ordered_(){m[1]}" if m[1] else m[0], source)
        try:
            self._program = cel.compile(ordered)
        except ValueError as error:
            reason = re.search(r"<input>:\d+:\d+: (.*?)(?: expecting |$)", str(error), re.M)
            raise self._error(f"is not CEL: {reason[1] if reason else error}") from None
        self._context = cel.Context
        self._functions: dict[str, Callable[..., Json]] = {
            name: function
            for name, function in {**cel.stdlib.STDLIB_FUNCTIONS, "ordered_": _ordered}.items()
            if f"{name}(" in ordered
        }
        self.variables = set(self._program.variables()) - set(_BINDING.findall(source)) - _TYPES
        self.variables -= {name.partition(".")[0] for name in self._functions if "." in name}
        self.paths = {tuple(path.split(".")) for path in _PATH.findall(source) if path}
        """Such as ("steps", "order", "total"), as far as each is spelled out with dots."""

    def evaluate(self, variables: Variables) -> Json:
        used = {name: self._used(name, variables[name]) for name in self.variables & {*variables}}
        if isinstance(variables, Screened):
            used = {name: variables.screen(value) for name, value in used.items()}
        try:
            value = self._execute(used)
        except KeyError as error:
            raise self._error(f"has no field {error}", "Guard it with has().") from None
        except Exception as error:
            if isinstance(error, TypeError) and (misread := self._misread(used, error)):
                raise misread from None
            mixed = "CEL does not mix types, even 2 and 1.5: use double(x), int(x) or string(x)."
            remedy = mixed if isinstance(error, TypeError) else ""
            raise self._error(f"failed: {str(error).partition('. ')[0]}", remedy) from None
        if isinstance(value, float) and not math.isfinite(value):
            raise self._error("gave no finite number")
        try:
            return decode(encode(value))
        except FolkmootError:
            raise self._error("gave a value that is not JSON") from None

    def _used(self, name: str, value: Json) -> Json:
        """Only the fields that are named, as CEL copies all that it is given."""
        paths = [path for path in self.paths if path[0] == name]
        if not (isinstance(value, dict) and paths and all(path[1:] for path in paths)):
            return value
        return {path[1]: value[path[1]] for path in paths if path[1] in value}

    def _execute(self, variables: dict[str, Json]) -> Json:
        return self._program.execute(self._context(variables, self._functions))

    def _misread(self, variables: dict[str, Json], failure: Exception) -> FolkmootError | None:
        """CEL does not say where it met a field of something that has none."""
        for path in sorted(self.paths):
            value, depth = variables.get(path[0], {}), 1
            while isinstance(value, dict) and path[depth:]:
                value, depth = value.get(path[depth], {}), depth + 1
            if path[depth:] and self._is_cause(".".join(path), variables, failure):
                place = ".".join(path[:depth])  # Its value is not quoted, as it may be private.
                what = f"failed: {place} is {_kind(value)}, so it has no field {path[depth]!r}"
                return self._error(what, f"Guard it with {place} != null." if value is None else "")
        return None

    def _is_cause(self, path: str, variables: dict[str, Json], failure: Exception) -> bool:
        """A path may be guarded. If so, the expression fails in the same way without it."""
        without = _PATH.sub(lambda found: "{}.a" if found[1] == path else found[0], self.source)
        try:
            Expression(without)._execute(variables)
        except Exception as error:
            return str(error) != str(failure)
        return True

    def _error(self, what: str, remedy: str = "") -> FolkmootError:
        return FolkmootError(Code.BAD_EXPRESSION, f"${{{self.source}}} {what}", remedy)


evaluator: ContextVar[Callable[[Expression, Variables], Json]] = ContextVar(
    "evaluator", default=Expression.evaluate
)
"""The explorer has its own, for data that is not known."""


def render(template: Json, variables: Variables) -> Json:
    """Fill in a value. Text that is one expression and nothing else keeps the result's type."""
    match template:
        case dict():
            return {key: render(value, variables) for key, value in template.items()}
        case list():
            return [render(value, variables) for value in template]
        case str():
            parts, evaluate = _split(template), evaluator.get()
            values = [p if isinstance(p, str) else evaluate(p, variables) for p in parts]
            if len(values) == 1:
                return values[0]
            return "".join(map(as_text, values))
    return template


def holds(condition: str | bool, variables: Variables) -> bool:
    value = render(condition, variables)
    if not isinstance(value, bool):
        raise FolkmootError(Code.BAD_EXPRESSION, f"the condition {condition} is not true or false")
    return value


def expressions_in(template: Json) -> list[Expression]:
    match template:
        case dict():
            return expressions_in(list(template.values()))
        case list():
            return [found for value in template for found in expressions_in(value)]
        case str():
            return [part for part in _split(template) if isinstance(part, Expression)]
    return []


@lru_cache(maxsize=4096)
def _split(text: str) -> tuple[str | Expression, ...]:
    """Cut text into literals and expressions. `$${` is a literal `${`."""
    parts: list[str | Expression] = []
    at = 0
    while opening := _OPENING.search(text, at):
        parts.append(text[at : opening.start()])
        if opening[0] == "$${":
            parts.append("${")
            at = opening.end()
        else:
            end = _closing_brace(text, opening.end())
            parts.append(Expression(text[opening.end() : end]))
            at = end + 1
    parts.append(text[at:])
    return tuple(part for part in parts if part)


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for found in _BRACE.finditer(text, start, start + MAX_LENGTH + 1):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if depth == 0:
            return found.start()
    if len(text) > start + MAX_LENGTH:
        message = f"the expression {text[start - 2 : start + 40]}… is not closed within "
        remedy = "Shorten it, or move the work to a skill."
        raise FolkmootError(Code.BAD_EXPRESSION, f"{message}{MAX_LENGTH:,} characters", remedy)
    raise FolkmootError(
        Code.BAD_EXPRESSION, f"{text!r} has a ${{ that is never closed", "Write $${ for the text."
    )


def _ordered(collection: Json) -> Json:
    return sorted(collection) if isinstance(collection, dict) else collection


def _kind(value: Json) -> str:
    kinds = {type(None): "null", bool: "a boolean", int: "a number", float: "a number", str: "text"}
    return kinds.get(type(value), "a list")
