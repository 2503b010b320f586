"""Who is asking, by the request's signed fields alone, and which scopes are open to them."""

from dataclasses import dataclass

from folkmoot.flow.config import Config
from folkmoot.flow.memory import MemorySpec
from folkmoot.identity.trust import covers
from folkmoot.protocols.job import principal
from folkmoot.protocols.memory import AGENT, CONVERSATION, FLOW, TASK, TEAM
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR, PLATFORM_OWNER

from .board import Board


@dataclass(frozen=True, slots=True)
class Asker:
    request: Message
    config: Config
    name: str
    owner: str = ""
    """Empty for a flow."""

    @classmethod
    def of(cls, request: Message, config: Config) -> "Asker":
        return cls(request, config, *(principal(request)[:2] or [""]))

    def shelf(self, scope: str | None, *, write: bool = False) -> str:
        """Where a scope's facts lie, if the asker may use them."""
        full = self._in_full(scope)
        if full == f"{TASK}:{self.request.envelope.task}":
            # Any agent can name a task, but only those who take part know its trace.
            return f"{full}\n{self.request.envelope.trace_id.hex()}"
        if full.startswith(TASK) or not self.may(full, write=write):
            raise FolkmootError(
                Code.FORBIDDEN,
                f"{self.name} may not {'write to' if write else 'read'} {full}",
                "" if full.startswith(TASK) else "Name it in a rule under `memory.access`.",
            )
        return full

    def shelves(self, scopes: str | list[str] | None, board: Board) -> list[str]:
        """For reading. By default its task's, and all that are open to it but conversations."""
        if scopes is None:
            return [self.shelf(TASK), *filter(self.may, board.lasting)]
        named = [scopes] if isinstance(scopes, str) else scopes
        return [shelf for scope in named for shelf in self.existing(scope, board)]

    def existing(self, scope: str | None, board: Board, *, write: bool = False) -> list[str]:
        """A scope's shelves. The operator reaches a task's without taking part in it."""
        if self._is_operator and scope and scope.startswith(f"{TASK}:"):
            return board.shelves(f"{scope}\n")
        return [self.shelf(scope, write=write)]

    def require_room(self, board: Board) -> None:
        """The last write that is taken may pass the quota."""
        spec, payer = self.config.memory or MemorySpec(), self.owner or self.name
        quota = spec.quotas.get(payer, spec.quota)
        if board.taken_by(payer) >= quota and not self._is_operator:
            raise FolkmootError(
                Code.TOO_LARGE,
                f"the facts of {payer} have filled its quota of {quota:,} bytes",
                "Forget some, or give it more under `memory.quotas`.",
            )

    def may_tell(self, scope: str, agent: str, owner: str) -> bool:
        """Whether a subscriber is to hear of this asker's change. It then takes part in the task,
        and so can read the task's scope."""
        is_teammate = scope.startswith(TASK) and owner == self.owner
        return is_teammate or Asker(self.request, self.config, agent, owner).may(scope)

    def may(self, scope: str, *, write: bool = False) -> bool:
        if self._is_operator or scope in self._own.values():
            return True
        access = self.config.memory.access if self.config.memory else {}
        rules = [rule for pattern, rule in access.items() if covers([pattern], scope)]
        if not rules and scope.startswith(CONVERSATION):
            return self.name in (self.config.agents if self.owner else self.config.flows)
        allowed = [name for rule in rules for name in (*rule.write, *(() if write else rule.read))]
        return any(covers(allowed, name) for name in (self.name, self.owner) if name)

    @property
    def _is_operator(self) -> bool:
        return (self.name, self.owner) == (OPERATOR, PLATFORM_OWNER)

    @property
    def _own(self) -> dict[str, str]:
        """By their short names."""
        if self._is_operator:
            return {}
        if self.owner:
            return {AGENT: f"{AGENT}:{self.name}", TEAM: f"{TEAM}:{self.owner}"}
        return {AGENT: f"{FLOW}:{self.name}"} if self.name in self.config.flows else {}

    def _in_full(self, scope: str | None) -> str:
        if scope and ":" in scope:
            return scope
        own = {TASK: f"{TASK}:{self.request.envelope.task}", **self._own}
        if (short := scope or (TEAM if self.owner else AGENT)) not in own:
            message = f"{self.name} has no {scope or 'scope'} of its own"
            raise FolkmootError(Code.INVALID_INPUT, message, "Name one in full, as team:OWNER.")
        return own[short]


def scope_of(shelf: str) -> str:
    return shelf.partition("\n")[0]
