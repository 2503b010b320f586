"""The streams and consumers, made centrally: no agent may create one."""

from collections.abc import Collection, Iterable

from folkmoot.bus.connection import Bus
from folkmoot.bus.pull import ACK_WAIT_SECONDS
from folkmoot.wire import subjects
from folkmoot.wire.content import MAX_BYTES, Json
from folkmoot.wire.errors import Code, FolkmootError

BUFFER_EVENTS, BUFFER_BYTES = 100_000, 128 * 1024 * 1024


async def provision(bus: Bus, agents: Iterable[str]) -> None:
    """Make whatever is missing for these agents. What exists is kept."""
    stream = subjects.MESSAGES
    messages = [subjects.message("*", "*"), subjects.certificate("*")]
    await _stream(bus, stream, messages, allow_direct=True)
    await _stream(bus, subjects.TIMERS, [subjects.timer("*")])
    await _stream(bus, subjects.TASKS, [subjects.ANY_TASK])
    await _stream(bus, subjects.SPANS, [subjects.spans("*")])
    lists = [subjects.ROSTER_SUBJECT, subjects.REGISTER_SUBJECT]
    await _stream(bus, subjects.ROSTER, lists, max_msgs_per_subject=1)
    await _stream(bus, subjects.EVENTS, [subjects.event("*")])
    await _stream(bus, subjects.KEPT, [subjects.kept("*")])
    await _stream(bus, subjects.SIGNALS, [subjects.signal("*", "*"), subjects.wait("*", "*")])
    await _stream(bus, subjects.ENDINGS, [subjects.ending("*")])
    await _stream(bus, subjects.OUTBOX, [subjects.parcel("*", "*")])
    await _consumer(bus, subjects.EVENTS, subjects.GATEWAY, subjects.event("*"))
    await _consumer(bus, stream, subjects.GATEWAY, subjects.message(subjects.GATEWAY, "*"))
    for agent in agents:
        await provision_agent(bus, agent)


async def provision_agent(bus: Bus, agent: str) -> None:
    await _stream(bus, subjects.journal_stream(agent), [subjects.journal(agent, "*")])
    await _consumer(bus, subjects.MESSAGES, agent, subjects.message(agent, "*"))
    await _consumer(bus, subjects.TIMERS, agent, subjects.timer(agent))


async def provision_outbox(bus: Bus, destinations: Collection[str]) -> None:
    """With no destination there is no consumer, which would hold trimming back for ever."""
    messages, outbox = subjects.MESSAGES, subjects.OUTBOX
    for name in set(await _consumers(bus, outbox)).difference(destinations):
        await bus.manage(f"CONSUMER.DELETE.{outbox}.{name}")
    for name in destinations:
        await _consumer(bus, outbox, name, subjects.parcel(subjects.WAITING, name))
    if destinations:
        await _consumer(bus, messages, outbox, subjects.message("*", "*"), deliver_policy="new")
    elif outbox in await _consumers(bus, messages):
        await bus.manage(f"CONSUMER.DELETE.{messages}.{outbox}")


async def provision_intake(bus: Bus, caller: str) -> None:
    """An outside caller's buffer. `bus` is a login to its account."""
    limits = {"max_msgs": BUFFER_EVENTS, "max_bytes": BUFFER_BYTES, "max_msg_size": 2 * MAX_BYTES}
    await _stream(bus, subjects.INTAKE, [subjects.intake(caller)], **limits)
    # Pushed, since FastStream's pull spins without yielding once its connection has closed.
    name = subjects.GATEWAY
    pushed = {"deliver_subject": f"_{name}.buffer", "deliver_group": name, "max_ack_pending": 64}
    await _consumer(bus, subjects.INTAKE, name, subjects.intake(caller), **pushed)


async def _consumers(bus: Bus, stream: str) -> list[str]:
    names: list[str] = []
    while True:
        page = await bus.manage(f"CONSUMER.NAMES.{stream}", {"offset": len(names)})
        names += page["consumers"] or []
        if len(names) >= page["total"]:
            return names


async def journal_streams(bus: Bus) -> list[str]:
    """Those of agents that have since left, too."""
    names: list[str] = []
    while True:
        page = await bus.manage("STREAM.NAMES", {"offset": len(names)})
        names += page["streams"] or []
        if len(names) >= page["total"]:
            return [name for name in names if name.startswith(subjects.journal_stream(""))]


async def _stream(bus: Bus, name: str, captured: list[str], **settings: Json) -> None:
    # Limits retention, as a work queue can wedge after a crash. Nothing expires, and a full
    # stream refuses new work.
    config = {
        "name": name,
        "subjects": captured,
        "retention": "limits",
        "storage": "file",
        "discard": "old" if "max_msgs_per_subject" in settings else "new",
        **settings,
    }
    _confirm(name, config, await bus.manage(f"STREAM.CREATE.{name}", config))


async def _consumer(bus: Bus, stream: str, name: str, subject: str, **settings: Json) -> None:
    config = {
        "durable_name": name,
        "filter_subject": subject,
        "ack_policy": "explicit",
        "ack_wait": ACK_WAIT_SECONDS * 10**9,
        "max_ack_pending": -1,  # Each replica bounds its own, and waiting timers must not count.
        "max_deliver": -1,
        **settings,
    }
    request = {"stream_name": stream, "config": config}
    _confirm(name, config, await bus.manage(f"CONSUMER.DURABLE.CREATE.{stream}.{name}", request))


def _confirm(name: str, wanted: Json, made: Json) -> None:
    """A server silently ignores a setting that it does not know."""
    for setting, value in wanted.items():
        if made["config"].get(setting) != value:
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"NATS did not apply {setting}={value} to {name}",
                "Use nats-server 2.9 or later.",
            )
