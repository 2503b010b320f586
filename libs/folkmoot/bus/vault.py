"""Private keys on disk, encrypted under the passphrase in `FOLKMOOT_PASSPHRASE` if there is one."""

import os
from functools import cache
from pathlib import Path

from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id
from nacl.secret import SecretBox

from folkmoot.wire.errors import Code, FolkmootError

SETTING = "FOLKMOOT_PASSPHRASE"

_HEADER = b"folkmoot-sealed 1 "
_salts: list[bytes] = []
"""A key is slow to derive, so a process seals under a salt that it has met."""


def sealed(data: bytes) -> bytes:
    if not (passphrase := os.environ.get(SETTING)):
        return data
    salt = _salts[0] if _salts else os.urandom(argon2id.SALTBYTES)
    return _HEADER + (salt + _box(passphrase, salt).encrypt(data)).hex().encode() + b"\n"


def is_sealed(data: bytes) -> bool:
    return data.startswith(_HEADER)


def read(path: Path) -> bytes:
    if not is_sealed(data := path.read_bytes()):
        return data
    if not (passphrase := os.environ.get(SETTING)):
        raise FolkmootError(Code.BAD_CONFIG, f"{path} is encrypted", f"Set {SETTING}.")
    try:
        raw = bytes.fromhex(data.removeprefix(_HEADER).decode())
        return _box(passphrase, raw[: argon2id.SALTBYTES]).decrypt(raw[argon2id.SALTBYTES :])
    except (CryptoError, ValueError):
        message = f"{SETTING} does not open {path}"
        raise FolkmootError(Code.BAD_CONFIG, message, "Check it, or restore the file.") from None


@cache
def _box(passphrase: str, salt: bytes) -> SecretBox:
    cost = argon2id.OPSLIMIT_INTERACTIVE, argon2id.MEMLIMIT_INTERACTIVE
    key = argon2id.kdf(SecretBox.KEY_SIZE, os.fsencode(passphrase), salt, *cost)
    _salts.append(salt)
    return SecretBox(key)
