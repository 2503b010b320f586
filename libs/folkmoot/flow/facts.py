"""What a coordinator's Machine may look up."""

from folkmoot.flow.catalogue import catalogue
from folkmoot.flow.document import Document
from folkmoot.flow.engine import DEFINITION
from folkmoot.flow.steps.planning.menu import CATALOGUE
from folkmoot.flow.triggers import Trigger
from folkmoot.protocols.brief import MAY_BRIEF
from folkmoot.protocols.offers import EFFECT, FLOW
from folkmoot.protocols.people import GROUP
from folkmoot.protocols.perform import BROADCAST, HANDLER, source_of
from folkmoot.protocols.roster import Roster
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import MEMORY, PLATFORM_OWNER

_SUBSCRIBER_TIMEOUT = "7d"


def look_up(document: Document, coordinator: str, roster: Roster, kind: str, name: str) -> Json:
    config = document.config
    flow = config.flows.get(name)
    if kind == GROUP:
        return config.people_of(name)
    if kind == MAY_BRIEF:
        return config.coordinates(name)
    if kind == CATALOGUE:
        return catalogue(config, coordinator, roster, name)
    if kind == DEFINITION and name.startswith(BROADCAST):
        return _broadcast(document, roster, name.removeprefix(BROADCAST))
    if kind == DEFINITION and name.startswith(HANDLER):
        return {"steps": {"ask": name.removeprefix(HANDLER), "timeout": _SUBSCRIBER_TIMEOUT}}
    if kind == DEFINITION:
        return document.data["flows"][name] if flow and flow.coordinator == coordinator else None
    if name.startswith(f"{MEMORY}."):
        return [_sole_offer(MEMORY, PLATFORM_OWNER, EFFECT)] if config.memory else []
    if flow is None:
        return roster.offers(name)
    team = config.agents.get(flow.coordinator)
    return [_sole_offer(flow.coordinator, team.owner if team else PLATFORM_OWNER, FLOW)]


def _sole_offer(agent: str, owner: str, kind: str) -> Json:
    offer = {"agent": agent, "owner": owner, "kind": kind}
    return {**offer, "alive": True, "successes": 0, "failures": 0}


def _broadcast(document: Document, roster: Roster, event: str) -> Json:
    """A flow that tells every subscriber, none of which can spoil it for the others."""
    steps: Json = [{"ask": each, "with": "${event.data}"} for each in roster.subscribers(event)]
    if document.config.memory and event.startswith(f"{MEMORY}."):
        steps = [{**each, "if": _named_by_memory(each["ask"])} for each in steps]
    steps += [_triggered(each, event) for each in document.config.triggers if each.takes(event)]
    steps = [{**each, "timeout": _SUBSCRIBER_TIMEOUT, "catch": {"value": None}} for each in steps]
    return {"steps": {"parallel": steps, "concurrency": 1024} if steps else {"value": []}}


def _named_by_memory(subscriber: str) -> str:
    """Memory says which agents may hear of a change."""
    agent = subscriber.partition(".")[0]
    return f"${{event.source == {source_of(MEMORY)!r} && {agent!r} in input.readers}}"


def _triggered(trigger: Trigger, event: str) -> Json:
    keyed = {"event": event, "key": trigger.wake}
    step = {"ask": trigger.flow} if trigger.flow else {"wake": keyed}
    step |= {"with": trigger.with_, **({"if": trigger.if_} if trigger.if_ else {})}
    if trigger.callers is None:
        return step
    return {"steps": step, "if": f"${{event.source in {list(map(source_of, trigger.callers))}}}"}
