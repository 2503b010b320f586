"""What the group decisions share: each is one ask to the negotiator, about one skill."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import PlainValidator

from folkmoot.flow.expressions import render
from folkmoot.flow.shapes import ANY, Shape
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.protocols.assembly import Motion
from folkmoot.protocols.delegate import Errand, request
from folkmoot.protocols.watch import LONGEST_MS
from folkmoot.protocols.weights import MOST_WEIGHT, Weights
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR


class Decision(Step):
    """Its `kind` is also its name in `DECISIONS`, and the field that names its skill."""

    passes_briefs: ClassVar[bool] = False
    """A brief would mean nothing to bidders, and must not reach a private skill's prompt."""

    @property
    def skill(self) -> str:
        return str(getattr(self, self.kind))

    @property
    def sealed(self) -> bool:
        """Whether the skill's answers are kept from other agents, so that none may ask for it."""
        return False

    @abstractmethod
    def motion(self, scope: Scope) -> Motion:
        """What the negotiator is asked."""

    def shape(self, given: Shape, call: Callable[[Shape], Shape]) -> Shape:
        """What is known of its result. `call` checks an input of the skill, and gives its own."""
        return ANY

    def owners_named(self) -> Iterator[tuple[str, str]]:
        """Each field that names an owner, with that owner, for `check`."""
        return iter(())

    def needs(self) -> Sequence[str]:
        return [self.skill]

    async def run(self, scope: Scope) -> Json:
        # Defaults are left out, so that a new option changes no journal that does not use it.
        motion = self.motion(scope).model_dump(exclude_defaults=True)
        # The parties' time starts when the negotiator takes the motion, which may have to queue.
        patience = (self.timeout or LONGEST_MS) + LONGEST_MS
        errand = Errand(self.kind, motion, scope.path, scope.attempt, patience, scope.allowance)
        if self.passes_briefs:
            errand = replace(errand, brief=scope.brief)
        elif scope.brief.notes:
            says = f"the parties to {self.kind} were given their input, and not the pattern's brief"
            scope.job.minute({"kind": "unbriefed", "step": scope.path, "says": says})
        return await request(scope.job, errand, NEGOTIATOR)


def _options(value: Json) -> Json:
    if (isinstance(value, list) and value) or (isinstance(value, str) and value.startswith("${")):
        return value
    raise ValueError('write a list, such as [yes, no], or "${…}"')


def _weights(value: Json) -> Json:
    if value == "trust" or (isinstance(value, dict) and all(map(_is_weight, value.values()))):
        return value
    raise ValueError("write `trust`, or a number from 0 for each owner, such as {north: 2}")


def _is_weight(value: Json) -> bool:
    return type(value) in (int, float) and 0 <= value <= MOST_WEIGHT


def portion(of: str) -> PlainValidator:
    """Holds a field to so many of something, or to a share of all."""

    def check(value: Json) -> Json:
        if (type(value) is int and value > 0) or (type(value) is float and 0 < value <= 1):
            return value
        raise ValueError(f"write a number of {of}, such as 3, or a share, such as 0.5")

    return PlainValidator(check)


Options = Annotated[str | list[Json] | None, PlainValidator(_options)]
"""The answers that a decision is between: a list, or an expression that gives one."""
OwnerWeights = Annotated[Weights, PlainValidator(_weights)]


def listed(key: str, template: Json, scope: Scope, most: int) -> tuple[Json, ...]:
    """What a field of `Options` comes to. It is empty if the step has no such field."""
    if template is None:
        return ()
    items = render(template, scope.variables)
    if not (isinstance(items, list) and 0 < len(items) <= most):
        raise FolkmootError(Code.INVALID_INPUT, f"`{key}` is not a list of 1 to {most} items")
    return tuple(items)
