"""Expressions over data that is not known. A condition on it is taken both ways.

An unknown value is text that begins with a mark, so it passes through steps and messages as any
other. What is known, such as an error's code or whether a step was skipped, is evaluated as usual.
"""

import itertools
import operator
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from folkmoot.explore.pasts import Fork
from folkmoot.flow.expressions import STRING, Expression, Screened, Variables, expressions_in
from folkmoot.wire.content import Json, encode

FEW = 2
"""The most items that an unknown list has, and the most rounds of a loop."""

_MARK = "\ufdd0"
"""Unicode keeps it for a program's own use."""
_TOKEN = re.compile(rf"{STRING}|&&|\|\||[?()\[\]{{}}]")
_PATH = r"[A-Za-z_][\w.]*"
_COMPARISON = re.compile(
    rf"({_PATH})\s*([<>]=?|[=!]=)\s*(-?\d+(?:\.\d+)?|{STRING}|null|true|false)"
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS = {**_ORDERS, "==": operator.eq, "!=": operator.ne}


def unknown(name: str) -> str:
    return _MARK + name


def is_unknown(value: Json) -> bool:
    return isinstance(value, str) and _MARK in value


@dataclass(frozen=True, slots=True)
class Supposition:
    says: str
    source: str
    """Of the whole expression that it was made for."""


class Supposer:
    """Evaluates the expressions of one job, and keeps to what it has supposed so far."""

    def __init__(
        self,
        fork: Fork,
        conditions: Collection[str],
        lists: Collection[str],
        hidden: Mapping[str, str],
    ) -> None:
        """`hidden` gives, for each id that is not in the sketch, the step that stands for it."""
        self._fork = fork
        self._conditions, self._lists, self._hidden = conditions, lists, hidden
        self._truths: dict[str, bool] = {}
        self._bounds: dict[str, list[tuple[str, float, bool]]] = {}
        self._fresh = itertools.count()
        self._source = ""

    def evaluate(self, expression: Expression, variables: Variables) -> Json:
        self._source = expression.source
        if expression.source in self._conditions:
            return self._holds(expression.source, variables)
        if (name := self._name(expression, variables)) is None:
            return expression.evaluate(variables)
        if expression.source not in self._lists:
            return name
        count = self._fork.pick(FEW + 1)
        self._suppose(f"{expression.source} has {count} item{'s' * (count != 1)}")
        return [f"{name}[{n}]" for n in range(count)]

    def _holds(self, source: str, variables: Variables) -> Json:
        source = source.strip()
        if not _split(source, "?")[1:]:
            for connective, combine in (("||", any), ("&&", all)):
                if (parts := _split(source, connective))[1:]:
                    return combine(self._holds(part, variables) for part in parts)
        if _is_bracketed(source):
            return self._holds(source[1:-1], variables)
        if source[0] == "!" and (_is_bracketed(source[1:]) or re.fullmatch(_PATH, source[1:])):
            return not self._holds(source[1:], variables)
        expression = _compiled(source)
        if (name := self._name(expression, variables)) is None:
            return expression.evaluate(variables)
        if not (compared := _COMPARISON.fullmatch(source)):
            return self._either(name, source)
        value, test = self._at(compared[1].split("."), variables), compared[2]
        literal = _compiled(compared[3]).evaluate({})
        if not is_unknown(value):  # A map or a list, with something unknown in it.
            return expression.evaluate(variables)
        if type(literal) in (int, float):
            return self._compare(value, test, literal, source)
        if isinstance(literal, bool):
            equal = self._either(value, compared[1]) == literal
            if equal and not literal:  # What is not true may be null.
                equal = self._either(f"{value}==False", f"{compared[1]} == false")
            return equal == (test == "==")
        if test in _ORDERS:
            return self._either(name, source)
        equal = self._either(f"{value}=={literal!r}", f"{compared[1]} == {compared[3]}")
        return equal == (test == "==")

    def _either(self, name: str, source: str) -> bool:
        if name not in self._truths:
            self._truths[name] = truth = bool(self._fork.pick(2))
            self._suppose(f"{source} is {str(truth).lower()}")
        return self._truths[name]

    def _compare(self, name: str, test: str, limit: float, source: str) -> bool:
        """Only in ways that leave the number some value to have."""
        bounds = self._bounds.setdefault(name, [])
        limits = sorted({limit, *(each for _, each, _ in bounds)})
        edges = [limits[0] - 2, *limits, limits[-1] + 2]
        values = [*limits, *((low + high) / 2 for low, high in itertools.pairwise(edges))]
        fitting = (v for v in values if all(_TESTS[t](v, each) == held for t, each, held in bounds))
        if len(possible := {_TESTS[test](value, limit) for value in fitting}) == 1:
            return bool(possible.pop())
        truth = self._either(f"{name}{test}{limit}", source)
        bounds.append((test, limit, truth))
        return truth

    def _name(self, expression: Expression, variables: Variables) -> Json:
        """For its value, if that is unknown. Equal names are equal values."""
        paths = sorted(path for path in expression.paths if path[0] in expression.variables)
        values = [self._at(path, variables) for path in paths]
        if _MARK not in (text := encode(values).decode()):
            return None
        is_path = [".".join(path) for path in paths] == [expression.source]
        if is_path and (is_unknown(values[0]) or expression.source not in self._conditions):
            return values[0]
        return unknown(expression.source + text)

    def _at(self, path: Sequence[str], variables: Variables) -> Json:
        value: Json = variables
        # The last round that is walked stands for all later ones.
        beyond = path[0] == "index" and variables.get("index")
        if beyond or path[0] not in variables or tuple(path) == ("steps",):
            return unknown(str(next(self._fresh)))
        if path[0] == "steps" and path[1] in self._hidden:
            around = variables["steps"].get(self._hidden[path[1]])
            return ".".join([around if is_unknown(around) else self._at(["?"], {}), *path[1:]])
        if isinstance(variables, Screened):  # What is hidden may differ from what others see.
            seen = self._at(path, {**variables, path[0]: variables.screen(variables[path[0]])})
            return self._at(["?"], {}) if is_unknown(seen) else seen
        for field in path:
            if is_unknown(value):
                value = f"{value}.{field}"
            else:
                value = value.get(field) if isinstance(value, Mapping) else None
        return value

    def _suppose(self, says: str) -> None:
        self._fork.notes.append(Supposition(says, self._source))


def _compiled(source: str) -> Expression:
    return expressions_in(f"${{{source}}}")[0]


def _outermost(source: str) -> Iterator[re.Match[str]]:
    """The tokens that no bracket is open around. A closing bracket is one, an opening one not."""
    depth = 0
    for token in _TOKEN.finditer(source):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0:
            yield token


def _split(source: str, connective: str) -> list[str]:
    cuts = [at for token in _outermost(source) if token[0] == connective for at in token.span()]
    edges = [0, *cuts, len(source)]
    return [source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _is_bracketed(source: str) -> bool:
    return source.startswith("(") and next(_outermost(source)).end() == len(source)
