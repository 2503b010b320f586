"""Budgets are escrowed: a delegate is handed part of what is left, and returns the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from folkmoot.v1.envelope_pb2 import Budget, Spent
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError

DEFAULT_DEPTH = 16
MICROS = 1_000_000
"""Money is counted in millionths."""

_RESOURCES = ("tokens", "micros", "hops")


def from_micros(micros: int) -> int | float:
    return micros / MICROS if micros % MICROS else micros // MICROS


@dataclass(slots=True)
class Cost:
    tokens: int = 0
    micros: int = 0
    hops: int = 0
    waited: int = 0

    @classmethod
    def of(cls, call: Call) -> "Cost":
        return cls(call.input_tokens + call.output_tokens, call.micros)

    @classmethod
    def reported(cls, answer: Message, grant: Budget) -> "Cost":
        spent, limits = answer.envelope.spent, {f.name: n for f, n in grant.ListFields()}
        return cls(*(min(getattr(spent, each), limits.get(each, NEVER)) for each in _RESOURCES))

    @classmethod
    def forfeited(cls, grant: Budget | None) -> "Cost":
        return cls() if grant is None else cls(grant.tokens, grant.micros, grant.hops)

    def add(self, more: "Cost") -> None:
        for resource in _RESOURCES:
            setattr(self, resource, min(getattr(self, resource) + getattr(more, resource), NEVER))

    def as_spent(self) -> Spent:
        waited = min(self.waited, NEVER)
        return Spent(tokens=self.tokens, micros=self.micros, hops=self.hops, waited=waited)


@dataclass(slots=True)
class Purse:
    """What one branch of the work has left."""

    left: dict[str, int] = field(default_factory=dict)
    """Of `tokens`, `micros` and `hops`. What is not named is not limited."""
    waited: int = 0
    """Milliseconds spent waiting for people and timers. Its deadlines move on by as much."""

    def take(self, parts: int) -> "Purse":
        """Move one of `parts` equal shares, rounded up, to a purse of its own."""
        share = {resource: -(-max(left, 0) // parts) for resource, left in self.left.items()}
        for resource, taken in share.items():
            self.left[resource] -= taken
        return Purse(share, self.waited)

    def put_back(self, share: "Purse") -> None:
        for resource, left in share.left.items():
            self.left[resource] += max(left, 0)
        self.waited = max(self.waited, share.waited)

    def spend(self, cost: Cost) -> None:
        for resource in self.left:
            self.left[resource] -= getattr(cost, resource)

    def narrow(self, resource: str, limit: int | None) -> None:
        if limit is not None:
            self.left[resource] = min(limit, self.left.get(resource, limit))


@dataclass(frozen=True, slots=True)
class Allowance:
    """What a piece of work may use."""

    due: int
    """The deadline, had the branch never waited."""
    depth: int
    purse: Purse
    leases: Mapping[str, int] = field(default_factory=dict)
    """The fencing token of each resource that is held around it."""
    cutoff: int = NEVER
    """When the first of those leases ends. No waiting moves it on."""

    @classmethod
    def granted_by(cls, message: Message) -> "Allowance":
        budget = message.envelope.budget
        return cls(
            message.deadline,
            budget.depth if budget.HasField("depth") else DEFAULT_DEPTH,
            Purse({field.name: n for field, n in budget.ListFields() if field.name in _RESOURCES}),
            dict(budget.leases),
        )

    @property
    def deadline(self) -> int:
        return min(self.due + self.purse.waited, self.cutoff)

    def until(self, deadline: int) -> "Allowance":
        if deadline >= self.deadline:
            return self
        return replace(self, due=deadline - self.purse.waited)

    def share(self, parts: int) -> "Allowance":
        return Allowance(self.due, self.depth, self.purse.take(parts), self.leases, self.cutoff)

    def hand_over(self, skill: str) -> Budget:
        """Pay for one hop, and state the rest for the delegate."""
        for limit, left in (("depth", self.depth), ("hops", self.purse.left.get("hops", 1))):
            if left <= 0:
                raise FolkmootError(
                    Code.OVER_BUDGET,
                    f"asking for {skill} would pass the budget's {limit}",
                    f"Look for work that is passed round in a circle, or raise `budget.{limit}`.",
                )
        self.purse.spend(Cost(hops=1))
        return Budget(depth=self.depth - 1, leases=self.leases, **self.purse.left)
