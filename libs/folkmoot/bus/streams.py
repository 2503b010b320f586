"""The streams and consumers, made centrally: no agent may create one."""

import asyncio
from collections.abc import Collection, Iterable
from functools import partial

from folkmoot.bus.connection import Bus, checked
from folkmoot.bus.pull import ACK_WAIT_SECONDS
from folkmoot.wire import subjects
from folkmoot.wire.content import MAX_BYTES, Json, encode
from folkmoot.wire.errors import Code, FolkmootError

BUFFER_EVENTS, BUFFER_BYTES = 100_000, 128 * 1024 * 1024

_DIFFERS, _TOO_FEW_SERVERS, _NOT_A_CLUSTER = 10058, 10005, 10074
_TRIES, _PAUSE_SECONDS = 40, 0.25


async def provision(bus: Bus, agents: Iterable[str], replicas: int = 1) -> None:
    """Make whatever is missing for these agents. What exists is kept, and never loses a replica."""
    stream = subjects.MESSAGES
    replicas = await _stream(
        bus,
        stream,
        [subjects.message("*", "*"), subjects.certificate("*"), subjects.feedback(None)],
        replicas,
        allow_direct=True,
    )
    make = partial(_stream, bus, replicas=replicas)
    await make(subjects.TIMERS, [subjects.timer("*")])
    await make(subjects.TASKS, [subjects.ANY_TASK])
    await make(subjects.SPANS, [subjects.spans("*")])
    lists = [subjects.ROSTER_SUBJECT, subjects.REGISTER_SUBJECT, subjects.certificate_copy("*")]
    await make(subjects.ROSTER, lists, max_msgs_per_subject=1)
    await make(subjects.WATCH, [subjects.WATCH_SUBJECT], max_msgs_per_subject=1)
    await make(subjects.EVENTS, [subjects.event("*")])
    await make(subjects.KEPT, [subjects.kept("*")])
    await make(subjects.SIGNALS, [subjects.signal("*", "*"), subjects.wait("*", "*")])
    await make(subjects.ENDINGS, [subjects.ending("*")])
    await make(subjects.OUTBOX, [subjects.parcel("*", "*")])
    await _consumer(bus, subjects.EVENTS, subjects.GATEWAY, subjects.event("*"))
    await _consumer(bus, stream, subjects.GATEWAY, subjects.message(subjects.GATEWAY, "*"))
    enrolled = await journal_streams(bus) if replicas > 1 else []  # Other teams' agents, too.
    for agent in {*agents, *(name.removeprefix(subjects.journal_stream("")) for name in enrolled)}:
        await provision_agent(bus, agent)


async def provision_agent(bus: Bus, agent: str) -> None:
    journals = [subjects.journal(agent, "*")]
    await _stream(bus, subjects.journal_stream(agent), journals, await replicas_in_use(bus))
    await _consumer(bus, subjects.MESSAGES, agent, subjects.message(agent, "*"))
    await _consumer(bus, subjects.TIMERS, agent, subjects.timer(agent))


async def provision_memory(bus: Bus) -> None:
    await _stream(bus, subjects.FACTS, [subjects.ANY_FACTS], await replicas_in_use(bus))
    await provision_agent(bus, subjects.MEMORY)


async def replicas_in_use(bus: Bus) -> int:
    if not bus.clustered:
        return 1
    return int((await bus.manage(f"STREAM.INFO.{subjects.MESSAGES}"))["config"]["num_replicas"])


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


async def provision_intake(bus: Bus, caller: str, replicas: int) -> None:
    """An outside caller's buffer. `bus` is a login to its account."""
    limits = {"max_msgs": BUFFER_EVENTS, "max_bytes": BUFFER_BYTES, "max_msg_size": 2 * MAX_BYTES}
    await _stream(bus, subjects.INTAKE, [subjects.intake(caller)], replicas, **limits)
    # Pushed, since FastStream's pull spins without yielding once its connection has closed.
    name = subjects.GATEWAY
    pushed = {"deliver_subject": f"_{name}.buffer", "deliver_group": name, "max_ack_pending": 64}
    await _consumer(bus, subjects.INTAKE, name, subjects.intake(caller), **pushed)


async def _consumers(bus: Bus, stream: str) -> list[str]:
    return await bus.listing(f"CONSUMER.NAMES.{stream}", "consumers")


async def journal_streams(bus: Bus) -> list[str]:
    """Those of agents that have since left, too."""
    prefix = subjects.journal_stream("")
    return [name for name in await stream_names(bus) if name.startswith(prefix)]


async def stream_names(bus: Bus) -> list[str]:
    return await bus.listing("STREAM.NAMES", "streams")


async def _stream(bus: Bus, name: str, captured: list[str], replicas: int, **settings: Json) -> int:
    """Return how many replicas it has."""
    # Limits retention, as a work queue can wedge after a crash. Nothing expires, and a full
    # stream refuses new work.
    config = {
        "name": name,
        "subjects": captured,
        "retention": "limits",
        "storage": "file",
        "discard": "old" if "max_msgs_per_subject" in settings else "new",
        "num_replicas": replicas,
        **settings,
    }
    made = await _place(bus, "CREATE", config)
    if made is None:
        made = await bus.manage(f"STREAM.INFO.{name}")
        config["num_replicas"] = max(replicas, made["config"]["num_replicas"])
        if (wanted := made["config"] | config) != made["config"]:
            made = await _place(bus, "UPDATE", wanted)
            for each in await _consumers(bus, name):  # The server raises them in turn.
                await _confirm_copies(bus, f"CONSUMER.INFO.{name}.{each}", replicas)
    _confirm(name, config, made)
    if replicas > 1:
        await _confirm_copies(bus, f"STREAM.INFO.{name}", replicas)
    return int(made["config"]["num_replicas"])


async def _place(bus: Bus, verb: str, config: Json) -> Json:
    """None if the stream is there, with other settings. Nodes that are starting are awaited."""
    name, replicas = config["name"], config["num_replicas"]
    # The first stream outwaits the half minute in which every node reports its free space.
    for _ in range(_TRIES * (4 if name == subjects.MESSAGES else 1)):
        answer = await bus.ask(f"{bus.api}.STREAM.{verb}.{name}", encode(config))
        error = answer.get("error", {})
        # A node may tidy a new account's empty folder away just as its first stream is made.
        raced = "error creating store" in error.get("description", "")
        if (code := error.get("err_code")) != _TOO_FEW_SERVERS and not raced:
            break
        await asyncio.sleep(_PAUSE_SECONDS)
    if code in (_TOO_FEW_SERVERS, _NOT_A_CLUSTER):
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"NATS cannot keep {replicas} replicas of {name}: {answer['error']['description']}",
            "Start as many nodes, or lower FOLKMOOT_NATS_REPLICAS.",
        )
    return None if code == _DIFFERS else checked(answer, f"to make {name}")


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
    if not (bus.clustered and await _stands(bus, f"CONSUMER.INFO.{stream}.{name}", config)):
        request = {"stream_name": stream, "config": config}
        made = await bus.manage(f"CONSUMER.DURABLE.CREATE.{stream}.{name}", request)
        _confirm(name, config, made)
    if bus.clustered:  # It takes its stream's.
        copies = (await bus.manage(f"STREAM.INFO.{stream}"))["config"]["num_replicas"]
        await _confirm_copies(bus, f"CONSUMER.INFO.{stream}.{name}", copies)


async def _stands(bus: Bus, question: str, config: Json) -> bool:
    """A consumer that is made again goes to the nodes that the cluster's leader knows it by. Just
    after its replicas were raised, those may still be the old ones, and it would stay there."""
    found = (await bus.ask(f"{bus.api}.{question}", b"")).get("config", {})
    return all(found.get(setting) == value for setting, value in config.items())


async def _confirm_copies(bus: Bus, question: str, wanted: int) -> None:
    for _ in range(_TRIES):
        info = await bus.manage(question)
        copies = 1 + len(info.get("cluster", {}).get("replicas", ()))
        if copies >= min(wanted, info["config"]["num_replicas"] or wanted):
            return
        await asyncio.sleep(_PAUSE_SECONDS)
    message = f"NATS keeps {copies} of {wanted} replicas of {question.partition('INFO.')[2]}"
    raise FolkmootError(Code.UNREACHABLE, message, "See the servers' logs, and try again.")


def _confirm(name: str, wanted: Json, made: Json) -> None:
    """A server silently ignores a setting that it does not know."""
    for setting, value in wanted.items():
        if made["config"].get(setting) != value:
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"NATS did not apply {setting}={value} to {name}",
                "Use nats-server 2.9 or later.",
            )
