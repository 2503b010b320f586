"""Reading a CloudEvent 1.0 as it was sent.

The SDK judges the attributes. Its readers are too kind for intake: they make up a missing `id` or
`time`, so that a retry would be another event, and they pass broken JSON on as text.
"""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote_to_bytes

from cloudevents.core.exceptions import CloudEventValidationError
from cloudevents.core.v1.event import REQUIRED_ATTRIBUTES, CloudEvent

from folkmoot.wire.content import Json, unpack
from folkmoot.wire.errors import Code, FolkmootError

_STRUCTURED = "application/cloudevents+json"


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    source: str
    type: str
    attributes: Mapping[str, Json]
    """All of them, with the three above and any extensions."""
    data: Json


def from_http(headers: Mapping[str, str], body: bytes) -> Event:
    """`headers` has names in lower case, and values in Latin-1."""
    content_type = headers.get("content-type", "")
    if _media_type(content_type) == _STRUCTURED:
        return _structured(body)
    if _media_type(content_type).startswith("application/cloudevents"):
        raise _malformed(f"Content-Type {content_type} is not supported", "Send one JSON event.")
    attributes = {
        name.removeprefix("ce-"): _text(unquote_to_bytes(value.encode("latin-1")), name)
        for name, value in headers.items()
        if name.startswith("ce-")
    }
    if content_type:
        attributes["datacontenttype"] = content_type
    _check(attributes)
    return _event(attributes, _data(body, content_type))


def read_json(content: bytes, field: str) -> Json:
    try:
        return unpack(content)
    except FolkmootError as error:
        raise FolkmootError(error.code, f"{field}: {error.message}", error.remedy) from None


def _structured(body: bytes) -> Event:
    fields = read_json(body, "body")
    if not isinstance(fields, dict):
        raise _malformed("body: a structured event is a JSON object")
    attributes = {name: value for name, value in fields.items() if value is not None}
    data, encoded = attributes.pop("data", None), attributes.pop("data_base64", None)
    _check(attributes)
    if encoded is None:
        return _event(attributes, data)
    if data is not None:
        raise _malformed("an event has data or data_base64, not both")
    try:
        content = base64.b64decode(encoded, validate=True)
    except (TypeError, ValueError):
        raise _malformed("data_base64 is not Base64") from None
    return _event(attributes, _data(content, attributes.get("datacontenttype", "")))


def _check(attributes: Mapping[str, Json]) -> None:
    if missing := [name for name in REQUIRED_ATTRIBUTES if name not in attributes]:
        raise _malformed(
            f"the event has no {', '.join(missing)}",
            f"Send attributes as ce- headers, or the whole event as {_STRUCTURED}.",
        )
    typed = dict(attributes)
    try:
        if "time" in typed:
            typed["time"] = datetime.fromisoformat(typed["time"].upper())
    except (AttributeError, ValueError):
        raise _malformed("time is not an RFC 3339 timestamp") from None
    try:
        CloudEvent(typed)
    except CloudEventValidationError as invalid:
        raise _malformed("; ".join(str(faults[0]) for faults in invalid.errors.values())) from None


def _event(attributes: Mapping[str, Json], data: Json) -> Event:
    return Event(attributes["id"], attributes["source"], attributes["type"], attributes, data)


def _data(content: bytes, content_type: str) -> Json:
    media_type = _media_type(content_type)
    if not media_type or media_type.endswith(("/json", "+json")):
        return read_json(content, "data") if content else None
    return _text(content, "data")


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _text(content: bytes, field: str) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise _malformed(f"{field} is not UTF-8 text") from None


def _malformed(message: str, remedy: str = "") -> FolkmootError:
    return FolkmootError(Code.MALFORMED, message, remedy)
