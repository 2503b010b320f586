"""Waiting for agents. Time in a live agent's queue is no fault, but staying silent is."""

from collections.abc import Collection

from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import OFFERS
from folkmoot.wire.envelope import Message

LONGEST_MS = 24 * 3_600_000
"""The timeout of a step that sets none."""

_LOOK_MS = 150_000
_QUICK_LOOKS_MS = 2000, 30_000


class Watch:
    def __init__(self, job: Job, skill: str, timeout: int | None, deadline: int) -> None:
        """With no `timeout`, agents are given up on once they have been silent for two looks."""
        self.deadline = min(job.now + (timeout or LONGEST_MS), deadline)
        self._job = job
        self._skill = skill
        self._gives_up = timeout is None

    async def hear(self, awaited: Collection[str], rivals: Collection[str] = ()) -> Message | None:
        """The next answer. None if the time is up, or the awaited are silent: for five minutes, or
        just now while one of `rivals` could take over."""
        job = self._job
        pause, longest = _QUICK_LOOKS_MS if rivals else (_LOOK_MS, _LOOK_MS)
        seen_at = job.now
        while True:
            look = job.now + pause if rivals or self._gives_up else self.deadline
            if (answer := await job.hear(min(look, self.deadline))) or job.now >= self.deadline:
                return answer
            alive = {offer["agent"] for offer in job.fact(OFFERS, self._skill) if offer["alive"]}
            if alive.intersection(awaited):
                seen_at = job.now
            elif alive.intersection(rivals) or (
                self._gives_up and job.now - seen_at >= 2 * _LOOK_MS
            ):
                return None
            pause = min(pause * 3 // 2, longest)
