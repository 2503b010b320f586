"""Who may do what on the bus: NATS in operator mode, with a login for each agent.

The server does not check reply subjects against permissions, so in a shared account any client
could make it write anywhere. Each of the users' agents therefore has an account of its own,
without JetStream, that imports only the subjects that it needs.
"""

import base64
import hmac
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
    ROSTER,
    ROSTER_SUBJECT,
    SIGNALS,
    TIMERS,
)

MAX_PAYLOAD = 8 * 1024 * 1024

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
            return Rights(publish, [*calling.subscribe, subjects.manifest("*")])
        case subjects.GATEWAY:
            calling = _calling(login)
            return Rights([*calling.publish, *_dispatching()], [*calling.subscribe, ROSTER_SUBJECT])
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
        """A standard NATS credentials file."""
        user = self._key(f"user.{login}", nkeys.PREFIX_BYTE_USER)
        rights = _rights(login)
        claims = {
            "type": "user",
            "pub": {"allow": rights.publish},
            "sub": {"allow": [f"{inbox_prefix(login)}.>", *rights.subscribe]},
            **_UNLIMITED,
        }
        return (
            f"-----BEGIN NATS USER JWT-----\n{_jwt(self._account(login), user, login, claims)}\n"
            "------END NATS USER JWT------\n\n"
            f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n"
            "------END USER NKEY SEED------\n"
        )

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
        jetstream = {"disk_storage": -1, "mem_storage": -1, "streams": -1, "consumer": -1}
        accounts = [
            self._account_jwt(system, "system", {}, {}),
            self._account_jwt(self._platform, "platform", {"exports": exports}, jetstream),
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

    def _account_jwt(
        self, account: nkeys.KeyPair, name: str, claims: Json, limits: Json
    ) -> tuple[str, str]:
        general = {"imports": -1, "exports": -1, "wildcards": True, "conn": -1, "leaf": 0}
        claims = {"type": "account", "limits": {**_UNLIMITED, **general, **limits}, **claims}
        return _public(account), _jwt(self._operator, account, name, claims)

    def _key(self, purpose: str, kind: int) -> nkeys.KeyPair:
        seed = hmac.digest(self._secret, purpose.encode(), "sha256")
        return nkeys.from_seed(nkeys.encode_seed(seed, kind))


def _public(key: nkeys.KeyPair) -> str:
    return str(key.public_key.decode())


def _jwt(issuer: nkeys.KeyPair, subject: nkeys.KeyPair, name: str, claims: Json) -> str:
    body = {
        "iss": _public(issuer),
        "sub": _public(subject),
        "name": name,
        "nats": {**claims, "version": 2},
    }
    body["jti"] = digest(encode(body)).hex()
    signed = b".".join(_b64(encode(part)) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
    return (signed + b"." + _b64(issuer.sign(signed))).decode()


def _b64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
