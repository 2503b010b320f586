"""Time that can be skipped."""

from folkmoot.host.member import now


class Clock:
    """Between jumps it runs as the real one does, so a skill that hangs still times out."""

    def __init__(self) -> None:
        self._skipped = 0

    def now(self) -> int:
        return now() + self._skipped

    def jump_to(self, moment: int) -> None:
        self._skipped += max(0, moment - self.now())
