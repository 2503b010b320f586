"""The JWTs that give each login its rights, all signed by keys that one secret derives.

An agent or a team makes its own login key, and only the public half is certified. Its JWT is dated
by that key's generation, so an account revokes all earlier logins with one number.
"""

import base64
import hmac
import os
from collections.abc import Iterable, Mapping

import nkeys

from folkmoot.bus.access import EXPORTS, MAX_PAYLOAD, Rights, imports_of, rights_of
from folkmoot.bus.connection import inbox_prefix
from folkmoot.protocols.quota import Reach
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, digest, encode

SYSTEM = "_system"
"""The login that changes accounts."""
UPDATE_ACCOUNT = "$SYS.REQ.CLAIMS.UPDATE"

_UNLIMITED = {"subs": -1, "data": -1, "payload": -1}
_JETSTREAM = {"disk_storage": -1, "mem_storage": -1, "streams": -1, "consumer": -1}
_FOR_EVER = 2**40
_CATCH_UP = "2s"
"""How soon a node that was down learns of the logins that were cut meanwhile."""


class Accounts:
    def __init__(self, secret: bytes, signing_key: str = "") -> None:
        """`signing_key` is that of another's operator, to sign the accounts with instead."""
        self._secret = secret
        self._operator = nkeys.from_seed(
            signing_key.encode() or self._seed("operator", nkeys.PREFIX_BYTE_OPERATOR)
        )
        self._platform = self._account("platform")
        self._system = self._account("system")

    def server_settings(self, folder: str) -> dict[str, Json]:
        """The part of nats-server's configuration that admits the platform. All other accounts are
        given to the running server, which keeps them in `folder`."""
        system = _public(self._system)
        operator = {"type": "operator", "system_account": system}
        return {
            "operator": _jwt(self._operator, _public(self._operator), "folkmoot", operator),
            "system_account": system,
            "resolver": {"type": "full", "dir": folder, "interval": _CATCH_UP},
            "resolver_preload": {
                system: self._account_jwt(self._system, "system", {}, {}),
                _public(self._platform): self.platform_account(),
            },
            "max_payload": MAX_PAYLOAD,
            "max_control_line": 16 * 1024,  # A login carries its permissions.
        }

    def platform_account(self, storage: int = -1, changed: int = 0) -> str:
        limits, claims = _JETSTREAM | {"disk_storage": storage}, {"exports": EXPORTS}
        return self._account_jwt(self._platform, "platform", claims, limits, changed)

    def platform_credentials(self, login: str) -> str:
        if login == SYSTEM:
            rights = Rights(["$SYS.REQ.>"], [f"{inbox_prefix(login)}.>"])
            return self._derived(self._system, f"user.{login}", login, rights)
        return self._derived(self._platform, f"user.{login}", login, rights_of(login))

    def agent_login(self, name: str, key: str, generation: int) -> str:
        return _login(self._account(f"account.{name}"), key, name, rights_of(name), generation)

    def agent_account(self, name: str, cut_up_to: int, changed: int, reach: Reach) -> str:
        imports = imports_of(name, reach)
        return self._importing(f"account.{name}", name, imports, cut_up_to, changed)

    def owner_login(self, name: str, key: str, generation: int) -> str:
        """A team's own, which reaches the registrar and nothing else."""
        rights = Rights([subjects.petition(name)], ["_INBOX.>"])
        return _login(self._account(f"owner.{name}"), key, name, rights, generation)

    def owner_account(self, name: str, cut_up_to: int, changed: int) -> str:
        imports = {subjects.petition(name): subjects.petition(name)}
        return self._importing(f"owner.{name}", f"owner.{name}", imports, cut_up_to, changed)

    def outsider(self, caller: str, account: str, rights: Rights) -> tuple[str, str]:
        """A new public key, and its credentials, which cannot be made again."""
        key = login_key(seed := os.urandom(32))
        return key, credentials(
            _login(self._account(f"outside.{account}"), key, caller, rights), seed
        )

    def envoy(self, account: str) -> str:
        """The gateway's credentials in an outside caller's account."""
        outside, rights = self._account(f"outside.{account}"), Rights([">"], [">"])
        return self._derived(outside, f"envoy.{account}", subjects.GATEWAY, rights)

    def outside_account(self, caller: str, account: str, revoked: Iterable[str]) -> str:
        cut = dict.fromkeys(revoked, _FOR_EVER)
        limits = {**_JETSTREAM, "mem_storage": 0, "streams": 1, "consumer": 2, "conn": 1024}
        key, claims = self._account(f"outside.{account}"), {"revocations": cut}
        return self._account_jwt(key, f"outside.{caller}", claims, limits, changed=1 + len(cut))

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def _importing(
        self, purpose: str, name: str, imports: Mapping[str, str], cut_up_to: int, changed: int
    ) -> str:
        platform = _public(self._platform)
        claims = {
            "imports": [
                {"subject": subject, "local_subject": local, "account": platform, "type": "service"}
                for subject, local in imports.items()
            ],
            "revocations": {"*": cut_up_to},
        }
        return self._account_jwt(self._account(purpose), name, claims, {"conn": 256}, changed)

    def _account_jwt(
        self, account: nkeys.KeyPair, name: str, claims: Json, limits: Json, changed: int = 0
    ) -> str:
        """Of two JWTs for one account, a cluster keeps the one that was `changed` later."""
        general = {"imports": -1, "exports": -1, "wildcards": True, "conn": -1, "leaf": 0}
        claims = {"type": "account", "limits": {**_UNLIMITED, **general, **limits}, **claims}
        return _jwt(self._operator, _public(account), name, claims, changed)

    def _derived(self, account: nkeys.KeyPair, purpose: str, name: str, rights: Rights) -> str:
        seed = self.derive(purpose)
        return credentials(_login(account, login_key(seed), name, rights), seed)

    def _account(self, purpose: str) -> nkeys.KeyPair:
        return nkeys.from_seed(self._seed(purpose, nkeys.PREFIX_BYTE_ACCOUNT))

    def _seed(self, purpose: str, kind: int) -> bytes:
        return bytes(nkeys.encode_seed(self.derive(purpose), kind))


def login_key(seed: bytes) -> str:
    return _public(nkeys.from_seed(nkeys.encode_seed(seed, nkeys.PREFIX_BYTE_USER)))


def credentials(jwt: str, seed: bytes) -> str:
    """A standard NATS credentials file."""
    encoded = nkeys.encode_seed(seed, nkeys.PREFIX_BYTE_USER).decode()
    return (
        f"-----BEGIN NATS USER JWT-----\n{jwt}\n------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{encoded}\n------END USER NKEY SEED------\n"
    )


def _login(account: nkeys.KeyPair, key: str, name: str, rights: Rights, generation: int = 0) -> str:
    allowed = {"pub": {"allow": rights.publish}, "sub": {"allow": rights.subscribe}}
    return _jwt(account, key, name, {"type": "user", **allowed, **_UNLIMITED}, generation)


def _public(key: nkeys.KeyPair) -> str:
    return str(key.public_key.decode())


def _jwt(issuer: nkeys.KeyPair, subject: str, name: str, claims: Json, issued_at: int = 0) -> str:
    body = {
        "iat": issued_at or 1,  # With none, revoking one login would drop all of its account's.
        "iss": _public(issuer),
        "sub": subject,
        "name": name,
        "nats": {**claims, "version": 2},
    }
    body["jti"] = digest(encode(body)).hex()
    signed = b".".join(_b64(encode(part)) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
    return (signed + b"." + _b64(issuer.sign(signed))).decode()


def _b64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
