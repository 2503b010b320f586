"""Budgets are escrowed: a delegate is handed part of what is left, and returns the rest."""

from dataclasses import dataclass, replace

from folkmoot.v1.envelope_pb2 import Budget
from folkmoot.wire.envelope import NEVER, Message

DEFAULT_DEPTH = 16


@dataclass(slots=True)
class Purse:
    tokens: int | None
    """None is no limit."""

    def take(self, parts: int) -> "Purse":
        """Move one of `parts` equal shares to a purse of its own."""
        if self.tokens is None:
            return Purse(None)
        share = self.tokens // parts
        self.tokens -= share
        return Purse(share)

    def put_back(self, share: "Purse", spent: int = 0) -> None:
        if self.tokens is not None and share.tokens is not None:
            self.tokens += max(0, share.tokens - spent)


@dataclass(frozen=True, slots=True)
class Allowance:
    """What a piece of work may use."""

    deadline: int
    depth: int
    purse: Purse

    @classmethod
    def granted_by(cls, message: Message) -> "Allowance":
        budget = message.envelope.budget
        return cls(
            message.deadline,
            budget.depth if budget.HasField("depth") else DEFAULT_DEPTH,
            Purse(budget.tokens if budget.HasField("tokens") else None),
        )

    def until(self, deadline: int) -> "Allowance":
        return replace(self, deadline=min(self.deadline, deadline, NEVER))

    def share(self, parts: int) -> "Allowance":
        return replace(self, purse=self.purse.take(parts))

    def for_delegate(self) -> Budget:
        return Budget(tokens=self.purse.tokens, depth=self.depth - 1)
