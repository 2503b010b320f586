"""What comes of an event: the tasks that it starts, and the ones that it wakes.

Each trigger stands alone. One that cannot map the event keeps it for an operator, and the others
go ahead.
"""

import contextlib
from collections import Counter

from folkmoot.flow.config import Config
from folkmoot.flow.expressions import holds, render
from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import require
from folkmoot.flow.triggers import Trigger
from folkmoot.host.arrivals import task_of
from folkmoot.host.caller import Caller
from folkmoot.host.directory import Directory
from folkmoot.host.origin import Origin, origin_of
from folkmoot.project.keys import Keys
from folkmoot.protocols.feedback import FEEDBACK
from folkmoot.protocols.perform import HANDLER
from folkmoot.v1.events_pb2 import Arrival
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import CALLER
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import Event
from folkmoot.wire.subjects import COORDINATOR, GATEWAY

from .feedback import take_feedback
from .signals import signal_of


class Router:
    def __init__(self, config: Config, directory: Directory, caller: Caller, keys: Keys) -> None:
        self._flows = config.flows
        self._directory = directory
        self._caller = caller
        self._member = caller.member
        self._keys = keys
        self._triggers = config.triggers

    async def route(self, key: str, arrival: Arrival, event: Event) -> None:
        """Write into an arrival all that is to be done, with each task's request ready signed."""
        await self._directory.complete()
        # The event's own trace is its producer's; the request's may be only a relay's.
        trace = str(event.fields.get("traceparent", ""))
        origin = origin_of(arrival.caller, trace, arrival.traceparent)
        if ticking := arrival.caller == GATEWAY:  # A tick has nothing from outside in it.
            origin = Origin({CALLER: GATEWAY})
        origin = origin.about(self._label(event.fields.get("subject")))

        del arrival.faults[:]
        if judging := event.type == FEEDBACK:
            await take_feedback(self._caller, key, arrival, event)
        for name, trigger in self._triggers_for(event.type).items():
            try:
                self._fire(trigger, task_of(arrival.caller, key, name), arrival, event, origin)
            except FolkmootError as error:
                what = f"the trigger for {trigger.flow or 'waiting tasks'}"
                arrival.faults.append(f"{what} cannot map it: {error.message}")
        for target in self._directory.roster.subscribers(event.type):
            task, data = task_of(arrival.caller, key, target), event.fields["data"]
            self._start(arrival, origin, task, COORDINATOR, HANDLER + target, data)

        if not (arrival.openings or arrival.signals or arrival.faults or ticking or judging):
            arrival.faults.append(self._unmatched(event.type, arrival.caller))
        if not arrival.faults:
            arrival.ClearField("event")
        arrival.stage = Arrival.ROUTED

    def _fire(
        self, trigger: Trigger, task: str, arrival: Arrival, event: Event, origin: Origin
    ) -> None:
        variables = {"event": event.fields}
        # Before any filter, as an event that is turned away is kept, and `erase` must find it.
        with contextlib.suppress(FolkmootError):
            person = self._label(render(trigger.subject, variables))
            if person and person not in arrival.subjects:
                arrival.subjects.append(person)
        if trigger.callers is not None and arrival.caller not in trigger.callers:
            return
        if trigger.if_ and not holds(trigger.if_, variables):
            return
        if person := self._label(render(trigger.subject, variables)):
            origin = origin.about(person)
        given = render(trigger.with_, variables)
        if trigger.flow is None:
            key = render(trigger.wake, variables)
            arrival.signals.append(
                signal_of(event.type, key, given, origin.labels, self._member.now())
            )
            return
        flow = self._flows[trigger.flow]
        require(given, flow.input, Code.INVALID_INPUT, "the input")
        self._start(arrival, origin, task, flow.coordinator, trigger.flow, given)

    def _start(
        self, arrival: Arrival, origin: Origin, task: str, recipient: str, name: str, input: Json
    ) -> None:
        request = origin.request(task, recipient, name, input, self._member.now())
        arrival.openings.append(self._member.sign(request))
        if task not in arrival.tasks:
            arrival.tasks.append(task)

    def _label(self, person: Json) -> str:
        return "" if person in (None, "") else self._keys.subject_label(str(person))

    def _triggers_for(self, type: str) -> dict[str, Trigger]:
        """By what their tasks are called, which no other flow's trigger changes."""
        named: dict[str, Trigger] = {}
        seen: Counter[str] = Counter()
        for trigger in (each for each in self._triggers if each.takes(type)):
            seen[name := trigger.flow or ""] += 1
            named[f"{name}~{seen[name]}" if seen[name] > 1 else name] = trigger
        return named

    def _unmatched(self, type: str, caller: str) -> str:
        if triggers := self._triggers_for(type).values():
            if any(each.callers is None or caller in each.callers for each in triggers):
                return "the `if` of each trigger for its type and caller turns it away"
            return f"no trigger for its type has {caller} among its `callers`"
        close = suggest(type[:256], {each.event for each in self._triggers})
        hint = f". {close}" if close.startswith("Did") else ""
        return f"no trigger or handler matches the type {type[:256]!r}{hint}"
