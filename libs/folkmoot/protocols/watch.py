"""Waiting for agents. Time in a live agent's queue is no fault, but staying silent is."""

from collections.abc import Collection

from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import OFFERS
from folkmoot.wire.envelope import Message

LONGEST_MS = 24 * 3_600_000
"""The timeout of a step that sets none."""

_LOOK_MS = 150_000
_QUICK_LOOK_MS = 2000


class Watch:
    def __init__(self, job: Job, skill: str, timeout: int | None, deadline: int) -> None:
        """With no `timeout`, agents are given up on once they have been silent for two looks."""
        self.deadline = min(job.now + (timeout or LONGEST_MS), deadline)
        self._job = job
        self._skill = skill
        self._gives_up = timeout is None

    async def hear(self, awaited: Collection[str], rivals: Collection[str] = ()) -> Message | None:
        """The next answer. None if the time is up, or the awaited are silent: at two looks in a
        row, or just now while one of `rivals` could take over. So too if they are quarantined."""
        job, since, was_silent = self._job, self._job.now, False
        while True:
            # Each look is journaled, so they thin out as the wait goes on.
            pause = max(_QUICK_LOOK_MS if rivals else _LOOK_MS, (job.now - since) // 8)
            look = job.now + (_LOOK_MS if was_silent else pause)
            look = min(look, self.deadline) if rivals or self._gives_up else self.deadline
            if (answer := await job.hear(look)) or job.now >= self.deadline:
                return answer
            offered = job.fact(OFFERS, self._skill)
            alive = {offer["agent"] for offer in offered if offer["alive"]}
            free = alive - {offer["agent"] for offer in offered if "quarantined" in offer}
            if free.intersection(rivals) and not free.intersection(awaited):
                return None
            silent = not alive.intersection(awaited)
            if silent and (alive.intersection(rivals) or was_silent):
                return None
            was_silent = silent and self._gives_up
