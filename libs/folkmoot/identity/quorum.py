"""Quorum certificates: a list of owners' signatures on one digest, which the root's key checks.

Any two quorums share more than f owners. So two certificates for one decision, with different
digests, show that more than f owners signed both.
"""

from base64 import b64decode, b64encode
from typing import Literal

from nacl.exceptions import CryptoError
from pydantic import BaseModel, Field

from folkmoot.identity.trust import Identity, Trust, parse
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError

MAX_CHAIN = 12_000
"""In characters."""


class Signature(BaseModel, frozen=True):
    owner: str
    agent: str
    chain: str = Field(max_length=MAX_CHAIN)
    """From the root to the agent's key, in base64."""
    signature: str = Field(pattern="^[0-9a-f]{128}$")


class Resolution(BaseModel, frozen=True):
    """What each owner signs."""

    version: Literal[1] = 1
    task: str
    decision: str
    """Stands for one run of one step. An honest Host signs once for it."""
    skill: str
    about: str
    """The digest of the input. So an answer cannot be passed off as one to another question."""
    owners: tuple[str, ...]
    byzantine: int = Field(ge=0)
    digest: str
    """The SHA-256 of the value's JSON, with its keys sorted and no spaces."""

    @property
    def quorum(self) -> int:
        return quorum_of(len(self.owners), self.byzantine)

    def signed_bytes(self) -> bytes:
        statement = self.model_dump(include=set(Resolution.model_fields))
        return b"folkmoot.v1.Resolution\0" + encode(statement)

    def check_signature(self, signed: Signature, root: bytes) -> None:
        signer = vouched_for(signed.chain, signed.agent, signed.owner, root)
        if signed.owner not in self.owners:
            raise FolkmootError(Code.FORGED, f"{signed.owner} had no part in the decision")
        try:
            signer.key.verify(self.signed_bytes(), bytes.fromhex(signed.signature))
        except CryptoError:
            raise FolkmootError(Code.FORGED, f"{signed.agent} did not sign this") from None


class QuorumCertificate(Resolution, frozen=True):
    signatures: tuple[Signature, ...]

    @property
    def signers(self) -> set[str]:
        return {each.owner for each in self.signatures}

    def check(self, root: bytes) -> None:
        for each in self.signatures:
            self.check_signature(each, root)
        if len(self.signers) < self.quorum:
            message = f"{len(self.signers)} owners signed, and a quorum is {self.quorum}"
            raise FolkmootError(Code.FORGED, message)

    def contradicts(self, other: "QuorumCertificate") -> list[str]:
        """The owners that signed both, if the two are for one decision and differ."""
        rival = other.model_copy(update={"digest": self.digest})
        conflict = rival.signed_bytes() == self.signed_bytes() and other.digest != self.digest
        return sorted(self.signers & other.signers) if conflict else []


def quorum_of(owners: int, byzantine: int) -> int:
    """2f + 1 of 3f + 1, and of more owners as many as keep two quorums f + 1 in common."""
    return (owners + byzantine) // 2 + 1


def digest_of(value: Json) -> str:
    return digest(encode(value)).hex()


def chain_text(chain: Chain) -> str:
    return b64encode(chain.SerializeToString()).decode()


def vouched_for(chain: str, agent: str, owner: str, root: bytes) -> Identity:
    """The agent whose chain that is, if the root agrees on its name and its owner."""
    try:
        identity = Trust(root).admit(parse(Chain, b64decode(chain)))
    except ValueError:
        raise FolkmootError(Code.MALFORMED, f"{agent}'s certificate cannot be read") from None
    if (identity.name, identity.owner) != (agent, owner):
        raise FolkmootError(Code.FORGED, f"the certificate is not that of {owner}'s {agent}")
    return identity
