import asyncio
import importlib
from pathlib import Path

import pytest

from folkmoot.host.directory import fetch_roster
from folkmoot.testing import Sandbox


class Desk(Sandbox):
    @property
    def sorters(self):
        return importlib.import_module("sorters")

    @property
    def me(self):
        return self._caller.member

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.005)

    async def point(self, kind, agent, skill="classify"):
        """Have the monitor find that, and return once the coordinators have its roster."""
        task = await self.submit("point", {"kind": kind, "agent": agent, "skill": skill})
        await self.caught_up()
        return task

    async def caught_up(self):
        """Even while a skill hangs."""
        end = await self.me.bus.end_of("MESSAGES")
        async with asyncio.timeout(60):
            while (await fetch_roster(self.me)).counted_to < end:
                await self._stack.rest(0.005)
        await self._stack.rest(0.005)

    async def voters(self, text="yes", **options):
        """The owners whose answers a new vote counts. Its record must verify."""
        task = await self.run("poll", text, **options)
        await self.caught_up()
        assert (await self.verify(task.id)).verdict == "verified"
        return sorted(owner for count in task.output["tally"] for owner in count["owners"])

    async def own_alerts(self):
        """Not those of the built-in detectors, which may notice what a test has planted."""
        own = "dissent", "rogue", "banned", "shaky", "risky", "costly", "doomed", "noise", "odd"
        return [alert for alert in await self.alerts() if alert.kind in (*own, "broken_detector")]


def wiring(body):
    call = {"id": "1", "type": "function", "function": {"name": "wire", "arguments": "{}"}}
    asks = {"role": "assistant", "content": None, "tool_calls": [call]}
    return "done" if body["messages"][-1]["role"] == "tool" else asks


@pytest.fixture
async def moot():
    async with Desk(Path(__file__).with_name("desk"), models={"default": wiring}) as moot:
        yield moot
