"""The project in `audit/desk`, in a Sandbox whose records a test can read."""

from dataclasses import replace
from pathlib import Path

from folkmoot.archive.store import Archive
from folkmoot.audit.history import History
from folkmoot.audit.leaf import Kind
from folkmoot.audit.record import Record
from folkmoot.project.keys import load_root, root_file
from folkmoot.testing import Sandbox
from folkmoot.v1.envelope_pb2 import Signed

PROJECT = Path(__file__).parent / "audit" / "desk"


class Desk(Sandbox):
    def __init__(self, folder):
        self._ran, self._faults = folder / "ran", folder / "faults"
        self._ran.touch()
        self.plant()
        super().__init__(PROJECT, env={"RAN": str(self._ran)}, models={"default": "All about"})

    @property
    def ran(self):
        """Each skill that has run, as `agent.skill`."""
        return self._ran.read_text().split()

    @property
    def project(self):
        return self._stack.project

    @property
    def root(self):
        return load_root(root_file(self.project))

    def plant(self, **faults):
        """By agent: `raises`, or the answer that it is to give."""
        self._faults.write_text("".join(f"{agent} {fault}\n" for agent, fault in faults.items()))

    async def record(self, task):
        await self.get(task.id)
        with Archive.open(self.project.archive) as archive:
            return archive.record(task.id)

    async def history(self, task):
        return History(await self.record(task), self.root)


def erased(record):
    """With the content and salt gone from each message and entry."""

    def blank(leaf):
        signed = Signed.FromString(leaf.data)
        return replace(
            leaf, data=Signed(body=signed.body, signature=signed.signature).SerializeToString()
        )

    leaves = [
        blank(each) if each.kind in (Kind.MESSAGE, Kind.ENTRY) else each for each in record.leaves
    ]
    return Record(record.task, leaves=leaves)
