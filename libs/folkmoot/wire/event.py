"""Reading a CloudEvent 1.0 as it was sent.

The SDK judges the attributes. Its readers are too kind for intake: they make up a missing `id` or
`time`, so that a retry would be another event, and they pass broken JSON on as text.
"""

import base64
import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote_to_bytes

from cloudevents.core.exceptions import CloudEventValidationError
from cloudevents.core.v1.event import REQUIRED_ATTRIBUTES, CloudEvent

from folkmoot.wire.content import MAX_BYTES, Json, decode, pack, unpack
from folkmoot.wire.errors import Code, FolkmootError

STRUCTURED = "application/cloudevents+json"
BATCH = "application/cloudevents-batch+json"
MAX_BATCH = 1000
MAX_BATCH_BYTES = 8 * MAX_BYTES
MAX_ATTRIBUTE = 4096

_CHARSET = re.compile(r';\s?charset\s?=\s?"?([^\s;"]+)', re.IGNORECASE)
_NO_CHARSETS = "idna", "punycode", "raw-unicode-escape", "unicode-escape"
"""Python decodes these too, and the first two in quadratic time."""


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    source: str
    type: str
    fields: Mapping[str, Json]
    """Every attribute, and `data`. Data that is neither JSON nor text is in `data_base64`."""


def from_message(headers: Mapping[str, str], body: bytes) -> Event:
    """In binary or structured mode. `headers` has names in lower case, and values in Latin-1."""
    content_type = headers.get("content-type", "")
    if media_type(content_type) == STRUCTURED:
        return from_json(read_json(body, "body"))
    if media_type(content_type).startswith("application/cloudevents"):
        raise _malformed(f"Content-Type {content_type} is not supported", f"Send {STRUCTURED}.")
    attributes = {
        name.removeprefix("ce-"): _header(name, value)
        for name, value in headers.items()
        if name.startswith("ce-")
    }
    if content_type:
        attributes["datacontenttype"] = content_type
    _check(attributes)
    return _event(attributes, _data(body, content_type))


def from_json(fields: Json) -> Event:
    if not isinstance(fields, dict):
        raise _malformed("body: a structured event is a JSON object")
    attributes = {name: value for name, value in fields.items() if value is not None}
    data, encoded = attributes.pop("data", None), attributes.pop("data_base64", None)
    _check(attributes)
    if encoded is None:
        return _event(attributes, {"data": data})
    if data is not None:
        raise _malformed("an event has data or data_base64, not both")
    try:
        content = base64.b64decode(encoded, validate=True)
    except (TypeError, ValueError):
        raise _malformed("data_base64 is not Base64") from None
    content_type = attributes.get("datacontenttype", "application/octet-stream")
    try:
        read = _data(content, content_type)
    except FolkmootError:  # It is not what its type says, and is passed on as it came.
        read = {"data": None, "data_base64": encoded}
    return _event(attributes, read)


def from_batch(body: bytes) -> list[Event]:
    """All of them, or an error that names the first at fault."""
    events, listed = [], read_json(body, "body", MAX_BATCH_BYTES)
    if not isinstance(listed, list):
        raise _malformed("body: a batch is a JSON array")
    if len(listed) > MAX_BATCH:
        message = f"the batch has {len(listed):,} events, and the limit is {MAX_BATCH:,}"
        raise _malformed(message, "Split it.")
    for n, fields in enumerate(listed):
        try:
            events.append(from_json(fields))
        except FolkmootError as error:
            raise FolkmootError(error.code, f"event {n}: {error.message}", error.remedy) from None
    return events


def stored(content: bytes) -> Event:
    """One that was read before, and packed."""
    fields = decode(content)
    return Event(fields["id"], fields["source"], fields["type"], fields)


def read_json(content: bytes, field: str, most: int = MAX_BYTES) -> Json:
    try:
        return unpack(content.removeprefix(b"\xef\xbb\xbf"), most)
    except FolkmootError as error:
        raise FolkmootError(error.code, f"{field}: {error.message}", error.remedy) from None


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _check(attributes: Mapping[str, Json]) -> None:
    if missing := [name for name in REQUIRED_ATTRIBUTES if name not in attributes]:
        raise _malformed(
            f"the event has no {', '.join(missing)}",
            f"Send attributes as ce- headers, or the whole event as {STRUCTURED}.",
        )
    for name, value in attributes.items():
        if isinstance(value, dict | list) or max(len(name), len(str(value))) > MAX_ATTRIBUTE:
            raise _malformed(
                f"{name[:64]} is not a plain value of up to {MAX_ATTRIBUTE:,} characters",
                "Put it in the data.",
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


def _event(attributes: Mapping[str, Json], data: Mapping[str, Json]) -> Event:
    fields = {**attributes, **data}
    pack(fields)  # Raises past the limits on size and nesting.
    return Event(fields["id"], fields["source"], fields["type"], fields)


def _data(content: bytes, content_type: str) -> dict[str, Json]:
    kind = media_type(content_type)
    if not kind or kind.endswith(("/json", "+json")):
        return {"data": read_json(content, "data") if content else None}
    named = _CHARSET.search(" ".join(content_type.split()))
    if named or kind.startswith("text/") or kind.endswith("xml"):
        charset = named[1].lower() if named else "utf-8"
        try:
            if codecs.lookup(charset).name in _NO_CHARSETS:
                raise LookupError
            return {"data": content.decode(charset)}
        except (LookupError, ValueError):
            raise _malformed(f"data is not {charset} text", "Name its charset.") from None
    return {"data": None, "data_base64": base64.b64encode(content).decode()}


def _header(name: str, value: str) -> str:
    if "%" not in value and value.isascii():
        return value
    try:
        return unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeError:
        raise _malformed(f"{name} is not UTF-8 text") from None


def _malformed(message: str, remedy: str = "") -> FolkmootError:
    return FolkmootError(Code.MALFORMED, message, remedy)
