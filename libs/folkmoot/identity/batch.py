"""One signature over several statements, each of which can still be checked alone.

The key signs the root of a Merkle tree of the statements. Each carries that signature, followed by
the hashes that lead from it to the root. A statement that is alone is signed as it is.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256

from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

MOST = 64
"""Statements in a batch."""

_DOMAIN = b"folkmoot.v1.Batch\0"
_SIGNATURE_BYTES, _HASH_BYTES = 64, 32
_PATH_BYTES = range(_HASH_BYTES, _HASH_BYTES * MOST.bit_length(), _HASH_BYTES)


def sign_all(statements: Sequence[bytes], key: SigningKey) -> list[bytes]:
    """A signature for each. They must begin with their domain, so that none passes for a node."""
    if len(statements) == 1:
        return [key.sign(statements[0]).signature]
    level = [sha256(each).digest() for each in statements]
    levels = []
    while len(level) > 1:
        levels.append(level)
        odd_one = level[-1:] if len(level) % 2 else []
        level = [*map(_parent, level[::2], level[1::2]), *odd_one]

    signature, paths = key.sign(_DOMAIN + level[0]).signature, [b""]
    for level in reversed(levels):
        beside = [*level, b""]
        paths = [beside[place ^ 1] + paths[place // 2] for place in range(len(level))]
    return [signature + path for path in paths]


def check(statement: bytes, signature: bytes, key: VerifyKey) -> None:
    """Raises `CryptoError` unless the key signed the statement, alone or in a batch."""
    if len(signature) == _SIGNATURE_BYTES:
        key.verify(statement, signature)
        return
    if len(signature) - _SIGNATURE_BYTES not in _PATH_BYTES:
        raise BadSignatureError
    node = sha256(statement).digest()
    for start in range(_SIGNATURE_BYTES, len(signature), _HASH_BYTES):
        node = _parent(node, signature[start : start + _HASH_BYTES])
    _check_root(node, signature[:_SIGNATURE_BYTES], bytes(key))


def _parent(one: bytes, other: bytes) -> bytes:
    """The lesser comes first, so that a path need not say on which side each hash lies."""
    return sha256(b"\1" + one + other if one < other else b"\1" + other + one).digest()


@lru_cache(maxsize=1024)
def _check_root(root: bytes, signature: bytes, key: bytes) -> None:
    """Only a success is remembered."""
    VerifyKey(key).verify(_DOMAIN + root, signature)
