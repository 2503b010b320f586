"""Reading OTLP. Its JSON encoding is protobuf's, except that ids are in hex."""

import base64
import re

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_IDS = {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}
_HOLDERS = {"resourceSpans", "scopeSpans", "spans", "links", "resource_spans", "scope_spans"}
_HEX_ID = re.compile(r"(?:[0-9a-fA-F]{16}){1,2}")
_PLACE = re.compile(r" at TracesData\.([\w.\[\]]{1,200}[\w\]])")
_FIELD = re.compile(r"(?:Failed to parse (\w{1,40}) field: )+")


def traces_from_protobuf(data: bytes) -> TracesData:
    """An export request has the same fields."""
    try:
        return TracesData.FromString(data)
    except DecodeError:
        raise FolkmootError(Code.MALFORMED, "it is not OTLP in protobuf") from None


def traces_from_json(document: Json) -> TracesData:
    """Unknown fields are ignored, as OTLP asks. An error quotes nothing, as spans hold prompts."""
    if not isinstance(document, dict):
        raise FolkmootError(Code.MALFORMED, "it is not an OTLP object")
    try:
        return ParseDict(_with_base64_ids(document), TracesData(), ignore_unknown_fields=True)
    except (ParseError, RecursionError, TypeError, ValueError, OverflowError) as error:
        place = _PLACE.search(str(error)) or _FIELD.match(str(error))
        message = f"{place[1] if place else 'a field'} is not as OTLP defines it"
        raise FolkmootError(Code.MALFORMED, message) from None


def _with_base64_ids(holder: Json) -> Json:
    """An id that is in base64 already, as protobuf's own printer writes it, is left so."""
    if not isinstance(holder, dict):
        return holder
    changed = dict(holder)
    for key, value in holder.items():
        if key in _IDS and isinstance(value, str) and _HEX_ID.fullmatch(value):
            changed[key] = base64.b64encode(bytes.fromhex(value)).decode()
        elif key in _HOLDERS and isinstance(value, list):
            changed[key] = [_with_base64_ids(each) for each in value]
    return changed
