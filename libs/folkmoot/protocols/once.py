"""The ledger of one `once` key. It outlives tasks, so an effect happens once across all of them."""

from folkmoot.protocols.machine import Facts, Input, OutOfTurn, Returned
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER, UNTRUSTED, Draft, Message

CLAIM = "claim"
"""A job is about to cause the effect."""
RELEASE = "release"
"""It is known not to have happened."""
DONE = "done"
BEGUN = "begun"
"""In the job's own journal: its skill has begun an effect, and so has no time limit."""


class Ledger:
    """A call's `occurrence` is the round that it belongs to, so a stale move is out of turn."""

    name = "once/1"
    alarm = NEVER

    def __init__(self, agent: str, key: str) -> None:
        self.ending = Ending.ENDING_NONE
        self.order: Message | None = None
        self.minutes: list[Json] = []
        self.outcomes: dict[str, Json] = {"round": 0}
        """`round`; `claim`, while one is open; `result`, once done, and if it is `untrusted`."""

    def step(self, input: Input, now: int, facts: Facts) -> list[Draft]:
        state = self.outcomes
        if (
            not isinstance(input, Returned)
            or self.ending
            or input.call.occurrence != state["round"]
        ):
            raise OutOfTurn("the key has moved on")
        if (input.call.kind == CLAIM) == ("claim" in state):
            raise OutOfTurn("the key is claimed" if "claim" in state else "the key is not claimed")
        if input.call.kind == CLAIM:
            self.outcomes = {**state, "claim": input.result}
        elif input.call.kind == RELEASE:
            self.outcomes = {"round": state["round"] + 1}
        else:
            self.outcomes, self.ending = {**state, "result": input.result}, Ending.DONE
            self.outcomes[UNTRUSTED] = input.call.name == UNTRUSTED
        return []
