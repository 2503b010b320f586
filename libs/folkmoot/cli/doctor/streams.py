"""The streams' and consumers' settings, as the server has them."""

from collections.abc import Iterator

from folkmoot.bus.connection import Bus
from folkmoot.bus.snapshots import list_consumers, list_streams
from folkmoot.project.folder import Project
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import COORDINATOR, MEMORY, MESSAGES, NEGOTIATOR, TIMERS

from .finding import Check, Finding

STREAMS = Check("streams")

_SHARED = ("MESSAGES", "TIMERS", "TASKS", "SPANS", "ROSTER", "EVENTS", "KEPT", "SIGNALS", "ENDINGS")
_STREAM = {"retention": "limits", "storage": "file", "max_age": 0}
_CONSUMER = {"ack_policy": "explicit", "max_ack_pending": -1, "max_deliver": -1}
_PROVISION = "Run `folkmoot provision streams`."
_NEARLY_FULL = 0.9


async def check(project: Project, bus: Bus, servers: int) -> list[Finding]:
    streams = await list_streams(bus)
    hosted = COORDINATOR, NEGOTIATOR, *project.config.agents
    needed = *_SHARED, subjects.WATCH, *map(subjects.journal_stream, hosted)
    if project.config.memory:
        hosted += (MEMORY,)
        needed += subjects.FACTS, subjects.journal_stream(MEMORY)
    found = [STREAMS.failure(f"there is no {n}", _PROVISION) for n in needed if n not in streams]
    for name, stream in streams.items():
        found += faults(stream, servers)
        consumers = {each["name"]: each["config"] for each in await list_consumers(bus, name)}
        for agent in hosted if name in (MESSAGES, TIMERS) else ():
            if agent not in consumers:
                found.append(STREAMS.failure(f"{name} has no consumer for {agent}", _PROVISION))
        for consumer, config in consumers.items():
            if config.get("durable_name"):
                found += _differences(f"{name}'s consumer {consumer}", config, _CONSUMER)
    return STREAMS.unless(
        found, f"{len(streams)} streams and their consumers are as they should be"
    )


def faults(stream: Json, servers: int) -> Iterator[Finding]:
    config, state, name = stream["config"], stream["state"], stream["config"]["name"]
    latest_only = config["max_msgs_per_subject"] > 0
    yield from _differences(name, config, _STREAM if latest_only else _STREAM | {"discard": "new"})
    for limit, held in (("max_bytes", state["bytes"]), ("max_msgs", state["messages"])):
        if 0 < config[limit] * _NEARLY_FULL <= held:
            message = f"{name} holds {held:,} of its {limit} of {config[limit]:,}"
            yield STREAMS.warning(message, "Raise that, or shorten services.auditor.trim_after.")
    if servers >= 3 and config["num_replicas"] < 3:
        message = f"{name} is on {config['num_replicas']} of {servers} servers, and stops with one"
        yield STREAMS.warning(message, "Give it 3 replicas.")
    for replica in stream.get("cluster", {}).get("replicas") or ():
        if replica.get("offline"):
            yield STREAMS.warning(f"{name}'s replica on {replica['name']} is down", "Start it.")


def _differences(name: str, config: Json, wanted: Json) -> Iterator[Finding]:
    for setting, value in wanted.items():
        if config.get(setting) != value:
            message = f"{name} has {setting}={config.get(setting)}, so work can be lost or held up"
            yield STREAMS.failure(message, f"Set it back to {value}, as with the `nats` command.")
