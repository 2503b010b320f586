"""A path through a sketch, told in terms of the flow as it was written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from folkmoot.explore.rehearsal import Mishap, Rehearsal
from folkmoot.explore.sketch import Original
from folkmoot.explore.space import Move
from folkmoot.explore.unknowns import Supposition
from folkmoot.flow.document import Document, Place
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.step import Step
from folkmoot.flow.steps.wait import Awaited
from folkmoot.protocols.conversation import CONTROL
from folkmoot.protocols.hold import KEEP, LEASE
from folkmoot.protocols.people import APPROVAL
from folkmoot.protocols.signals import AWAIT
from folkmoot.v1.envelope_pb2 import CANCEL, INFORM
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code

_EXPIRIES = {APPROVAL: "is not answered in time", AWAIT: "expires", KEEP: "outlasts its lease"}


@dataclass(frozen=True, slots=True)
class Line:
    line: int
    """In the configuration."""
    says: str


def tell(
    document: Document,
    world: Rehearsal,
    path: Sequence[Move],
    *,
    reached: Original | None = None,
    waiting: Iterable[Original] = (),
) -> list[Line]:
    told = [said for move in path[:-1] for said in _events(world, move, None)]
    told += _events(world, path[-1], reached)
    told += [_about(each, "waits, and has no `timeout`") for each in waiting]
    return [Line(document.mistake(place, "").line, says) for place, says in told]


def _events(world: Rehearsal, move: Move, reached: Original | None) -> Iterator[tuple[Place, str]]:
    opening = move.job.lineage()[0].input
    assert isinstance(opening, Message)
    flow = opening.envelope.skill
    if flow == LEASE:  # The flow's side of it is told.
        return
    if not isinstance(move.input, Message):
        yield from _alarm(world, move, flow)
    elif move.input.envelope.reply:
        yield _answer(world, move.input)
    elif move.input.envelope.protocol == CONTROL or move.input.envelope.performative == CANCEL:
        yield ("flows", flow), f"{flow} is cancelled"
    else:
        yield ("flows", flow), f"{flow} begins"
    sketch = world.sketch(flow)
    for note in move.job.notes:
        if isinstance(note, Supposition):
            yield (sketch.conditions | sketch.lists)[note.source], f"suppose {note.says}"
        elif isinstance(note, Mishap):
            yield _about(note.of, f"fails as {note.code}")
        elif note is reached and reached:
            yield _about(reached, "begins")
            return


def _answer(world: Rehearsal, answer: Message) -> tuple[Place, str]:
    skill, step = answer.envelope.skill, world.original(answer)
    if answer.envelope.performative != INFORM:
        return _about(step, _EXPIRIES[KEEP] if skill == KEEP else "fails")
    if skill == APPROVAL:
        said = f"yes by {answer.envelope.sender}" if answer.value["yes"] else "no"
        return _about(step, f"is answered {said}")
    skipped = (
        " or is skipped" if step.step.if_ is not True and not isinstance(step.step, Ask) else ""
    )
    return _about(
        step, {AWAIT: "is woken", LEASE: "gets its lease"}.get(skill, "succeeds" + skipped)
    )


def _alarm(world: Rehearsal, move: Move, flow: str) -> Iterator[tuple[Place, str]]:
    cancels = (each for each in move.job.sent if each.envelope.performative == CANCEL)
    expired = [each for each in cancels if each.value["code"] != Code.CANCELLED]
    for each in expired:
        yield _about(world.original(each), _EXPIRIES.get(each.envelope.skill, "times out"))
    if not expired:
        yield ("flows", flow), "a `wait` is over"


def _about(original: Original, says: str) -> tuple[Place, str]:
    return original.place, f"{_name(original.step)} {says}"


def _name(step: Step) -> str:
    what = getattr(step, step.kind)
    what = what.event if isinstance(what, Awaited) else what.ask if isinstance(what, Ask) else what
    what = ", ".join(what) if step.kind == "hold" else what
    written = f"`{step.kind}: {what}`" if isinstance(what, str) and what else f"`{step.kind}`"
    return f"{step.id} ({written})" if step.id else written
