import json
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from manual.references.markdown import anchor, table
from pydantic import BaseModel

from folkmoot.flow.config import Config
from folkmoot.flow.fields import milliseconds
from folkmoot.flow.json_schema import notes_on
from folkmoot.flow.steps import KINDS
from folkmoot.flow.steps.role import parse_role
from folkmoot.flow.steps.step import Step, parse_step

WORDS = {str: "text", int: "whole number", float: "number", bool: "true or false"}
PARSED = {milliseconds: "duration", parse_step: "[step](#steps)", parse_role: "skill or step"}
UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}


def paragraphs():
    yield "# folkmoot.yaml"
    yield "Every key, in its long form. Those in bold must be given."
    places = {Config: "", Step: "Steps"}
    yield from section(Config, places)
    yield "## Steps"
    yield "Any step takes these keys, and each kind adds its own."
    yield from section(Step, places)
    for kind, step in sorted(KINDS.items()):
        places[step] = f"{kind} step"
        yield f"### {places[step]}"
        yield from section(step, places, without=Step.model_fields)


def section(model, places, without=()):
    """The model's keys, and then each section under it that has not been shown."""
    model.model_rebuild()
    notes, inner, rows = notes_on(model), [], []
    for name, field in model.model_fields.items():
        if name in without:
            continue
        key = field.alias or name

        def link(section, key=key):
            if section not in places:
                place = f"{places[model].removesuffix(' step')}.{key}".lstrip(".")
                places[section] = place + f" ({section.__name__})" * (place in places.values())
                inner.append(section)
            return f"[section](#{anchor(places[section])})"

        kind = words(field.annotation, field.metadata, link)
        written = f"**`{key}`**" if field.is_required() else f"`{key}`"
        rows.append((written, kind, default(field, kind), notes.get(name, "")))
    yield table(["Key", "Is", "Default", "Note"], rows)
    for each in inner:
        yield f"{'####' if issubclass(model, Step) else '##'} {places[each]}"
        yield from section(each, places)


def words(kind, metadata, link):
    origin, parts = get_origin(kind), get_args(kind)
    for each in metadata:
        if parsed := PARSED.get(getattr(each, "func", None)):
            return parsed
    if origin is Annotated:
        return words(parts[0], parts[1:], link)
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in parts)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(words(p, (), link) for p in parts if p is not NoneType))
    if origin in (list, tuple, frozenset):
        return f"list: {words(parts[0], (), link)}"
    if origin is dict:
        return f"map: {words(parts[1], (), link)}"
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return link(kind)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return ", ".join(f"`{each.value}`" for each in kind)
    return WORDS.get(kind, "JSON")


def default(field, kind):
    value = field.default
    if not isinstance(value, str | int | float) or value == "":
        return ""
    if kind == "duration":
        unit = next(unit for unit, size in UNITS.items() if value % size == 0)
        return f"`{value // UNITS[unit]}{unit}`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"
