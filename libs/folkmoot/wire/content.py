"""Content is JSON, written one way only, so that equal values have equal bytes."""

import hashlib
import json
from typing import Any, TypeAlias

import orjson

from folkmoot.wire.errors import Code, FolkmootError

Json: TypeAlias = Any
"""A value that JSON can hold. Its shape is the user's business."""

MAX_BYTES = 512 * 1024
MAX_DEPTH = 64

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_NUMBER = b"0" * 19


def encode(value: Json) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"the value cannot be written as JSON: {error}",
            "Use text, numbers that fit 64 bits, booleans, null, lists, and maps with text keys.",
        ) from None


def decode(content: bytes) -> Json:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise FolkmootError(Code.MALFORMED, f"the content is not JSON: {error}") from None


def as_text(value: Json) -> str:
    """Text as it is, and any other value as its JSON."""
    return value if isinstance(value, str) else encode(value).decode()


def pack(value: Json) -> bytes:
    """Encode a value that is to travel in a message."""
    content = encode(value)
    _check_limits(content)
    return content


def fits(value: Json, most: int = MAX_BYTES) -> bool:
    """Whether a value could travel in a message, in `most` bytes."""
    try:
        _check_limits(encode(value), most)
    except FolkmootError:
        return False
    return True


def unpack(content: bytes, most: int = MAX_BYTES) -> Json:
    """Decode content that someone else packed."""
    _check_limits(content, most)
    value = decode(content)
    if _LONG_NUMBER in content.translate(_ZEROS):
        encode(json.loads(content))  # Refuses a whole number that `decode` has rounded.
    return value


def digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def token(*names: str) -> str:
    """A name of fixed length, safe in a subject, for any text."""
    return digest(encode(names))[:16].hex()


def _check_limits(content: bytes, most: int = MAX_BYTES) -> None:
    if len(content) > most:
        raise FolkmootError(
            Code.TOO_LARGE,
            f"the content is {len(content):,} bytes, and the limit is {most:,}",
            "Store it elsewhere, and pass a reference.",
        )
    if content.count(b"[") + content.count(b"{") > MAX_DEPTH and _too_deep(decode(content)):
        raise FolkmootError(
            Code.TOO_LARGE, f"the content is nested more than {MAX_DEPTH} deep", "Flatten it."
        )


def _too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(child, dict | list) for child in level)
