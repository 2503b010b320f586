"""A leaf as JSON: the signed bytes, and beside them what they say, for a person to read.

Only the bytes are ever read back. The rest is written again from them, and must come out the same.
"""

import contextlib
import json
from base64 import b64decode, b64encode

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message as Protobuf

from folkmoot.audit.bundle_zip import MAX_DEPTH, nests_deeper
from folkmoot.audit.history import INVALID, Fault
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import is_erased, parse
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import Json, decode
from folkmoot.wire.errors import FolkmootError

_BODIES: dict[Kind, type[Protobuf]] = {
    Kind.MESSAGE: Envelope,
    Kind.ENTRY: Entry,
    Kind.REVOCATION: Revocation,
}
_PARTS = ("body", "signature", "salt", "content")
_CONTENT_DEPTH = MAX_DEPTH - 2


def leaf_to_json(leaf: Leaf) -> Json:
    """What cannot be made readable, such as an entry that holds no JSON, is left as bytes."""
    signed = leaf.signed
    shown: Json = {
        "index": leaf.index,
        "kind": leaf.kind.value,
        "stream": leaf.stream,
        "position": leaf.position,
    }
    with contextlib.suppress(FolkmootError):
        if leaf.kind == Kind.CERTIFICATE:
            chain = parse(Chain, leaf.data)
            links = {"issuer": chain.issuer, "owner": chain.owner, "agent": chain.agent}
            says = {role: _fields(parse(Certificate, link.body)) for role, link in links.items()}
            shown |= {"id": id_of(chain.agent).hex(), "says": says}
        else:
            body = parse(_BODIES[leaf.kind], signed.body)
            shown |= {"id": id_of(signed).hex(), "says": _fields(body)}
        if leaf.kind in (Kind.MESSAGE, Kind.ENTRY):
            if is_erased(signed):
                shown["erased"] = True
            elif not nests_deeper(content := decode(signed.content), _CONTENT_DEPTH):
                shown["content"] = content
    parts = {name: b64encode(part).decode() for name in _PARTS if (part := getattr(signed, name))}
    return {**shown, "signed": parts}


def leaf_from_json(shown: Json, place: str) -> Leaf:
    try:
        index, kind, stream, position = (shown[k] for k in ("index", "kind", "stream", "position"))
        if (type(index), type(position)) != (int, int) or not str.isprintable(stream):
            raise TypeError
        signed = Signed(**{name: b64decode(shown["signed"].get(name, "")) for name in _PARTS})
        data = signed.body if kind == Kind.CERTIFICATE else signed.SerializeToString()
        leaf = Leaf(index, Kind(kind), stream, position, data)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Fault(INVALID, place, "it is no leaf") from None
    if key := first_difference(shown, leaf_to_json(leaf)):
        raise Fault(INVALID, leaf.place, f"its {key} is not what its signed bytes say")
    return leaf


def first_difference(given: dict[str, Json], true: dict[str, Json]) -> str | None:
    """A key, quoted. Values are compared as text, as Python takes 1, 1.0 and true for equal."""
    if _text(given) == _text(true):
        return None
    both = given.keys() & true.keys()
    differing = (k for k in true | given if k not in both or _text(given[k]) != _text(true[k]))
    return repr(next(differing)[:64])


def _text(value: Json) -> str:
    return json.dumps(value, sort_keys=True)


def _fields(message: Protobuf) -> Json:
    """Unset fields are left out, so that adding one to the schema changes no earlier bundle."""
    return {field.name: _value(field, value) for field, value in message.ListFields()}


def _value(field: FieldDescriptor, value: Json) -> Json:
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Protobuf):
        return _fields(value)
    if isinstance(value, int | str):
        names = field.enum_type.values_by_number if field.enum_type else {}
        return names[value].name if isinstance(value, int) and value in names else value
    if field.message_type and field.message_type.GetOptions().map_entry:
        return dict(sorted(value.items()))
    return [_value(field, each) for each in value]
