"""The world around a sketch: agents that may give anything, and people who may say anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from folkmoot.explore.pasts import Address, Fork
from folkmoot.explore.sketch import FALLIBLE, SURE, Original, Sketch, Sketcher
from folkmoot.explore.space import Move
from folkmoot.explore.unknowns import Supposer, unknown
from folkmoot.flow.engine import DEFINITION, conduct
from folkmoot.flow.expressions import evaluator
from folkmoot.protocols.conversation import CANCEL_JOB, CONTROL, control, journal_key
from folkmoot.protocols.fipa import FIPA_REQUEST
from folkmoot.protocols.job import Job
from folkmoot.protocols.leases import CAPACITY, Book
from folkmoot.protocols.machine import Facts, Input, Machine
from folkmoot.protocols.offers import EFFECT, FLOW
from folkmoot.protocols.people import APPROVAL, GROUP
from folkmoot.protocols.signals import AWAIT
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import Draft, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR, NEGOTIATOR, OPERATOR, PLATFORM_OWNER

_BOOK = NEGOTIATOR, "leases"
_PERSON = "one of "


@dataclass(frozen=True, slots=True)
class Mishap:
    of: Original
    code: Code


class Rehearsal:
    def __init__(self, sketcher: Sketcher, flow: str, *, mishaps: bool) -> None:
        self.mishaps = mishaps
        self._sketcher = sketcher
        self._flow = flow
        self._sketches: dict[str, Sketch] = {}
        self._retries = any(step.retry for step in sketcher.within(flow))
        self.by_path: dict[str, Original] = {}

    def sketch(self, flow: str) -> Sketch:
        if flow not in self._sketches:
            self._sketches[flow] = self._sketcher.sketch(flow)
        return self._sketches[flow]

    def first(self) -> list[tuple[str, Draft]]:
        """The request, and a cancel that may come at any time, if that can set anything going."""
        opening = Envelope(
            sender=OPERATOR,
            recipient=COORDINATOR,
            task="task",
            conversation="task",
            protocol=FIPA_REQUEST.name,
            performative=REQUEST,
            skill=self._flow,
        )
        drafts = [Draft(opening, pack(unknown("input")))]
        if self._sketcher.tidies_up(self._flow):
            cancel = control(CANCEL_JOB, COORDINATOR, journal_key(opening))
            cancel.task = opening.task
            drafts.append(Draft(cancel, pack(None)))
        return [(OPERATOR, draft) for draft in drafts]

    # The World.

    def address(self, message: Message) -> Address | None:
        to = message.envelope.recipient
        if to == COORDINATOR:
            return to, journal_key(message.envelope)
        return _BOOK if to == NEGOTIATOR else None

    def machine(self, address: Address, fork: Fork) -> Machine:
        return Book(*address) if address == _BOOK else _Sketched(self, address, fork)

    def owner(self, agent: str) -> str:
        return PLATFORM_OWNER

    def fact(self, agent: str, kind: str, name: str) -> Json:
        if kind == DEFINITION:
            return self.sketch(name).definition
        if kind == GROUP:
            return [_PERSON + name]
        if kind == CAPACITY:
            return 1
        # Whoever has effects is waited for. Its timeout is then one of the ways that it may fail.
        record = {"owner": PLATFORM_OWNER, "alive": True, "successes": 0, "failures": 0}
        skills = [each.split(".") for each in (FALLIBLE, SURE)]
        offers = [
            {**record, "agent": who, "kind": EFFECT} for who, skill in skills if skill == name
        ]
        return [*offers, {**record, "agent": COORDINATOR, "kind": FLOW}]

    def outcomes(self, asked: Message) -> Sequence[Json]:
        said = asked.envelope
        anything = unknown(said.conversation)
        if said.skill == APPROVAL:
            return [{"output": {"yes": yes, "note": anything}} for yes in (True, False)]
        if said.skill == AWAIT:
            return [{"output": {"value": anything, "position": 1}}]
        codes: list[str] = []
        if f"{said.recipient}.{said.skill}" == FALLIBLE:  # A skill's own code is not retried.
            codes = [anything, Code.SKILL_FAILED] if self._retries else [anything]
        errors = ({"code": code, "message": anything, "data": anything} for code in codes)
        return [{"output": anything}, *({"error": error} for error in errors)]

    # Reading its moves.

    def original(self, message: Message) -> Original:
        return self.by_path[message.envelope.step]

    def approver(self, move: Move) -> tuple[str | None, str] | None:
        """If it hears a yes: the approval's id, and the group that gave it."""
        said = move.input
        if isinstance(said, Message) and said.envelope.skill == APPROVAL and said.value["yes"]:
            return self.original(said).step.id, said.envelope.sender.removeprefix(_PERSON)
        return None

    def begun(self, move: Move) -> Iterator[Original]:
        return (note for note in move.job.notes if isinstance(note, Original))

    def is_ending(self, message: Message) -> bool:
        return message.envelope.recipient == OPERATOR

    def is_open_question(self, message: Message) -> bool:
        return message.envelope.skill in (APPROVAL, AWAIT)

    def may_never_come(self, move: Move) -> bool:
        said = move.input
        return isinstance(said, Message) and (
            self.is_open_question(said) or said.envelope.protocol == CONTROL
        )


class _Sketched(Job):
    """A flow's job, which notes each step that it begins, and supposes what it cannot know."""

    _supposer: Supposer | None = None

    def __init__(self, world: Rehearsal, address: Address, fork: Fork) -> None:
        super().__init__("sketch", conduct, *address)
        self._world, self._fork = world, fork
        self.suppose = self._note

    def step(self, input: Input, now: int, facts: Facts) -> list[Draft]:
        if self._supposer is None:
            assert isinstance(input, Message)
            sketch = self._world.sketch(input.envelope.skill)
            self._supposer = Supposer(self._fork, sketch.conditions, sketch.lists, sketch.hidden)
        before = evaluator.set(self._supposer.evaluate)
        try:
            return super().step(input, now, facts)
        finally:
            evaluator.reset(before)

    def _note(self, path: str, kind: str) -> Json:
        sketch, id = self._world.sketch(self.served.skill), path.rpartition("/")[2]
        if original := sketch.originals.get(id):
            self._world.by_path[path] = original
            self._fork.notes.append(original)
            codes = sketch.mishaps.get(id, ()) if self._world.mishaps else ()
            if way := self._fork.pick(1 + len(codes)):
                self._fork.notes.append(Mishap(original, codes[way - 1]))
                raise FolkmootError(codes[way - 1], unknown(path))
        return ...
