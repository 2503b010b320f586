"""From an event to the tasks that it starts."""

from dataclasses import dataclass

from folkmoot.flow.config import Config, Trigger
from folkmoot.flow.expressions import render
from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import require
from folkmoot.wire.content import Json, encode, pack, token
from folkmoot.wire.errors import Code, FolkmootError

from .events import Event


@dataclass(frozen=True, slots=True)
class Start:
    flow: str
    input: Json


def starts_for(event: Event, config: Config) -> dict[str, Start]:
    """By id. All are checked before any is returned, so that a refused event starts nothing."""
    starts = {
        _id(event, trigger): Start(trigger.flow, _input(event, trigger, config))
        for trigger in config.triggers
        if trigger.event == event.type
    }
    if not starts:
        raise FolkmootError(
            Code.UNKNOWN_NAME,
            f"no trigger matches the type {event.type!r}",
            suggest(event.type, {trigger.event for trigger in config.triggers}),
        )
    return starts


def _id(event: Event, trigger: Trigger) -> str:
    """A trigger is known by what it does, since its place in the list may change.

    Changing this recipe makes every redelivered event run again.
    """
    return f"event-{token(event.source, event.id, trigger.flow, encode(trigger.with_).decode())}"


def _input(event: Event, trigger: Trigger, config: Config) -> Json:
    what = f"the input of {trigger.flow}"
    try:
        input = render(trigger.with_, {"event": {**event.attributes, "data": event.data}})
    except FolkmootError as error:
        raise FolkmootError(
            Code.INVALID_INPUT, f"the event cannot be mapped to {what}: {error.message}"
        ) from None
    pack(input)  # Raises past the limits on size and nesting.
    require(input, config.flows[trigger.flow].input, Code.INVALID_INPUT, what)
    return input
