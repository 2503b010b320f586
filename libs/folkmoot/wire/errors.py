"""The one error type, and the stable codes that travel in `failure` messages."""

from enum import StrEnum
from typing import Any


class Code(StrEnum):
    """Why something failed. The values are part of the wire format."""

    # The caller's mistake.
    BAD_CONFIG = "bad_config"
    INVALID_INPUT = "invalid_input"
    TOO_LARGE = "too_large"
    UNKNOWN_NAME = "unknown_name"
    UNKNOWN_TASK = "unknown_task"
    CONFLICT = "conflict"
    UNAUTHORIZED = "unauthorized"

    # The stack cannot take the work now.
    UNREACHABLE = "unreachable"
    OVERLOADED = "overloaded"

    # A task, or one of its steps, failed.
    SKILL_FAILED = "skill_failed"
    MODEL_FAILED = "model_failed"
    INVALID_OUTPUT = "invalid_output"
    BAD_EXPRESSION = "bad_expression"
    OVER_BUDGET = "over_budget"
    TIMEOUT = "timeout"
    SILENT = "silent"
    NO_BALLOTS = "no_ballots"
    NO_QUORUM = "no_quorum"
    NO_MAJORITY = "no_majority"
    HIGH_CONFLICT = "high_conflict"
    PREEMPTED = "preempted"
    CANCELLED = "cancelled"
    NOT_UNDERSTOOD = "not_understood"
    FORBIDDEN = "forbidden"
    REJECTED = "rejected"
    EXPIRED = "expired"
    NO_CHOICE = "no_choice"
    NO_PLAN = "no_plan"
    LOOP_LIMIT = "loop_limit"
    INTERNAL = "internal"

    # A task's input and output are gone, however it ended.
    ERASED = "erased"

    # A message was refused.
    MALFORMED = "malformed"
    FORGED = "forged"
    ALTERED = "altered"
    REVOKED = "revoked"
    REPLAYED = "replayed"
    MISADDRESSED = "misaddressed"
    OUT_OF_TURN = "out_of_turn"


_CODES = frozenset(Code)


class FolkmootError(Exception):
    """Something failed, for a reason that a person can act on."""

    def __init__(self, code: str, message: str, remedy: str = "", data: Any = None) -> None:
        super().__init__(code, message, remedy)
        self.code = code
        """Stable, for programs: one of `Code`, or the user's own."""
        self.message = message
        """The cause and the place."""
        self.remedy = remedy
        """What to do about it, as a sentence, where that is known."""
        self.data = data
        """Facts for a program, as JSON. They travel with the error."""

    @property
    def is_answer(self) -> bool:
        """A code of the user's own, such as `no_such_order`, is a considered answer: not a fault
        to hold against the agent, nor a reason to ask again."""
        return self.code not in _CODES

    def __str__(self) -> str:
        return f"{self.message.rstrip('.')}. {self.remedy}" if self.remedy else self.message
