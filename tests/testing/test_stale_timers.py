from dataclasses import replace

import pytest
from stack import Stack

from folkmoot.host.journal import Journal
from folkmoot.host.loop import Host
from folkmoot.testing import Sandbox

CONFIG = """
    version: 1
    flows:
      late: {steps: [{approve: operator, timeout: 10m}, {wait: 20m}, {value: finished}]}
"""


async def test_a_timer_that_was_acknowledged_cannot_ring_a_later_alarm(tmp_path, monkeypatch):
    """Its holder stalled. Were it to end the job and die, no delivery would send the answer."""
    rung, on_timer, commit = [], Host._on_timer, Journal.commit

    async def noting(host, delivery):
        rung.append((host, delivery))
        await on_timer(host, delivery)

    monkeypatch.setattr(Host, "_on_timer", noting)
    async with Sandbox(Stack(tmp_path, CONFIG).folder) as moot:
        task = await moot.submit("late")
        await moot.approve(task.id)
        await moot.advance("11m")
        host, stale = rung[0]
        clock, ahead = host._member.pace, 3_600_000
        with pytest.MonkeyPatch.context() as stalled:

            def an_hour_on(journal, *arguments, **options):
                later = replace(clock, now=lambda: clock.now() + ahead)
                stalled.setattr(journal, "_member", replace(host._member, pace=later))
                return commit(journal, *arguments, **options)

            stalled.setattr(Journal, "commit", an_hour_on)
            await on_timer(host, stale)
        assert (await moot.get(task.id)).state == "waiting"
        assert (await moot.wait(task.id)).output == "finished"
