"""A goal's input: data, in which `{"$from": "a.field"}` stands for an earlier result.

This is all the computing that a plan can do. Nothing in one is ever read as an expression.
"""

from collections.abc import Iterator, Mapping

from folkmoot.flow.schema import fault_in
from folkmoot.flow.shapes import (
    ANY,
    BOOLEAN,
    NULL,
    NUMBER,
    TEXT,
    Shape,
    described_by,
    list_of,
    map_of,
    misfits,
)
from folkmoot.wire.content import Json, as_text
from folkmoot.wire.errors import Code, FolkmootError

FROM, JOIN = "$from", "$join"
INPUT = "input"
"""What a reference calls the plan's own input."""


def references(value: Json) -> Iterator[str]:
    """Each path, such as `a.field`."""
    match value:
        case {"$from": str(path), **rest} if not rest:
            yield path
        case {"$join": list(parts), **rest} if not rest:
            yield from references(parts)
        case dict() if FROM in value or JOIN in value:
            raise no_plan(f"`{FROM}` takes text and `{JOIN}` a list, and each stands alone")
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from references(part)


def filled(value: Json, results: Mapping[str, Json]) -> Json:
    """What is filled in is not looked into, so a result cannot hold a reference."""
    match value:
        case {"$from": path}:
            return follow(path, results)
        case {"$join": parts}:
            return "".join(as_text(filled(part, results)) for part in parts)
        case dict():
            return {key: filled(part, results) for key, part in value.items()}
        case list():
            return [filled(part, results) for part in value]
    return value


def follow(path: str, results: Mapping[str, Json]) -> Json:
    value: Json = results
    for name in path.split("."):
        fields = {str(n): v for n, v in enumerate(value)} if isinstance(value, list) else value
        if not (isinstance(fields, Mapping) and name in fields):
            raise no_plan(f"there is nothing at {path[:100]!r}")
        value = fields[name]
    return value


def misfit(value: Json, input: Json, schema: Json) -> str:
    """Why it cannot fit a skill's schema, as far as that is known before any goal has run."""
    if not schema or fault_in(schema):
        return ""
    faults = misfits(_shape_of(value, input), described_by(schema))
    return min((what[:200] for _, what, _ in faults), default="")


def _shape_of(value: Json, input: Json) -> Shape:
    match value:
        case {"$from": path} if path.partition(".")[0] == INPUT:
            return _shape(follow(path, {INPUT: input}))
        case {"$from": _}:
            return ANY
        case {"$join": _}:
            return TEXT
        case dict():
            return map_of({key: _shape_of(part, input) for key, part in value.items()})
    return _shape(value)


def no_plan(why: str) -> FolkmootError:
    return FolkmootError(Code.NO_PLAN, why)


def _shape(value: Json) -> Shape:
    match value:
        case dict():
            return map_of({key: _shape(part) for key, part in value.items()})
        case list():
            return list_of(ANY)
        case str():
            return TEXT
    return NULL if value is None else BOOLEAN if isinstance(value, bool) else NUMBER
