import contextlib
import sys
from pathlib import Path

import pytest
import pytest_asyncio

from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.audit.history import History
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.project.keys import load_root, root_file
from folkmoot.protocols import party
from folkmoot.testing import Sandbox
from folkmoot.wire.envelope import NEVER
from folkmoot.wire.errors import FolkmootError


class Moot(Sandbox):
    """Owners ash to elm take part in everything, by their agents a to e."""

    @property
    def parties(self):
        return sys.modules["parties"]

    @property
    def project(self):
        return self._stack.project

    @property
    def root(self):
        return load_root(root_file(self.project))

    async def decide(self, flow, *answers):
        self.parties.ANSWERS.update(zip("abcdefghi", answers, strict=False))
        return await self.run(flow)

    async def record(self, task):
        await self.idle()
        with Archive.open(self.project.archive) as archive:
            return archive.record(task.id)

    async def explain(self, task):
        return explain(await self.record(task), self.root)

    async def replay(self, task, **what_if):
        transcript = Transcript(History(await self.record(task), self.root))
        return Counterfactual(transcript, WhatIf(**what_if)).report()

    async def proves(self, task):
        verdict = await self.verify(task.id)
        assert (verdict.verdict, verdict.reason) == ("verified", None)
        assert (await self.replay(task)).same
        return True


class Silence(Exception):
    pass


class Tamper:
    """Has agents run other Hosts. A job keeps the one that it began with, so that it replays."""

    def __init__(self):
        self.hosts, self.jobs = {}, {}

    def around(self, script):
        def take_part(sitting, skill):
            host = self.jobs.setdefault(sitting.job.key, self.hosts.get(sitting.job.agent))
            return host(script, sitting, skill) if host else script(sitting, skill)

        return take_part

    def __call__(self, agent, change):
        """`change(to, topic, value)` gives what it says instead. Its last topic is "answer"."""

        async def host(script, sitting, skill):
            honest, silent = sitting.tell, []

            def tell(to, topic, value):
                try:
                    if not silent:
                        honest(to, topic, change(to, topic, value))
                except Silence:
                    silent.append(True)

            sitting.tell = tell
            with contextlib.suppress(FolkmootError, Silence):
                answer = change("negotiator", "answer", await script(sitting, skill))
                if not silent:
                    return answer
            while True:
                await sitting.job.hear(NEVER)

        self.hosts[agent] = host

    def silence(self, agent, since=""):
        def change(to, topic, value):
            if topic.startswith(since):
                raise Silence
            return value

        self(agent, change)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def moot():
    with pytest.MonkeyPatch.context() as patch:
        async with Moot(Path(__file__).with_name("project"), models={"default": "7001.25"}) as moot:
            moot.tamper = Tamper()
            for name, script in party.PARTS.items():
                patch.setitem(party.PARTS, name, moot.tamper.around(script))
            yield moot


@pytest.fixture
def tamper(moot):
    yield moot.tamper
    moot.tamper.hosts.clear()
