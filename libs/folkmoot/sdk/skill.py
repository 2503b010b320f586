"""A user's function as a skill. Its annotations are its contract."""

import inspect
import typing
from collections.abc import Callable
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from folkmoot.flow.fields import SKILL_NAME
from folkmoot.sdk.context import Context
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


class Skill:
    def __init__(self, function: Callable[..., Any], name: str, capability: float) -> None:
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

    def output(self, returned: Any) -> Json:
        try:
            valid = self._output.validate_python(returned)
            return self._output.dump_python(valid, mode="json", by_alias=True)
        except ValidationError as error:
            reason = _faults(error)
        except PydanticSerializationError as error:
            reason = str(error)
        raise FolkmootError(
            Code.INVALID_OUTPUT, f"what {self.name} returned does not fit its type: {reason}"
        )

    def _mistake(self, what: str, remedy: str = "") -> FolkmootError:
        return FolkmootError(Code.BAD_CONFIG, f"the skill {self.name!r} {what}", remedy)


def _faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ")
        for fault in error.errors()[:5]
    )
