"""Single-decree Paxos. Each member is an acceptor and a learner, and may propose.

A member is a value, and each move gives the next one, so a test can try every order of moves.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias


@dataclass(frozen=True, slots=True)
class Note:
    kind: Literal["prepare", "promise", "accept", "accepted", "chosen"]
    ballot: int = 0
    value: bytes = b""
    since: int = 0
    """In a promise, the ballot in which `value` was accepted, or 0 if none was."""


Post: TypeAlias = list[tuple[int, Note]]
"""Notes, each with the number of the member that it is for."""


@dataclass(frozen=True, slots=True)
class Member:
    number: int
    size: int
    # As an acceptor:
    promised: int = 0
    accepted: tuple[int, bytes] = 0, b""
    # As a proposer:
    ballot: int = 0
    proposal: tuple[int, bytes] = 0, b""
    """The latest value that a promise has told of, with its ballot, or else its own."""
    promises: frozenset[int] = frozenset()
    votes: frozenset[int] = frozenset()
    # As a learner:
    chosen: bytes | None = None

    def propose(self, value: bytes) -> tuple[Self, Post]:
        """Open a ballot above any that it knows of. No other member has the same number."""
        ballot = (max(self.promised, self.ballot) // self.size + 1) * self.size + self.number
        nobody: frozenset[int] = frozenset()
        fresh = replace(self, ballot=ballot, proposal=(0, value), promises=nobody, votes=nobody)
        return fresh, self._to_all(Note("prepare", ballot))

    def hear(self, sender: int, note: Note) -> tuple[Self, Post]:
        """Notes may be lost, repeated and come in any order."""
        if self.chosen is not None:
            return self, []
        current = note.ballot == self.ballot > 0
        match note.kind:
            case "prepare" if note.ballot > self.promised:
                since, value = self.accepted
                promise = Note("promise", note.ballot, value, since)
                return replace(self, promised=note.ballot), [(sender, promise)]
            case "promise" if current and not self._majority(self.promises):
                proposal = self.adopted(note)
                member = replace(self, proposal=proposal, promises=self.promises | {sender})
                accept = self._to_all(Note("accept", self.ballot, proposal[1]))
                return member, accept if self._majority(member.promises) else []
            case "accept" if note.ballot >= self.promised:
                member = replace(self, promised=note.ballot, accepted=(note.ballot, note.value))
                return member, [(sender, Note("accepted", note.ballot))]
            case "accepted" if current:
                member = replace(self, votes=self.votes | {sender})
                won = self._majority(member.votes)
                return member._learn(self.proposal[1]) if won else (member, [])
            case "chosen":
                return self._learn(note.value)
        return self, []

    def adopted(self, promise: Note) -> tuple[int, bytes]:
        """A value that was accepted may have been chosen, so the latest takes the place of ours."""
        return (promise.since, promise.value) if promise.since > self.proposal[0] else self.proposal

    def _learn(self, value: bytes) -> tuple[Self, Post]:
        """Each tells all the others before it leaves, as whoever told it may have died since."""
        post = [each for each in self._to_all(Note("chosen", 0, value)) if each[0] != self.number]
        return replace(self, chosen=value), post

    def _majority(self, members: frozenset[int]) -> bool:
        return 2 * len(members) > self.size

    def _to_all(self, note: Note) -> Post:
        return [(member, note) for member in range(self.size)]
