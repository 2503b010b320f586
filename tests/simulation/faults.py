"""What goes wrong in a history, and when."""

from collections import Counter
from enum import StrEnum


class Fault(StrEnum):
    CRASH = "crash"
    STALL = "stall"
    DELAY = "delay"
    LOST_REQUEST = "lost request"
    LOST_REPLY = "lost reply"
    LATE_COPY = "late copy"
    LOST_DELIVERY = "lost delivery"
    LOST_ACK = "lost acknowledgement"
    REDELIVERY = "early redelivery"
    STORED_TWICE = "stored twice"
    FALSE_SILENCE = "false silence"
    SKEW = "skewed clock"


class Faults:
    """Each history allows only some kinds, at a rate of its own: with all kinds at once, one
    fault tends to hide the next. They run out, so that every task must then end."""

    def __init__(self, dice, note):
        self.injected = Counter()
        self._dice = dice
        self._note = note
        self._kinds = {kind for kind in Fault if dice.random() < 0.5}
        self._rate = dice.choice((0.01, 0.02, 0.04, 0.08))
        self._left = dice.choice((1, 2, 3, 4, 6))

    def strike(self, where, *kinds, weight=1):
        """One of these, now and then."""
        if not self._left or self._dice.random() >= self._rate * weight:
            return None
        if not (allowed := [kind for kind in kinds if kind in self._kinds]):
            return None
        kind = self._dice.choice(allowed)
        self._left -= 1
        self.injected[kind] += 1
        self._note(f"FAULT {kind}: {where}")
        return kind

    def stop(self):
        self._left = 0

    def seconds(self):
        """Of a stall or a delay: mostly long enough for a delivery to go to another replica."""
        return self._dice.uniform(*self._dice.choice(((0.005, 1), (4, 6), (4, 9))))
