"""Petitions to the registrar. Signed statements travel in them as hex."""

from typing import Annotated, Literal, Self, TypeAlias

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey
from pydantic import BaseModel, Field

from folkmoot.identity.signing import possession
from folkmoot.identity.trust import parse
from folkmoot.v1.identity_pb2 import Certificate, Chain
from folkmoot.wire.errors import Code, FolkmootError

_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})*$")]


class _Petition(BaseModel, frozen=True):
    version: Literal[1] = 1


class Admit(_Petition, frozen=True):
    """A team, with the issuer's certificate and its own. It is granted its login."""

    to: Literal["admit"] = "admit"
    issuer: _Hex
    owner: _Hex


class Enrol(_Petition, frozen=True):
    """An agent, or its next key. It is granted its login."""

    to: Literal["enrol"] = "enrol"
    chain: _Hex
    proof: _Hex
    """The key's own signature. Else a team could certify another's key, and then revoke it."""

    @classmethod
    def of(cls, chain: Chain, key: SigningKey) -> Self:
        proof = key.sign(possession(chain)).signature
        return cls(chain=chain.SerializeToString().hex(), proof=proof.hex())

    def proven(self) -> Chain:
        chain = parse(Chain, bytes.fromhex(self.chain))
        try:
            key = VerifyKey(parse(Certificate, chain.agent.body).signing_key)
            key.verify(possession(chain), bytes.fromhex(self.proof))
        except CryptoError:
            raise FolkmootError(Code.FORGED, "the petitioner does not hold that key") from None
        return chain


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


Petition: TypeAlias = Annotated[Admit | Enrol | Revoke | Find | View, Field(discriminator="to")]
