"""What only this agent can do in a sitting, as it takes its secret keys or secret dice.

A Machine looks these up as facts, so they are journaled, and a verifier takes them as given. A fact
must not raise: one that cannot be worked out is None.
"""

import logging
import secrets
from base64 import b64decode, b64encode
from collections.abc import Callable
from fractions import Fraction

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from folkmoot.identity.quorum import Resolution, chain_text, vouched_for
from folkmoot.mechanisms import shamir
from folkmoot.project.folder import Project
from folkmoot.project.keys import Keys, load_keys
from folkmoot.protocols import agree, secure_sum
from folkmoot.protocols.sitting import Confidence
from folkmoot.protocols.vectors import MOST_NUMBERS, numbers_in
from folkmoot.wire.content import Json, decode, digest, encode
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)

_VERSION = b"\x01"
_BLOCK = 256
"""JSON is padded to a multiple of this, so that its length tells little."""
_NUMBER = 32
"""Room for any one number, so that the length of a list tells only how many it has."""


class Safe:
    def __init__(self, project: Project, name: str) -> None:
        self._project, self.name = project, name

    @property
    def keys(self) -> Keys:
        """Read each time, so that all replicas see a rotation at once."""
        return load_keys(self._project, self.name)

    def fact(self, kind: str, name: str) -> Json:
        try:
            return _operation(kind)(
                self, **(name.arguments if isinstance(name, Confidence) else {})
            )
        except (FolkmootError, CryptoError, LookupError, TypeError, ValueError) as error:
            log.warning("%s could not be worked out: %s", kind, type(error).__name__)
            return None

    def seal(self, data: bytes, label: Json, to: list[str] | None = None) -> str:
        """`to` is an agent, its owner and its chain. The box opens only under the same `label`,
        so nobody can pass off one that it has copied from the record as its own."""
        keys = self.keys
        if to is None:
            key = PrivateKey(keys.encryption_key).public_key
        else:
            key = PublicKey(vouched_for(to[2], to[0], to[1], keys.root).encryption_key)
        return b64encode(_VERSION + SealedBox(key).encrypt(digest(encode(label)) + data)).decode()

    def open(self, sealed: str, label: Json) -> bytes:
        tag, keys = digest(encode(label)), self.keys
        for key in filter(None, (keys.encryption_key, keys.former_key)):
            try:
                box = b64decode(sealed).removeprefix(_VERSION)
                data = SealedBox(PrivateKey(key)).decrypt(box)
            except (CryptoError, ValueError):
                continue
            if data.startswith(tag):
                return data.removeprefix(tag)
        raise FolkmootError(Code.FORGED, f"it was not sealed to {self.name}'s key for this purpose")

    def keep(self, value: Json, label: Json) -> str:
        """Seal JSON to this agent itself."""
        text = encode(value)
        room = max(len(text), _NUMBER * min(text.count(b",") + 1, MOST_NUMBERS))
        return self.seal(text.ljust(-(-room // _BLOCK) * _BLOCK), ["own", label])

    def kept(self, sealed: str, label: Json) -> Json:
        return decode(self.open(sealed, ["own", label]))

    def _chain(self) -> str:
        return chain_text(self.keys.chain)

    def _sign(self, resolution: Json) -> Json:
        keys = self.keys
        signed = keys.signer.key.sign(Resolution(**resolution).signed_bytes())
        return {"chain": chain_text(keys.chain), "signature": signed.signature.hex()}

    def _deal(self, sitting: str, sealed: str, threshold: int, to: Json) -> Json:
        """A party whose certificate does not hold gets no share."""
        units = (
            round(Fraction(n) * secure_sum.UNIT) for n in numbers_in(self.kept(sealed, sitting))
        )
        xs = [x for *_, x in to]
        shares = [shamir.split(each, threshold, xs, secrets.randbelow) for each in units]
        dealt = {}
        for (*party, _), share in zip(to, zip(*shares, strict=True), strict=True):
            try:
                dealt[party[0]] = self.seal(secure_sum.to_bytes(share), [sitting, self.name], party)
            except (FolkmootError, CryptoError):
                log.warning("nothing can be sealed to %s", party[0])
        return dealt

    def _shares(self, sitting: str, shares: dict[str, str], shape: int) -> dict[str, list[int]]:
        opened = {}
        for dealer, sealed in shares.items():
            try:
                opened[dealer] = secure_sum.from_bytes(self.open(sealed, [sitting, dealer]), shape)
            except (FolkmootError, ValueError):
                log.warning("%s's share is unusable", dealer)
        return opened

    def _holds(self, **shares: Json) -> Json:
        return sorted(self._shares(**shares))

    def _add(self, sitting: str, shares: dict[str, str], shape: int) -> Json:
        """All of them or none, as a sum that left some out would tell of those."""
        opened = self._shares(sitting, shares, shape)
        columns = zip(*(opened[dealer] for dealer in shares), strict=True)
        return secure_sum.to_text(map(sum, columns))


def _operation(kind: str) -> Callable[..., Json]:
    operations: dict[str, Callable[..., Json]] = {
        agree.SIGN: Safe._sign,
        secure_sum.CHAIN: Safe._chain,
        secure_sum.DEAL: Safe._deal,
        secure_sum.HOLDS: Safe._holds,
        secure_sum.ADD: Safe._add,
    }
    if kind not in operations:
        from .constraints import OPERATIONS  # numpy is slow to import.

        return OPERATIONS[kind]
    return operations[kind]
