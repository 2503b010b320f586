"""What `check --explore` asks of a flow: can it hang, or come to a step without an approval?"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from folkmoot.explore.rehearsal import Rehearsal
from folkmoot.explore.sketch import Sketcher
from folkmoot.explore.space import Move, Space
from folkmoot.explore.story import Line, tell
from folkmoot.flow.document import Document
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.step import Step
from folkmoot.flow.steps.wait import Awaited, Wait
from folkmoot.wire.errors import Code, FolkmootError

_Search: TypeAlias = Callable[[Rehearsal, Space], list[Line] | None]


@dataclass(frozen=True, slots=True)
class Finding:
    can: bool | None
    """None if there were too many states to tell."""
    states: int
    path: Sequence[Line] = ()
    """If it can, a shortest one."""


class Explorer:
    def __init__(self, document: Document, plain: Collection[str], most_states: int) -> None:
        """`plain` are the skills that have no effects."""
        self._document, self._plain, self._most_states = document, plain, most_states

    def steps_of(self, flow: str) -> Iterator[Step]:
        return self._sketcher(lambda step: False).within(flow)

    def hang(self, flow: str) -> Finding:
        """Whether it can come to wait only for a person or an event, with no timeout."""

        def search(world: Rehearsal, space: Space) -> list[Line] | None:
            for state, moves in space.walk():
                mail = space.mail(state)
                if all(map(world.may_never_come, moves)) and not any(map(world.is_ending, mail)):
                    awaited = (
                        world.original(each) for each in mail if world.is_open_question(each)
                    )
                    return tell(self._document, world, space.path(state), waiting=awaited)
            return None

        return self._explore(flow, _is_untimed, search)

    def reach(self, flow: str, target: str, approval: str | None) -> Finding:
        """Whether it can begin a step before anyone has said yes to that approval, or to any."""

        def matters(step: Step) -> bool:
            return is_target(step, target) or is_approval(step, approval)

        def search(world: Rehearsal, space: Space) -> list[Line] | None:
            def is_unapproved(move: Move) -> bool:
                names = world.approver(move)
                return not names or (approval is not None and approval not in names)

            for state, moves in space.walk(is_unapproved):
                for move in filter(is_unapproved, moves):
                    for begun in world.begun(move):
                        if is_target(begun.step, target):
                            path = [*space.path(state), move]
                            return tell(self._document, world, path, reached=begun)
            return None

        return self._explore(flow, matters, search)

    def _sketcher(self, matters: Callable[[Step], bool]) -> Sketcher:
        return Sketcher(self._document.config.flows, self._plain, matters)

    def _explore(self, flow: str, matters: Callable[[Step], bool], search: _Search) -> Finding:
        """A path that needs no mishap says more, so that one is given if there is any."""
        sketcher = self._sketcher(matters)
        finding = self._walk(Rehearsal(sketcher, flow, mishaps=True), search)
        if finding.can is False:
            return finding
        plainer = self._walk(Rehearsal(sketcher, flow, mishaps=False), search)
        return plainer if plainer.can else finding

    def _walk(self, world: Rehearsal, search: _Search) -> Finding:
        space = Space(world, world.first(), self._most_states)
        try:
            path = search(world, space)
        except FolkmootError as error:
            if error.code != Code.TOO_LARGE:
                raise
            return Finding(None, len(space))
        return Finding(path is not None, len(space), path or ())


def is_target(step: Step, name: str) -> bool:
    """By its id, or by the skill or flow that it asks for."""
    if not isinstance(step, Ask):
        return step.id == name
    agent, _, skill = step.ask.rpartition(".")
    return name in (step.id, step.ask, skill) or (not agent and name.endswith(f".{skill}"))


def is_approval(step: Step, name: str | None) -> bool:
    """By its id, or by a group that it asks."""
    return isinstance(step, Approve) and (name is None or name in (step.id, *step.groups))


def _is_untimed(step: Step) -> bool:
    awaits = isinstance(step, Approve) or (
        isinstance(step, Wait) and isinstance(step.wait, Awaited)
    )
    return awaits and step.timeout is None
