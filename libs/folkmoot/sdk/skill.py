"""A user's function as a skill. Its annotations are its contract."""

import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from folkmoot.flow.fields import SKILL_NAME
from folkmoot.flow.guards import Guard
from folkmoot.protocols.roster import SkillCard
from folkmoot.sdk.context import Context
from folkmoot.sdk.guard import Declared
from folkmoot.wire.content import Json, decode, pack
from folkmoot.wire.errors import Code, FolkmootError

Condition: TypeAlias = Callable[..., bool | str | None]


class Rejected(FolkmootError):
    """An answer failed its skill's type, or one of its conditions."""

    def __init__(self, skill: str, reason: str) -> None:
        super().__init__(Code.INVALID_OUTPUT, f"what {skill} returned was refused: {reason}")
        self.reason = reason[:2000]


@dataclass(frozen=True, slots=True)
class Formed:
    """An answer in the form that a brief asked for, which the skill's contract does not cover."""

    value: Json


class Skill:
    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        capability: float = 1.0,
        ensure: Sequence[Condition] = (),
        effects: bool | None = None,
        on: str = "",
        guard: Guard | None = None,
        outside: bool = False,
    ) -> None:
        self.guard, self.outside = guard, outside
        self.effects = _mentions_once(function) if effects is None else effects
        self._ensure = ensure
        self._on = on
        self.function = function
        self.name = name
        self.capability = capability
        self.is_async = inspect.iscoroutinefunction(function)
        if not SKILL_NAME.fullmatch(name):
            raise self._mistake("needs a name of letters, digits, _ and -")
        if not 0 <= capability <= 1:
            raise self._mistake("needs a capability from 0 to 1")

        hints = typing.get_type_hints(function, include_extras=True)
        names = list(inspect.signature(function).parameters)
        self._context = next((n for n in names if hints.get(n) is Context or n == "ctx"), None)
        inputs = [n for n in names if n != self._context]
        if len(inputs) > 1:
            raise self._mistake("takes one input, and may take `ctx`", "Put the fields in a model.")
        self._parameter = inputs[0] if inputs else None
        try:
            self._input: TypeAdapter[Any] = TypeAdapter(hints.get(self._parameter or "", Any))
            self._output: TypeAdapter[Any] = TypeAdapter(hints.get("return", Any))
            self.schema: Json = self._input.json_schema()
        except PydanticUserError:
            raise self._mistake("has a type that cannot be JSON", "Use pydantic models.") from None

    @property
    def takes_context(self) -> bool:
        return self._context is not None

    @property
    def output_schema(self) -> Json:
        """None if its answers' type has no JSON Schema."""
        try:
            return self._output.json_schema(mode="serialization")
        except PydanticUserError:
            return None

    @property
    def card(self) -> SkillCard:
        described = inspect.getdoc(self.function)
        schema = {**self.schema, "description": described[:500]} if described else self.schema
        return SkillCard(input=schema, kind="effect" if self.effects else "skill", on=self._on)

    def arguments(self, content: bytes, context: Context) -> dict[str, Any]:
        arguments: dict[str, Any] = {self._context: context} if self._context else {}
        if self._parameter:
            try:
                arguments[self._parameter] = self._input.validate_json(content)
            except ValidationError as error:
                fields = ", ".join(self.schema.get("properties", ()))
                raise FolkmootError(
                    Code.INVALID_INPUT,
                    f"the input does not fit {self.name}: {_faults(error)}",
                    f"Its fields are {fields}." if fields else "",
                ) from None
        return arguments

    def output(self, returned: Any, arguments: dict[str, Any]) -> Json:
        """The answer as JSON, if it fits the skill's type and meets its conditions."""
        if isinstance(returned, Formed):
            return decode(pack(returned.value))
        try:
            valid = self._output.validate_python(returned)
            output = decode(pack(self._output.dump_python(valid, mode="json", by_alias=True)))
        except ValidationError as error:
            raise Rejected(self.name, f"it does not fit its type: {_faults(error)}") from None
        except (PydanticSerializationError, FolkmootError) as error:
            raise Rejected(self.name, f"it cannot be sent: {error}") from None
        for condition in self._ensure:
            if objection := _objection(condition, valid, arguments.get(self._parameter or "")):
                raise Rejected(self.name, objection)
        return output

    def _mistake(self, what: str, remedy: str = "") -> FolkmootError:
        return FolkmootError(Code.BAD_CONFIG, f"the skill {self.name!r} {what}", remedy)


def _faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ")
        for fault in error.errors()[:5]
    )


def _objection(condition: Condition, answer: Any, input: Any) -> str:
    wants_input = len(inspect.signature(condition).parameters) > 1
    try:
        verdict = condition(answer, input) if wants_input else condition(answer)
    except AssertionError as error:
        verdict = str(error) or False
    if isinstance(verdict, str):
        return verdict
    name = getattr(condition, "__name__", "a condition").replace("<lambda>", "a condition")
    return "" if verdict or verdict is None else inspect.getdoc(condition) or f"it fails {name}"


def _mentions_once(function: Callable[..., Any]) -> bool:
    """Whether `once=` is passed in a function, or in one of its module's that it names."""
    function = inspect.unwrap(function)
    scope = getattr(function, "__globals__", {})
    found = [function.__code__] if hasattr(function, "__code__") else []
    for code in found:
        if any(isinstance(c, tuple) and "once" in c for c in code.co_consts):
            return True
        values = (scope.get(name) for name in code.co_names)
        functions = (each.source if isinstance(each, Declared) else each for each in values)
        named = [getattr(each, "__code__", None) for each in functions]
        found += [c for c in (*code.co_consts, *named) if inspect.iscode(c) and c not in found]
    return False
