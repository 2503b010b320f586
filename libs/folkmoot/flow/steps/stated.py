"""The terms of a decision, which a step may write out or leave to expressions."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import AfterValidator, BaseModel, TypeAdapter, ValidationError

from folkmoot.flow.expressions import Variables, render
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

M = TypeVar("M", bound=BaseModel)


def is_written_out(value: Json) -> bool:
    return b"${" not in encode(value)


def fitting(kind: Any) -> AfterValidator:
    """Holds a field to a type at once, unless it has to wait for an expression."""

    def check(value: Json) -> Json:
        if is_written_out(value):
            TypeAdapter(kind).validate_python(value)
        return value

    return AfterValidator(check)


def stated(model: type[M], templates: Mapping[str, Json], variables: Variables, **rest: Json) -> M:
    """Fill in the fields that are set, and hold the whole to its model."""
    filled = {key: render(each, variables) for key, each in templates.items() if each is not None}
    try:
        return model(**filled, **rest)
    except ValidationError as error:
        raise FolkmootError(Code.INVALID_INPUT, _first_fault(error)) from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    what = str(fault.get("ctx", {}).get("error") or fault["msg"].replace("Input", "this", 1))
    place = ".".join(map(str, fault["loc"][:3]))
    return f"`{place}`: {what}" if place else what
