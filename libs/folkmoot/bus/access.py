"""Who may do what on the bus: NATS in operator mode, with a login for each agent.

The server does not check reply subjects against permissions, so in a shared account any client
could make it write anywhere. Each of the users' agents therefore has an account of its own,
without JetStream, that imports only the subjects that it needs. An outside caller's account imports
nothing: the gateway logs in to it, and its buffer is there.
"""

import base64
import hmac
import os
from collections.abc import Iterable
from dataclasses import dataclass

import nkeys

from folkmoot.bus.connection import ADMIN, API, api_prefix, in_platform_account, inbox_prefix
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.subjects import (
    EVENTS,
    GATEWAY,
    KEPT,
    MESSAGES,
    OUTBOX,
    ROSTER,
    ROSTER_SUBJECT,
    SIGNALS,
    TIMERS,
)

MAX_PAYLOAD = 8 * 1024 * 1024
CONFIRMATIONS = "_CONFIRM"
"""Where an outside subscriber's replies go."""

_NEXT = f"{API}.CONSUMER.MSG.NEXT"
_GET = f"{API}.STREAM.MSG.GET"
_CERTIFICATES = f"{API}.DIRECT.GET.{MESSAGES}.{subjects.certificate('*')}"
_DELETE = f"{API}.STREAM.MSG.DELETE"
_READING = (
    f"{_GET}.*",
    f"{API}.STREAM.INFO.*",
    f"{API}.STREAM.NAMES",
    f"{API}.CONSUMER.INFO.*.*",
    f"{API}.CONSUMER.LIST.*",
    _CERTIFICATES,
)
_UNLIMITED = {"subs": -1, "data": -1, "payload": -1}
_JETSTREAM = {"disk_storage": -1, "mem_storage": -1, "streams": -1, "consumer": -1}
_FOR_EVER = 2**40


@dataclass(frozen=True, slots=True)
class Rights:
    publish: list[str]
    subscribe: list[str]


def _hosting(agent: str) -> list[str]:
    return [
        subjects.message("*", agent),
        subjects.journal(agent, "*"),
        subjects.timer(agent),
        subjects.spans(agent),
        subjects.heartbeat(agent),
        subjects.progress(agent, None),
        f"{_GET}.{ROSTER}",
        f"{_GET}.{subjects.journal_stream(agent)}",
        *(f"{_NEXT}.{stream}.{agent}" for stream in (MESSAGES, TIMERS)),
        *(f"$JS.ACK.{stream}.{agent}.>" for stream in (MESSAGES, TIMERS)),
        _CERTIFICATES,
    ]


def _following(stream: str) -> list[str]:
    return [f"{API}.CONSUMER.CREATE.{stream}", f"{_NEXT}.{stream}.*", _CERTIFICATES]


def _calling(login: str) -> Rights:
    return Rights(
        [subjects.message("*", login), subjects.ANY_TASK, subjects.event("*"), *_READING],
        [subjects.message(login, "*"), subjects.progress("*", None)],
    )


def _dispatching() -> list[str]:
    return [
        subjects.kept("*"),
        subjects.signal("*", "*"),
        subjects.wait("*", "*"),
        subjects.ending("*"),
        *(f"{_NEXT}.{stream}.{GATEWAY}" for stream in (MESSAGES, EVENTS)),
        *(f"$JS.ACK.{stream}.{GATEWAY}.>" for stream in (MESSAGES, EVENTS)),
        *(f"{_DELETE}.{stream}" for stream in (EVENTS, KEPT, SIGNALS)),
    ]


def _delivering() -> list[str]:
    return [
        subjects.parcel("*", "*"),
        f"{_NEXT}.{MESSAGES}.{OUTBOX}",
        f"$JS.ACK.{MESSAGES}.{OUTBOX}.>",
        f"{_NEXT}.{OUTBOX}.*",
        f"$JS.ACK.{OUTBOX}.>",
        f"{_DELETE}.{OUTBOX}",
    ]


def outsider_rights(caller: str, *, publish: bool, subscribe: bool) -> Rights:
    assert publish or subscribe, "an empty list would allow everything"
    sending = [subjects.intake(caller), subjects.intake_request(caller)]
    return Rights(
        [*(sending if publish else ()), *([f"{CONFIRMATIONS}.>"] if subscribe else ())],
        ["_INBOX.>", *([subjects.outlet(caller, ">")] if subscribe else ())],
    )


def _rights(login: str) -> Rights:
    match login:
        case subjects.COORDINATOR | subjects.NEGOTIATOR:
            return Rights(_hosting(login), [ROSTER_SUBJECT])
        case subjects.MONITOR:
            publish = [*_following(MESSAGES), ROSTER_SUBJECT, f"{_GET}.{ROSTER}"]
            return Rights([*publish, subjects.heartbeat(login)], [subjects.heartbeat("*")])
        case subjects.AUDITOR:
            # It trims and erases, and leaves tombstones where it has.
            removing = [f"{_DELETE}.*", f"{API}.STREAM.PURGE.*", f"{subjects.ROOT}.>"]
            heard = [subjects.message(login, "*"), subjects.manifest_wanted("*")]
            return Rights([*_following("*"), *_READING, *removing], heard)
        case subjects.OPERATOR:
            calling = _calling(login)
            publish = [*calling.publish, f"{_DELETE}.{KEPT}", subjects.manifest_wanted("*")]
            publish += [subjects.parcel(subjects.WAITING, "*"), f"{_DELETE}.{OUTBOX}"]
            return Rights(publish, [*calling.subscribe, subjects.manifest("*")])
        case subjects.GATEWAY:
            calling = _calling(login)
            publish = [*calling.publish, *_dispatching(), *_delivering()]
            return Rights(publish, [*calling.subscribe, ROSTER_SUBJECT])
    return Rights(
        [">"] if login == ADMIN else [_local(each, login) for each in _hosting(login)], []
    )


def _local(subject: str, login: str) -> str:
    return subject.replace(API, api_prefix(login), 1)


class Accounts:
    """Every NATS key of one project, derived from one secret."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._operator = self._key("operator", nkeys.PREFIX_BYTE_OPERATOR)
        self._platform = self._key("platform", nkeys.PREFIX_BYTE_ACCOUNT)

    def credentials(self, login: str) -> str:
        user, rights = self._key(f"user.{login}", nkeys.PREFIX_BYTE_USER), _rights(login)
        rights = Rights(rights.publish, [f"{inbox_prefix(login)}.>", *rights.subscribe])
        return _credentials(self._account(login), user, login, rights)

    def outsider(self, caller: str, account: str, rights: Rights) -> tuple[str, str]:
        """A new public key, and its credentials, which cannot be made again."""
        user = nkeys.from_seed(nkeys.encode_seed(os.urandom(32), nkeys.PREFIX_BYTE_USER))
        return _public(user), _credentials(self._outside(account), user, caller, rights)

    def envoy(self, account: str) -> str:
        """The gateway's credentials in an outside caller's account."""
        user = self._key(f"envoy.{account}", nkeys.PREFIX_BYTE_USER)
        return _credentials(self._outside(account), user, GATEWAY, Rights([">"], [">"]))

    def outside_account(self, caller: str, account: str, revoked: Iterable[str]) -> tuple[str, str]:
        """Its public key and its JWT."""
        claims = {"revocations": dict.fromkeys(revoked, _FOR_EVER)}
        limits = {**_JETSTREAM, "mem_storage": 0, "streams": 1, "consumer": 2, "conn": 1024}
        return self._account_jwt(self._outside(account), f"outside.{caller}", claims, limits)

    def server_settings(self, agents: Iterable[str]) -> dict[str, Json]:
        """The part of nats-server's configuration that admits the platform and these agents."""
        system = self._key("system", nkeys.PREFIX_BYTE_ACCOUNT)
        exports = [
            {"subject": f"{_NEXT}.>", "type": "service", "response_type": "Stream"},
            *(
                {"subject": subject, "type": "service"}
                for subject in (f"{subjects.ROOT}.>", "$JS.ACK.>", f"{_GET}.*", _CERTIFICATES)
            ),
        ]
        accounts = [
            self._account_jwt(system, "system", {}, {}),
            self._account_jwt(self._platform, "platform", {"exports": exports}, _JETSTREAM),
        ]
        for agent in agents:
            imports = [
                {
                    "subject": subject,
                    "local_subject": _local(subject, agent),
                    "account": _public(self._platform),
                    "type": "service",
                }
                for subject in _hosting(agent)
            ]
            accounts.append(
                self._account_jwt(self._account(agent), agent, {"imports": imports}, {})
            )
        operator = {"type": "operator", "system_account": _public(system)}
        return {
            "operator": _jwt(self._operator, self._operator, "folkmoot", operator),
            "system_account": _public(system),
            "resolver": "MEMORY",
            "resolver_preload": dict(accounts),
            "max_payload": MAX_PAYLOAD,
            "max_control_line": 16 * 1024,  # A login carries its permissions.
        }

    def _account(self, login: str) -> nkeys.KeyPair:
        if in_platform_account(login):
            return self._platform
        return self._key(f"account.{login}", nkeys.PREFIX_BYTE_ACCOUNT)

    def _outside(self, account: str) -> nkeys.KeyPair:
        return self._key(f"outside.{account}", nkeys.PREFIX_BYTE_ACCOUNT)

    def _account_jwt(
        self, account: nkeys.KeyPair, name: str, claims: Json, limits: Json
    ) -> tuple[str, str]:
        general = {"imports": -1, "exports": -1, "wildcards": True, "conn": -1, "leaf": 0}
        claims = {"type": "account", "limits": {**_UNLIMITED, **general, **limits}, **claims}
        return _public(account), _jwt(self._operator, account, name, claims)

    def _key(self, purpose: str, kind: int) -> nkeys.KeyPair:
        seed = hmac.digest(self._secret, purpose.encode(), "sha256")
        return nkeys.from_seed(nkeys.encode_seed(seed, kind))


def _credentials(account: nkeys.KeyPair, user: nkeys.KeyPair, name: str, rights: Rights) -> str:
    """A standard NATS credentials file."""
    allowed = {"pub": {"allow": rights.publish}, "sub": {"allow": rights.subscribe}}
    jwt = _jwt(account, user, name, {"type": "user", **allowed, **_UNLIMITED})
    return (
        f"-----BEGIN NATS USER JWT-----\n{jwt}\n------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
    )


def _public(key: nkeys.KeyPair) -> str:
    return str(key.public_key.decode())


def _jwt(issuer: nkeys.KeyPair, subject: nkeys.KeyPair, name: str, claims: Json) -> str:
    body = {
        "iss": _public(issuer),
        "sub": _public(subject),
        "name": name,
        "iat": 1,  # With no time of issue, revoking one login would drop all of its account's.
        "nats": {**claims, "version": 2},
    }
    body["jti"] = digest(encode(body)).hex()
    signed = b".".join(_b64(encode(part)) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
    return (signed + b"." + _b64(issuer.sign(signed))).decode()


def _b64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
