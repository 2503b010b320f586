"""Who may do what on the bus: NATS in operator mode, with a login for each agent.

The server does not check reply subjects against permissions, so in a shared account any client
could make it write anywhere. Each of the users' agents therefore has an account of its own,
without JetStream, that imports only the subjects that it needs. An outside caller's account imports
nothing: the gateway logs in to it, and its buffer is there.
"""

from dataclasses import dataclass

from folkmoot.bus.connection import ADMIN, API, api_prefix, inbox_prefix
from folkmoot.protocols.quota import Reach, Use
from folkmoot.wire import subjects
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
EXPORTS = [
    {"subject": f"{_NEXT}.>", "type": "service", "response_type": "Stream"},
    *(
        {"subject": subject, "type": "service"}
        for subject in (f"{subjects.ROOT}.>", "$JS.ACK.>", f"{_GET}.*", _CERTIFICATES)
    ),
]
"""What the platform's account offers. Only the operator's key can have another import it."""


@dataclass(frozen=True, slots=True)
class Rights:
    publish: list[str]
    subscribe: list[str]


def _writing(agent: str) -> list[str]:
    return [
        subjects.message("*", agent),
        subjects.journal(agent, "*"),
        subjects.timer(agent),
        subjects.spans(agent),
        subjects.progress(agent, None),
    ]


def _hosting(agent: str) -> list[str]:
    return [
        *_writing(agent),
        subjects.heartbeat(agent),
        f"{_GET}.{ROSTER}",
        f"{_GET}.{subjects.journal_stream(agent)}",
        *(f"{_NEXT}.{stream}.{agent}" for stream in (MESSAGES, TIMERS)),
        *(f"$JS.ACK.{stream}.{agent}.>" for stream in (MESSAGES, TIMERS)),
        _CERTIFICATES,
    ]


def _following(stream: str) -> list[str]:
    return [f"{API}.CONSUMER.CREATE.{stream}", f"{_NEXT}.{stream}.*", _CERTIFICATES]


def _calling(login: str) -> Rights:
    saying = [subjects.message("*", login), subjects.event("*"), subjects.feedback(None)]
    return Rights(
        [*saying, subjects.ANY_TASK, *_READING],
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


def rights_of(login: str) -> Rights:
    rights = _rights(login)
    return Rights(rights.publish, [f"{inbox_prefix(login)}.>", *rights.subscribe])


def imports_of(agent: str, reach: Reach) -> dict[str, str]:
    """Each subject, and what it is called in the agent's account."""
    withheld = {"all": [], "reading": _writing(agent), "nothing": _hosting(agent)}[reach]
    return {each: _local(each, agent) for each in _hosting(agent) if each not in withheld}


def uses_of(agent: str) -> dict[str, Use]:
    """The subjects on which only this agent speaks, and what it does there."""
    uses: dict[str, Use] = dict.fromkeys(_hosting(agent), "upkeep")
    del uses[_CERTIFICATES], uses[f"{_GET}.{ROSTER}"]
    uses |= dict.fromkeys(_writing(agent), "stored")
    return uses | {subjects.progress(agent, None): "sent"}


def _rights(login: str) -> Rights:
    match login:
        case subjects.COORDINATOR | subjects.NEGOTIATOR:
            return Rights(_hosting(login), [ROSTER_SUBJECT])
        case subjects.MEMORY:
            keeping = [subjects.ANY_FACTS, f"{_GET}.{subjects.FACTS}", *_following(subjects.FACTS)]
            keeping += [f"{_GET}.{MESSAGES}", f"{API}.STREAM.INFO.{MESSAGES}"]  # For feedback.
            return Rights([*_hosting(login), *keeping], [ROSTER_SUBJECT])
        case subjects.MONITOR:
            read = ROSTER, MESSAGES, subjects.WATCH, subjects.journal_stream(subjects.COORDINATOR)
            publish = [*_following(MESSAGES), *(f"{_GET}.{stream}" for stream in read)]
            publish += [ROSTER_SUBJECT, subjects.WATCH_SUBJECT, subjects.message("*", login)]
            heard = [subjects.heartbeat("*"), subjects.spans("*"), subjects.REGISTER_SUBJECT]
            return Rights([*publish, subjects.heartbeat(login)], heard)
        case subjects.REGISTRAR:  # It could make itself any login anyway.
            return Rights([">"], [f"{subjects.ROOT}.>", "$JS.>"])
        case subjects.AUDITOR:
            # It trims and erases, and leaves tombstones where it has.
            removing = [f"{_DELETE}.*", f"{API}.STREAM.PURGE.*", f"{subjects.ROOT}.>"]
            heard = [subjects.message(login, "*"), subjects.manifest_wanted("*")]
            return Rights([*_following("*"), *_READING, *removing], heard)
        case subjects.OPERATOR:
            calling = _calling(login)
            publish = [*calling.publish, f"{_DELETE}.{KEPT}", subjects.manifest_wanted("*")]
            publish += [subjects.parcel(subjects.WAITING, "*"), f"{_DELETE}.{OUTBOX}"]
            publish.append(subjects.petition(login))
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
