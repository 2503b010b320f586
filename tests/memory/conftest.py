import asyncio
from pathlib import Path

import pytest

from folkmoot.host.docket import Docket, Report
from folkmoot.project.keys import load_keys
from folkmoot.testing import Sandbox
from folkmoot.wire import subjects

OFFICE = Path(__file__).parent / "office"


class Office(Sandbox):
    async def call(self, agent, do, subject=None, **arguments):
        return await self.run(f"{agent}.use", [{"do": do, **arguments}], subject=subject)

    async def do(self, agent, do, **arguments):
        task = await self.call(agent, do, **arguments)
        assert task.state == "done", task.error
        return task.output

    async def recall(self, agent, query, **arguments):
        return [
            f["text"] for f in (await self.do(agent, "recall", query=query, **arguments))["facts"]
        ]

    def stored(self, stream):
        return [each.data for each in self._stack.broker.streams[stream].messages.values()]

    def holds(self, text):
        streams = self._stack.broker.streams
        return {name for name in streams if any(text.encode() in d for d in self.stored(name))}

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not await condition():
                self._stack.broker.nudge()
                await self._stack.rest(0.01)

    async def erase(self, person):
        docket = Docket(self._caller.member)
        label = load_keys(self._project, subjects.OPERATOR).subject_label(person)

        async def erased():
            said = (await docket.refresh()).report_on(label)
            return said and Report.of(said).state == "erased"

        await docket.order(label, force=False)
        await self.until(erased)


@pytest.fixture
def office():
    return lambda project=OFFICE, **options: Office(project, **options)


@pytest.fixture
async def moot(office):
    async with office(models={"default": "They talked."}) as moot:
        yield moot
