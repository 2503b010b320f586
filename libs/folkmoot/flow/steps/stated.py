"""The terms of a decision, which a step may write out or leave to expressions."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import AfterValidator, BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from folkmoot.flow.expressions import Variables, render
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

M = TypeVar("M", bound=BaseModel)


def is_written_out(value: Json) -> bool:
    return b"${" not in encode(value)


def fitting(kind: Any) -> AfterValidator:
    """Holds a field to a type at once, but for the parts that have to wait for an expression."""

    def check(value: Json) -> Json:
        try:
            TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            certain: list[Any] = list(filter(_is_certain, error.errors()))
            if certain:
                raise ValidationError.from_exception_data(error.title, certain) from None
        return value

    return AfterValidator(check)


def _is_certain(fault: ErrorDetails) -> bool:
    """Whatever the expressions come to."""
    return fault["type"] in ("extra_forbidden", "missing") or is_written_out(fault["input"])


def written_out(terms: Mapping[str, Json]) -> dict[str, Json]:
    """Those that are set, and hold no expression."""
    return {key: each for key, each in terms.items() if each is not None and is_written_out(each)}


def standing_in(stand_in: Json, entries: Json) -> Json:
    """A map with `stand_in` for each entry that holds an expression, so that its keys count."""
    if not isinstance(entries, dict):
        return entries
    return {key: each if is_written_out(each) else stand_in for key, each in entries.items()}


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
