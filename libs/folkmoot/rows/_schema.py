"""What a JSON Schema says about reading one input. Validating it is the receiver's job."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from folkmoot.rows._row import BadValue, shown

Schema = Mapping[str, Any]

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


@dataclass(frozen=True, slots=True)
class Field:
    """A place in an input for one cell."""

    name: str
    kinds: frozenset[str] = frozenset()
    """JSON's type names, `date` and `date-time`; none if anything goes."""
    required: bool = True
    """Whether it must have a value, even when its cell is empty."""

    @property
    def is_text(self) -> bool:
        return not self.kinds or "string" in self.kinds


class Shape:
    """The fields of an input, found by their names however those are spelled."""

    def __init__(self, schema: Schema | None) -> None:
        root = schema or {}
        objects = [option for option in _options(root, root) if _is_object(option)]
        self.fields: dict[str, Field] = {}
        for option in objects:
            for name in (*option.get("properties", ()), *option.get("required", ())):
                parts = [o["properties"][name] for o in objects if name in o.get("properties", ())]
                required = all(name in o.get("required", ()) for o in objects)
                self.fields[name] = Field(name, _kinds({"anyOf": parts}, root), required)

        kinds = _kinds(root, root)
        self.whole = Field("", kinds) if kinds and not objects else None
        """The one field, if the input is known not to be an object."""
        self.closed = {option.get("additionalProperties") is False for option in objects} == {True}
        """Whether what the schema does not name is dropped."""
        self._folded = {_fold(name): field for name, field in self.fields.items()}

    def find(self, label: str) -> Field | None:
        return self.fields.get(label) or self._folded.get(_fold(label))

    def matches(self, labels: Iterable[str]) -> int:
        return len({self.find(label) for label in labels} - {None})

    def place(self, labels: Iterable[str], noun: str) -> list[Field | None]:
        """Each label's field, or None to drop it. `noun` is what the file calls a label."""
        labels = list(labels)
        fields = [self.find(it) or (None if self.closed else Field(it)) for it in labels]
        taken: set[str] = set()
        for field in filter(None, fields):
            if field.name in taken:
                raise BadValue(f"two {noun}s are named {shown(field.name)}. Rename one.")
            taken.add(field.name)
        missing = [f.name for f in self.fields.values() if f.required and f.name not in taken]
        if missing or (self.fields and labels and not taken):
            raise BadValue(
                f"no {noun} is named {' or '.join(map(shown, missing or self.fields))}; "
                f"found {', '.join(map(shown, labels[:12])) or 'none'}. Rename one, or add it."
            )
        return fields


def _fold(label: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", label).casefold())


def _options(schema: object, root: Schema, followed: tuple[str, ...] = ()) -> Iterator[Schema]:
    """The plain schemas that a value may fit, with references and unions opened out."""
    if not isinstance(schema, Mapping):
        yield {}
    elif (reference := schema.get("$ref")) and reference not in followed:
        target: object = root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, Mapping) else None
        yield from _options(target, root, (*followed, reference))
    elif "properties" not in schema and (union := schema.get("anyOf") or schema.get("oneOf")):
        for part in union:
            yield from _options(part, root, followed)
    elif len(schema.get("allOf", ())) == 1 and "properties" not in schema:
        yield from _options(schema["allOf"][0], root, followed)
    else:
        yield schema


def _is_object(option: Schema) -> bool:
    return "properties" in option or "required" in option or "object" in _types(option)


def _types(option: Schema) -> list[str]:
    choices = [option["const"]] if "const" in option else option.get("enum", ())
    types = option.get("type") or [_TYPES.get(type(choice), "object") for choice in choices]
    return [types] if isinstance(types, str) else list(types)


def _kinds(schema: Schema, root: Schema) -> frozenset[str]:
    kinds = set()
    for option in _options(schema, root):
        if not (types := _types(option)):
            return frozenset()
        dated = option.get("format") in ("date", "date-time")
        kinds |= {option["format"] if dated and name == "string" else name for name in types}
    return frozenset(kinds)
