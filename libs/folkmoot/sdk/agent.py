"""An agent's code: its skills, and what they share."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import Any, TypeVar, overload

from folkmoot.project.redaction import Redactor
from folkmoot.protocols.roster import MAX_SKILLS
from folkmoot.sdk.guard import Written, guard_of
from folkmoot.sdk.skill import Condition, Skill
from folkmoot.sdk.work import Watched
from folkmoot.wire.errors import Code, FolkmootError

F = TypeVar("F", bound=Callable[..., Any])
L = TypeVar("L", bound=Callable[[], AsyncIterator[Any]])

WATCHED: list[Watched] = []
"""Of every agent in this process, as one may give another's skill to its model."""


class Agent:
    """A set of skills. `folkmoot.yaml` gives it an owner, and may run it under several names.

    Each replica runs up to `concurrency` skills at once.
    """

    def __init__(self, name: str, *, concurrency: int = 64) -> None:
        if not 1 <= concurrency <= 1024:
            raise FolkmootError(Code.BAD_CONFIG, f"{name}'s concurrency is not from 1 to 1024")
        self.name = name
        self._concurrency = concurrency
        self._skills: dict[str, Skill] = {}
        self._redactor = Redactor()
        self._lifespan: Callable[[], contextlib.AbstractAsyncContextManager[Any]]
        self._lifespan = contextlib.nullcontext

    @overload
    def skill(self, function: F, /) -> F: ...
    @overload
    def skill(
        self,
        /,
        *,
        name: str | None = None,
        capability: float = 1.0,
        ensure: Condition | Sequence[Condition] = (),
        effects: bool | None = None,
        guard: Written | None = None,
        outside: bool = False,
    ) -> Callable[[F], F]: ...
    def skill(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        capability: float = 1.0,
        ensure: Condition | Sequence[Condition] = (),
        effects: bool | None = None,
        guard: Written | None = None,
        outside: bool = False,
    ) -> F | Callable[[F], F]:
        """Offer a function as a skill. It takes one input, and `ctx` if it wants it.

        `capability`, from 0 to 1, is what the agent claims when it bids against rivals. Each of
        `ensure` is given the answer, and the input if it takes two; it objects with False or a
        reason. `effects` says that the skill uses `once`, where its code does not show that.
        `guard` stops a request that untrusted content shaped, or puts it to a person. `outside`
        says that the skill reads such content itself.
        """

        def offer(function: F) -> F:
            conditions = [ensure] if callable(ensure) else list(ensure)
            named, checked = name or function.__name__, guard_of(guard)
            self._offer(
                Skill(
                    function, named, capability, conditions, effects, guard=checked, outside=outside
                )
            )
            return function

        return offer(function) if function else offer

    def on(
        self, event: str, /, *, effects: bool | None = None, guard: Written | None = None
    ) -> Callable[[F], F]:
        """Have a function given the data of each event of this type. It is a skill otherwise."""

        def subscribe(function: F) -> F:
            name = function.__name__
            self._offer(Skill(function, name, effects=effects, on=event, guard=guard_of(guard)))
            return function

        return subscribe

    def lifespan(self, function: L, /) -> L:
        """Mark an async generator that yields once: what it yields is each skill's `ctx.deps`."""
        self._lifespan = contextlib.asynccontextmanager(function)
        return function

    def _offer(self, skill: Skill) -> None:
        if len(self._skills) >= MAX_SKILLS:
            message = f"{self.name} has more than {MAX_SKILLS} skills"
            raise FolkmootError(Code.BAD_CONFIG, message, "Share them among several agents.")
        if self._skills.setdefault(skill.name, skill) is not skill:
            raise FolkmootError(
                Code.BAD_CONFIG, f"{self.name} has two skills called {skill.name!r}"
            )
        WATCHED.extend(watched_among([skill]))


def watched_among(skills: Iterable[Skill]) -> list[Watched]:
    return [Watched(s.function, s.guard, s.outside) for s in skills if s.guard or s.outside]
