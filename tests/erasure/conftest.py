import asyncio
import contextlib
from pathlib import Path

import pytest

from folkmoot.archive.store import Archive
from folkmoot.host.docket import Docket, Report
from folkmoot.identity.trust import parse
from folkmoot.project.keys import load_keys
from folkmoot.testing import Sandbox
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects

DESK = Path(__file__).parent / "desk"


class Desk(Sandbox):
    """A Sandbox whose streams, and files, can be searched."""

    def __init__(self, notes, trim_after):
        super().__init__(DESK, env={"NOTES": str(notes), "TRIM_AFTER": trim_after})
        self._notes = notes
        notes.write_text("")

    @property
    def notes(self):
        return self._notes.read_text().split()

    @property
    def streams(self):
        return self._stack.broker.streams

    @property
    def me(self):
        return self._caller.member

    @property
    def docket(self):
        return Docket(self.me)

    def label(self, person):
        return load_keys(self._project, subjects.OPERATOR).subject_label(person)

    def places(self, text):
        """The streams and files that hold it."""
        streams = self.streams.values()
        files = [path for path in self._project.state.rglob("*") if path.is_file()]
        return {
            *(s.name for s in streams if any(text.encode() in m.data for m in s.messages.values())),
            *("archive" for path in files if text.encode() in path.read_bytes()),
        }

    def messages(self, task):
        stored = self.streams[subjects.MESSAGES].messages.values()
        said = [each for each in stored if ".msg." in each.subject]
        return [m for m in said if parse(Envelope, parse(Signed, m.data).body).task == task]

    def pages(self):
        """How many entries each journal has on the bus."""
        journals = [s for name, s in self.streams.items() if name.startswith("JOURNAL_")]
        stored = [each.subject for stream in journals for each in stream.messages.values()]
        return {subject: stored.count(subject) for subject in stored}

    def leaves(self, task):
        with Archive.open(self._project.archive) as archive:
            return archive.record(task).leaves

    async def until(self, condition):
        """Wake whoever is between two looks at the bus, until the condition holds."""
        async with asyncio.timeout(60):
            while not condition():
                await self.settled()

    async def trimmed(self, *tasks, after="25h", until=lambda: True):
        """Let that time pass, and then as many rounds of trimming as these tasks need."""
        await self.advance(after)
        for _ in range(5):
            await self.settled()
            if not any(map(self.messages, tasks)) and until():
                return
            await self.advance("10m")
        pytest.fail("it was never trimmed")

    async def settled(self):
        """Long enough for what is sent to be archived, and for the auditor to act on it."""
        for _ in range(5):
            self._stack.broker.nudge()
            await self._stack.rest(0.01)

    async def report(self, person, state):
        docket = self.docket
        async with asyncio.timeout(60):
            while True:
                said = (await docket.refresh()).report_on(self.label(person))
                if said and (report := Report.of(said)).state == state:
                    return report
                await self.settled()

    async def erase(self, person, state="erased", *, force=False):
        await self.docket.order(self.label(person), force=force)
        return await self.report(person, state)


@pytest.fixture
def desk(tmp_path):
    @contextlib.asynccontextmanager
    async def open(trim_after="1d"):
        async with Desk(tmp_path / "notes", trim_after) as moot:
            yield moot

    return open


@pytest.fixture
async def moot(desk):
    async with desk() as moot:
        yield moot
