"""JSON values as the parts of an A2A message or artifact, in their JSON form, and back."""

from base64 import b64decode
from collections.abc import Sequence

from folkmoot.wire.content import Json, encode, unpack
from folkmoot.wire.errors import Code, FolkmootError

JSON = "application/json"
TEXT = "text/plain"

_CONTENT = ("text", "data", "raw", "url")
_BESIDE = ("filename", "mediaType")
_EXACT = 2**53
"""A data part's numbers are doubles, which hold whole numbers up to this."""
_DEPTH = 24
"""Protobuf stops at 100 levels, and spends three on each of a data part's."""


def parts_of(value: Json) -> list[Json]:
    if isinstance(value, str):
        return [{"text": value}]
    if not _fits_a_data_part(value):
        return [{"text": encode(value).decode(), "mediaType": JSON}]
    if isinstance(value, dict) and list(value) == ["parts"] and _are_parts(value["parts"]):
        return list(value["parts"])
    return [{"data": value, "mediaType": JSON}]


def value_of(parts: Sequence[Json], schema: Json = None) -> Json:
    """Text, one part's data, or else `{"parts": …}`. A schema says how to read what is unclear."""
    data = [part for part in parts if "data" in part or _is_json_text(part)]
    texts = [part["text"] for part in parts if "text" in part and not _is_json_text(part)]
    fields = schema.get("properties", {}) if schema else {}
    if not parts:
        return None
    if len(data) == 1 and (len(parts) == 1 or (fields and "parts" not in fields)):
        return _data(data[0])
    if len(texts) == len(parts) and "parts" not in fields:
        return _read("\n".join(texts), schema)
    return {"parts": _whole(list(parts))}


def takes_files(schema: Json) -> bool:
    return not schema or "parts" in schema.get("properties", ())


def _read(text: str, schema: Json) -> Json:
    """Many agents speak only text: it may be JSON, or the one field that is needed."""
    if not schema or schema.get("type", "string") == "string":
        return text
    try:
        value = unpack(text.encode())
    except FolkmootError:
        value = text
    fields = schema.get("properties", {})
    match schema.get("required") or list(fields):
        case [only] if not isinstance(value, dict) and _is_text(fields.get(only)):
            return {only: text}
    return value


def _is_text(schema: Json) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "string"


def _is_json_text(part: Json) -> bool:
    return "text" in part and part.get("mediaType") == JSON


def _data(part: Json) -> Json:
    if "data" in part:
        return _whole(part["data"])
    try:
        return unpack(part["text"].encode())
    except FolkmootError as error:
        raise FolkmootError(Code.MALFORMED, f"a text part of {JSON}: {error.message}") from None


def _whole(value: Json) -> Json:
    """Protobuf has made 3.0 of 3."""
    if isinstance(value, dict):
        return {key: _whole(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_whole(each) for each in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT
    return int(value) if is_whole else value


def _fits_a_data_part(value: Json, depth: int = _DEPTH) -> bool:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_fits_a_data_part(each, depth - 1) for each in inner)
    return not isinstance(value, int) or abs(value) <= _EXACT


def _are_parts(parts: Json) -> bool:
    """Those that would be read back as parts, and not as plain text or data."""
    if not (isinstance(parts, list) and all(map(_is_part, parts))):
        return False
    is_mixed = len(parts) > 1 and any("data" in part for part in parts)
    return is_mixed or any("raw" in part or "url" in part for part in parts)


def _is_part(part: Json) -> bool:
    return (
        isinstance(part, dict)
        and sum(key in part for key in _CONTENT) == 1
        and all(
            key == "data"
            or (key == "metadata" and isinstance(each, dict))
            or (key in (*_CONTENT, *_BESIDE) and isinstance(each, str))
            for key, each in part.items()
        )
        and _is_base64(part.get("raw", ""))
    )


def _is_base64(text: str) -> bool:
    try:
        b64decode(text, validate=True)
    except ValueError:
        return False
    return True
