"""The monitor's signature on one skill's standings.

It is journaled with the offers. So a task's record shows by itself that whoever decided did not
make the standings up, and tells nothing of any other skill's.
"""

import base64
import re
from collections.abc import Iterable, Sequence

from nacl.exceptions import CryptoError

from folkmoot.identity.signing import Signer
from folkmoot.identity.trust import Identity
from folkmoot.wire.content import Json, encode

_DOMAIN = b"folkmoot.v1.Standings\0"
_SEALED = "owner", "standing", "owner_standing", "credence", "owner_credence"
_RESTRAINTS = "quarantined", "shadow", "approval"
_SEAL = re.compile(rb'"seal":"1\.([0-9a-f]{64})\.')


def seal(signer: Signer, skill: str, offers: Sequence[Json]) -> str:
    """A version, the id of the signer's certificate, and the signature."""
    signature = signer.key.sign(_statement(skill, offers)).signature
    return f"1.{signer.certificate.hex()}.{base64.b64encode(signature).decode()}"


def is_sealed_by(signers: Iterable[Identity], skill: str, offers: Sequence[Json]) -> bool:
    """The first of the offers bears the seal for all."""
    for signer in signers:
        try:
            signature = base64.b64decode(offers[0]["seal"].rpartition(".")[2])
            signer.key.verify(_statement(skill, offers), signature)
        except (CryptoError, ValueError, AttributeError):
            continue
        return True
    return False


def certificates_in(content: bytes) -> list[bytes]:
    """Those that it takes to check the seals in a journal entry."""
    return [bytes.fromhex(found.decode()) for found in _SEAL.findall(content)]


def _statement(skill: str, offers: Sequence[Json]) -> bytes:
    by_name = {offer["agent"]: [offer.get(field) for field in _SEALED] for offer in offers}
    for offer in offers:
        by_name[offer["agent"]] += [
            [field, offer[field]] for field in _RESTRAINTS if field in offer
        ]
    return _DOMAIN + encode([skill, len(offers), by_name])
