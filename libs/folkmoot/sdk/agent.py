"""An agent's code: its skills, and what they share."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar, overload

from folkmoot.sdk.skill import Skill
from folkmoot.wire.errors import Code, FolkmootError

F = TypeVar("F", bound=Callable[..., Any])
L = TypeVar("L", bound=Callable[[], AsyncIterator[Any]])


class Agent:
    """A set of skills. `folkmoot.yaml` gives it an owner, and may run it under several names."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._skills: dict[str, Skill] = {}
        self._lifespan: Callable[[], contextlib.AbstractAsyncContextManager[Any]]
        self._lifespan = contextlib.nullcontext

    @overload
    def skill(self, function: F, /) -> F: ...
    @overload
    def skill(self, /, *, name: str | None = None, capability: float = 1.0) -> Callable[[F], F]: ...
    def skill(
        self, function: F | None = None, /, *, name: str | None = None, capability: float = 1.0
    ) -> F | Callable[[F], F]:
        """Offer a function as a skill. It takes one input, and `ctx` if it wants it.

        `capability`, from 0 to 1, is what the agent claims when it bids against rivals.
        """

        def offer(function: F) -> F:
            skill = Skill(function, name or function.__name__, capability)
            if self._skills.setdefault(skill.name, skill) is not skill:
                raise FolkmootError(
                    Code.BAD_CONFIG, f"{self.name} has two skills called {skill.name!r}"
                )
            return function

        return offer(function) if function else offer

    def lifespan(self, function: L, /) -> L:
        """Mark an async generator that yields once: what it yields is each skill's `ctx.deps`."""
        self._lifespan = contextlib.asynccontextmanager(function)
        return function
