"""What a negotiation is about: typed, bounded issues, and constraints across them."""

import itertools
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property, lru_cache
from math import prod
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, model_validator

from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

Terms: TypeAlias = dict[str, Any]
"""A value for each issue."""

MOST_OUTCOMES = 12_000
"""How many are weighed, at the most. Finer issues are sampled evenly."""
_STEPS = (10_000, 5000, 2000, 1000, 500, 200, 100, 50, 20, 10, 5, 4, 2, 1)

Label = Annotated[str, StringConstraints(min_length=1, max_length=64)]
Number = Annotated[float, Field(ge=-1e12, le=1e12, strict=True)]


@lru_cache(maxsize=4096)
def exact(number: float) -> Fraction | int:
    """The number as it is written, so that 0.1 + 0.2 is 0.3."""
    return Fraction(str(number)) if number % 1 else int(number)


def written(number: float | Fraction) -> str:
    return f"{float(number):.15g}"


def is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _option(value: Json) -> Json:
    is_label = isinstance(value, str) and 0 < len(value) <= 64
    if is_label or isinstance(value, bool) or (is_number(value) and abs(value) <= 1e12):
        return value
    raise ValueError("an option is true, false, a number up to 1e12, or text of 1 to 64 characters")


Option = Annotated[Label | bool | int | float, BeforeValidator(_option)]


class Issue(BaseModel, frozen=True, extra="forbid"):
    """A number from `min` to `max`, or one of some `options`."""

    type: Literal["integer", "number", "choice"]
    min: Number = 0
    max: Number
    options: Annotated[list[Option], Field(max_length=64)] = []
    split: bool = False
    """The value is the first party's share of `max`, so words may name the rest instead."""

    @model_validator(mode="before")
    @classmethod
    def _typed(cls, said: Json) -> Json:
        if isinstance(said, list):
            said = {"options": said}
        if not isinstance(said, dict) or not (said.get("options") or "max" in said):
            raise ValueError("an issue needs bounds, as in {min: 0, max: 3}, or a list of options")
        whole = all(type(said.get(bound, 0)) is int for bound in ("min", "max"))
        kind = "choice" if said.get("options") else "integer" if whole else "number"
        return {"type": kind, "max": 0, **said}

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (self.type == "choice") != bool(self.options) or (self.options and self.max):
            raise ValueError("an issue has either bounds or options")
        if self.min > self.max:
            raise ValueError("its `min` is above its `max`")
        if self.type == "integer" and (self.min % 1 or self.max % 1):
            raise ValueError("an integer's bounds are whole numbers")
        return self

    def __str__(self) -> str:
        if self.options:
            return f"one of {', '.join(map(str, self.options))}"
        kind = "a whole number" if self.type == "integer" else "a number"
        return f"{kind} from {written(self.min)} to {written(self.max)}"

    @property
    def numeric(self) -> bool:
        """It is a range, or all of its options are numbers."""
        return all(map(is_number, self.options))

    def admits(self, value: Json) -> bool:
        if self.options:
            return self._option_like(value) is not None
        within = is_number(value) and self.min <= value <= self.max
        return within and not (self.type == "integer" and value % 1)

    def typed(self, value: Json) -> Json:
        """An admitted value in its one form, whether it was written 2 or 2.0."""
        if self.options:
            return self._option_like(value)
        return int(value) if self.type == "integer" else float(value)

    def _option_like(self, value: Json) -> Json:
        equal = (each for each in self.options if each == value)  # To Python, true is 1.
        return next((each for each in equal if is_number(each) == is_number(value)), None)

    def size(self, steps: int) -> int:
        """How many values it has, once a range is cut into `steps` at the most."""
        if self.options:
            return len(self.options)
        countable = self.type == "integer" or self.min == self.max
        return 1 + (min(steps, int(self.max - self.min)) if countable else steps)

    def values(self, steps: int) -> list[Json]:
        if self.options:
            return list(self.options)
        (a, b), (c, d) = exact(self.min).as_integer_ratio(), exact(self.max).as_integer_ratio()
        parts = max(self.size(steps) - 1, 1)
        scaled = (a * d * (parts - n) + c * b * n for n in range(self.size(steps)))
        return [self.typed(each / (b * d * parts)) for each in scaled]


def _weighted(issues: Json) -> Json:
    named = isinstance(issues, list) and all(isinstance(each, str) for each in issues)
    return dict.fromkeys(issues, 1) if named else issues


class Constraint(BaseModel, frozen=True, extra="forbid"):
    """Bounds on a sum of issues, each with a weight or without."""

    sum: Annotated[dict[Label, Number], BeforeValidator(_weighted), Field(min_length=1)]
    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a constraint needs a `min` or a `max`")
        return self

    def breach(self, terms: Terms) -> str:
        total = sum(exact(weight) * exact(terms[name]) for name, weight in self.sum.items())
        if self.min is not None and total < exact(self.min):
            return f"is {written(total)}, and the least allowed is {written(self.min)}"
        if self.max is not None and total > exact(self.max):
            return f"is {written(total)}, and the most allowed is {written(self.max)}"
        return ""


Issues = Annotated[dict[Label, Issue], Field(min_length=1, max_length=32)]
Constraints = Annotated[dict[Label, Constraint], Field(max_length=8)]


class Agenda(BaseModel, frozen=True):
    issues: Issues
    constraints: Constraints = {}

    @model_validator(mode="after")
    def _sums_of_numbers(self) -> Self:
        for label, constraint in self.constraints.items():
            for name in constraint.sum:
                if name not in self.issues or not self.issues[name].numeric:
                    raise ValueError(f"the constraint {label} sums {name!r}, no numeric issue")
        return self

    def fault_in(self, terms: Terms) -> str:
        """Why these terms cannot be agreed on. Empty if they can."""
        if odd := sorted(terms.keys() - self.issues.keys()):
            return f"there is no issue {odd[0][:64]!r}"
        for name, issue in self.issues.items():
            if not issue.admits(terms.get(name)):
                return f"{name} must be {issue}"
        return next(self._breaches(terms), "")

    def typed(self, terms: Mapping[str, Json]) -> Terms:
        return {name: issue.typed(terms[name]) for name, issue in self.issues.items()}

    @cached_property
    def outcomes(self) -> list[Terms]:
        """The terms that could be agreed on, in one order, on the finest grid within the limit."""
        issues = dict(sorted(self.issues.items()))
        for steps in _STEPS:
            if prod(issue.size(steps) for issue in issues.values()) <= MOST_OUTCOMES:
                grid = itertools.product(*(issue.values(steps) for issue in issues.values()))
                every = (dict(zip(issues, values, strict=True)) for values in grid)
                return [terms for terms in every if not any(self._breaches(terms))]
        raise FolkmootError(
            Code.TOO_LARGE,
            f"these issues have more than {MOST_OUTCOMES:,} outcomes, however few values are tried",
            "Negotiate them in several steps.",
        )

    def _breaches(self, terms: Terms) -> Iterator[str]:
        for label, constraint in self.constraints.items():
            if breach := constraint.breach(terms):
                yield f"{label} {breach}"
