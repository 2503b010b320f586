"""A flow's `input` and `output`: a JSON Schema, or `{field: type}` for short."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.errors import FolkmootError

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_TYPES = ("string", "number", "integer", "boolean", "array", "object")
_KEYWORDS = {"$ref", "$schema", "allOf", "anyOf", "const", "enum", "oneOf", "properties", "type"}


def _expand(schema: dict[str, Json]) -> dict[str, Json]:
    if set(schema) != {"type"} and all(kind in _TYPES for kind in schema.values()):
        properties = {name: {"type": kind} for name, kind in schema.items()}
        return {"type": "object", "properties": properties, "required": list(schema)}
    if not _KEYWORDS & set(schema):
        name, kind = next(field for field in schema.items() if field[1] not in _TYPES)
        raise ValueError(f"{name} has the type {kind!r}; the types are {', '.join(_TYPES)}")
    return schema


Schema = Annotated[dict[str, Json], AfterValidator(_expand)]


def fault_in(schema: Json) -> str | None:
    """Why a schema is no JSON Schema, if it is not."""
    from jsonschema import SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    validator = _validator(encode(schema))
    try:
        validator.check_schema(schema)
    except SchemaError as error:
        return f"this is no JSON Schema: {error.message}"
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            return f"the schema's $ref {reference!r} leads nowhere within it"
    return None


def _references(schema: Json) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(schema.get("$ref"), str):
        yield schema["$ref"]
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _references(part)


def require(value: Json, schema: Json, code: str, what: str) -> None:
    """Raise unless the value fits the schema. No schema fits everything."""
    if schema is None:
        return
    for error in _validator(encode(schema)).iter_errors(value):
        place = ".".join(map(str, error.absolute_path))
        reason = error.message if len(error.message) < 200 else f"…{error.message[-200:]}"
        fields = ", ".join(schema.get("properties", ()))
        raise FolkmootError(
            code,
            f"{what} does not fit: {f'{place}: ' if place else ''}{reason}",
            f"Its fields are {fields}." if fields else "",
        )


@lru_cache(maxsize=256)
def _validator(schema: bytes) -> "Validator":
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # An empty registry, or a `$ref` to a URL would be fetched.
    return Draft202012Validator(decode(schema), registry=Registry())
