"""What is known of a value before anything runs. Where in doubt, a shape says nothing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from folkmoot.flow.fields import suggest
from folkmoot.wire.content import Json

_DEEPEST = 6
"""A schema may refer to itself, so it is followed only this far."""
_NOUNS = {"string": "text", "array": "a list", "object": "a map", "null": "null"}


@dataclass(frozen=True, slots=True)
class Shape:
    types: frozenset[str] = frozenset()
    """The JSON types that it may have, with integers as numbers. None at all means any."""
    fields: "Mapping[str, Shape] | None" = None
    open: bool = False
    """It is expected to have fields besides these."""
    strict: bool = False
    """It refuses fields besides these."""
    required: frozenset[str] = frozenset()
    items: "Shape | None" = None

    def __str__(self) -> str:
        types = sorted(self.types - {"null"} or self.types)
        return " or ".join(_NOUNS.get(each, f"a {each}") for each in types)

    def field(self, name: str) -> "Shape | None":
        """None if it is known to have no such field."""
        if self.types and "object" not in self.types:
            return None
        if self.fields is None:
            return ANY
        return self.fields.get(name, ANY if self.open else None)


ANY = Shape()
TEXT, NUMBER, BOOLEAN, NULL = (
    Shape(frozenset([name])) for name in ("string", "number", "boolean", "null")
)


def map_of(fields: Mapping[str, Shape]) -> Shape:
    return Shape(frozenset(["object"]), fields)


def list_of(items: Shape) -> Shape:
    return Shape(frozenset(["array"]), items=items)


def either(alternatives: Iterable[Shape]) -> Shape:
    shapes = list(alternatives)
    if not (shapes and all(shape.types for shape in shapes)):
        return ANY
    lists = [shape.items or ANY for shape in shapes if "array" in shape.types]
    maps = [shape for shape in shapes if "object" in shape.types]
    types = frozenset(each for shape in shapes for each in shape.types)
    merged = Shape(types, items=either(lists) if lists else None)
    if not maps or any(shape.fields is None for shape in maps):
        return merged
    names = {name for shape in maps for name in shape.fields or ()}
    return replace(
        merged,
        fields={name: either(shape.field(name) or ANY for shape in maps) for name in names},
        open=any(shape.open for shape in maps),
        strict=all(shape.strict for shape in maps),
        required=frozenset.intersection(*(shape.required for shape in maps)),
    )


def described_by(schema: Json, root: Json = None, depth: int = 0) -> Shape:
    """The shape of what fits a valid JSON Schema."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return ANY

    def inner(part: Json) -> Shape:
        return described_by(part, root or schema, depth + 1)

    if "$ref" in schema:
        named = (root or schema).get("$defs", {}).get(schema["$ref"].removeprefix("#/$defs/"))
        return ANY if "properties" in schema else inner(named)
    alternatives = schema.get("anyOf") or schema.get("oneOf")
    if alternatives and "properties" not in schema:
        return either(map(inner, alternatives))
    types = schema.get("type", ())
    extra = schema.get("additionalProperties")
    elsewhere = {"allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas"}
    required = frozenset(schema.get("required", ()))
    fields = {name: inner(part) for name, part in schema.get("properties", {}).items()}
    return Shape(
        frozenset(
            "number" if each == "integer" else each
            for each in ([types] if isinstance(types, str) else types)
        ),
        {**dict.fromkeys(required, ANY), **fields} if fields or required else None,
        open=extra not in (None, False) or bool(elsewhere & set(schema)),
        strict=extra is False and "patternProperties" not in schema,
        required=required,
        items=None if "prefixItems" in schema else inner(schema.get("items")),
    )


def misfits(
    given: Shape, wanted: Shape, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Each way in which no value of one shape fits the other: the fields down to it, what is
    wrong, and a remedy."""
    name = f"`{'.'.join(path)}`" if path else "it"
    if given.types and wanted.types and not given.types & wanted.types:
        fields = ", ".join(wanted.fields or ())
        remedy = f"Its fields are {fields}." if fields else f"Give {wanted}."
        yield path, f"{name} is {given}, not {wanted}", remedy
        return
    if given.types & wanted.types == {"array"} and given.items and wanted.items:
        yield from misfits(given.items, wanted.items, (*path, "*"))
    if given.fields is None or wanted.fields is None:
        return
    spare = [field for field in given.fields if field not in wanted.fields]
    for field in sorted(wanted.required):
        if given.field(field) is None:
            remedy = f"It has {', '.join(spare)} instead." if spare else "Add it."
            yield path, f"{name} lacks the field {field!r}", remedy
    for field, shape in given.fields.items():
        if field in wanted.fields:
            yield from misfits(shape, wanted.fields[field], (*path, field))
        elif wanted.strict:
            yield (*path, field), f"{field!r} is not a field of it", suggest(field, wanted.fields)
