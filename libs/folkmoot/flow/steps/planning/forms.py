"""The JSON Schemas that hold a model to a plan over one menu.

They are for constrained decoding, and narrower than what the check lets through.
"""

from folkmoot.flow.steps.planning.menu import Entry, Menu
from folkmoot.flow.steps.planning.tree import ALL, ANY
from folkmoot.flow.steps.planning.wiring import FROM, INPUT, JOIN, misfit
from folkmoot.wire.content import Json

_LEVELS = 3
_BRANCHES = 8
_TYPES = ("string", "number", "integer", "boolean", "array", "object")
_TEXT = {"type": "string"}
_ID = {"type": "string", "pattern": "^[a-z][a-z0-9_]{0,15}$"}


def tree_form(menu: Menu, given: Json) -> Json:
    """Its root is one `all`, as some servers take no choice of forms there."""
    defined = {
        "from": _map({FROM: _TEXT}),
        "join": _map({JOIN: _list({"anyOf": [_TEXT, _ref("from")]})}),
        "node0": {"anyOf": [_goal(entry, menu, given) for entry in menu.entries.values()]},
    }
    for level in range(1, _LEVELS):
        below = _list(_ref(f"node{level - 1}"))
        junctions = (_map({"id": _ID, kind: below}, "id") for kind in (ALL, ANY))
        defined[f"node{level}"] = {"anyOf": [_ref("node0"), *junctions]}
    return {**_map({ALL: _list(_ref(f"node{_LEVELS - 1}"))}), "$defs": defined}


def approach_form(menu: Menu, most: int) -> Json:
    names = {"enum": list(menu.patterns)} if menu.patterns else _TEXT
    patterns = {"type": "array", "items": names, "maxItems": min(most, len(menu.patterns))}
    return _map({"skill": {"enum": list(menu.entries)}, "patterns": patterns})


def fields_of(schema: Json) -> dict[str, str] | None:
    """The name and type of each field of a map. Any agent may have written the schema."""
    fields = schema.get("properties") if isinstance(schema, dict) else None
    return {name: type_of(fields[name]) for name in fields} if isinstance(fields, dict) else None


def type_of(schema: Json) -> str:
    named = schema.get("type") if isinstance(schema, dict) else None
    return str(named) if named in _TYPES else ""


def _goal(entry: Entry, menu: Menu, given: Json) -> Json:
    input = _value(type_of(entry.input))
    if fields := fields_of(entry.input):
        required = entry.input.get("required")
        optional = [
            name for name in fields if not (isinstance(required, list) and name in required)
        ]
        whole = _map({name: _value(kind) for name, kind in fields.items()}, *optional)
        input = {"anyOf": [whole, _ref("from")]}
    by = {"by": {"enum": list(menu.patterns)}} if menu.patterns and entry.repeatable else {}
    cost = {"type": "integer", "minimum": 0, "maximum": 100}
    keys = {"ask": {"enum": [entry.skill]}, "id": _ID, "with": input}
    implied = [] if misfit({FROM: INPUT}, given, entry.input) else ["with"]
    return _map({**keys, **by, "cost": cost, "after": _list(_ID)}, *implied, "by", "cost", "after")


def _value(kind: str) -> Json:
    joined = [_ref("join")] if kind == "string" else []
    return {"anyOf": [{"type": kind}, _ref("from"), *joined]} if kind else {}


def _map(fields: dict[str, Json], *optional: str) -> Json:
    return {
        "type": "object",
        "properties": fields,
        "required": [name for name in fields if name not in optional],
        "additionalProperties": False,
    }


def _list(item: Json) -> Json:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": _BRANCHES}


def _ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}
