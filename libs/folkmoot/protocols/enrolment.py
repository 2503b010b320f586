"""Petitions to the registrar. Signed statements travel in them as hex."""

from typing import Annotated, Literal, Self, TypeAlias

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey
from pydantic import BaseModel, Field

from folkmoot.identity.signing import possession
from folkmoot.identity.trust import parse
from folkmoot.v1.identity_pb2 import Certificate, Chain
from folkmoot.wire.errors import Code, FolkmootError

_CONSENT = b"folkmoot.v1.Consent\0"

_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})*$")]


class _Petition(BaseModel, frozen=True):
    version: Literal[1] = 1


class Admit(_Petition, frozen=True):
    """A team, with the issuer's certificate and its own. It is granted its login."""

    to: Literal["admit"] = "admit"
    issuer: _Hex
    owner: _Hex
    delay: int = 0
    """For the strangers: the squarings that each pays with."""


class _Certified(_Petition, frozen=True):
    chain: _Hex
    proof: _Hex
    """The key's own signature. Else a team could certify another's key, and then revoke it."""

    @classmethod
    def of(cls, chain: Chain, key: SigningKey, **more: str) -> Self:
        proof = key.sign(possession(chain)).signature
        return cls.model_validate(
            {"chain": chain.SerializeToString().hex(), "proof": proof.hex(), **more}
        )

    def proven(self) -> Chain:
        chain = parse(Chain, bytes.fromhex(self.chain))
        key = parse(Certificate, chain.agent.body).signing_key
        if not _signed_by(key, possession(chain), self.proof):
            raise FolkmootError(Code.FORGED, "the petitioner does not hold that key")
        return chain


class Enrol(_Certified, frozen=True):
    """An agent, or its next key. It is granted its login."""

    to: Literal["enrol"] = "enrol"


class Join(_Petition, frozen=True):
    """A stranger, with the invitation's certificates. It is granted its own, and its login."""

    to: Literal["join"] = "join"
    issuer: _Hex
    owner: _Hex
    request: _Hex
    delay: _Hex = Field(min_length=400, max_length=400)


class Transfer(_Certified, frozen=True):
    """A stranger's next key, which a team has certified. It is granted its login."""

    to: Literal["transfer"] = "transfer"
    consent: _Hex
    """By the key that it has as a stranger."""

    @classmethod
    def with_consent(cls, chain: Chain, key: SigningKey, *, of: SigningKey) -> Self:
        return cls.of(chain, key, consent=of.sign(_CONSENT + possession(chain)).signature.hex())

    def has_consent_of(self, key: bytes) -> bool:
        return _signed_by(key, _CONSENT + possession(self.proven()), self.consent)


class Revoke(_Petition, frozen=True):
    """It is granted the revocation's position, or with an `overlap` nothing as yet."""

    to: Literal["revoke"] = "revoke"
    revocation: _Hex
    certificate: _Hex = ""
    """The id of an agent's. An owner has none."""
    overlap: int = Field(default=0, ge=0, le=30 * 86_400_000)


class Find(_Petition, frozen=True):
    """The public key of a certificate, in force or not."""

    to: Literal["find"] = "find"
    certificate: _Hex


class View(_Petition, frozen=True):
    """The asker's part of the register."""

    to: Literal["view"] = "view"


def _signed_by(key: bytes, statement: bytes, signature: str) -> bool:
    try:
        VerifyKey(key).verify(statement, bytes.fromhex(signature))
    except CryptoError:
        return False
    return True


Petition: TypeAlias = Annotated[
    Admit | Enrol | Join | Transfer | Revoke | Find | View, Field(discriminator="to")
]
