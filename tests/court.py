"""A project that has run in a Sandbox, with its keys, so that a test can sign what never was."""

import asyncio
import contextlib
import io
import json
import shutil
import sqlite3
import zipfile
from dataclasses import replace
from unittest import mock

from nacl.signing import SigningKey

from folkmoot.archive import log
from folkmoot.archive.proofs import bundle_of, manifest_of
from folkmoot.archive.store import Archive
from folkmoot.audit import merkle
from folkmoot.audit.bundle import verify_bundle, write_bundle
from folkmoot.audit.checkpoint import Checkpoint, origin
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.record import Record
from folkmoot.mechanisms.bidding import best
from folkmoot.mechanisms.voting import tally
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys, load_root, root_file
from folkmoot.testing import Sandbox
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.subjects import MESSAGES

CONFIG = """
version: 1
agents:
  keen:   {run: "court_agents:keen", owner: north}
  steady: {run: "court_agents:steady", owner: south}
  cross:  {run: "court_agents:cross", owner: west}
flows:
  case:
    steps:
      - {id: poll, vote: opinion}
      - {id: by, ask: job}
    return: {poll: "${steps.poll.winner}", by: "${steps.by}"}
"""

AGENTS = """
from folkmoot import Agent, Context

keen, steady, cross = map(Agent, ["keen", "steady", "cross"])

@keen.skill
@steady.skill
@cross.skill
async def opinion(ctx: Context):
    return "no" if ctx.agent == "cross" else "yes"

@keen.skill
@steady.skill(capability=0.1)
async def job(ctx: Context):
    return await ctx.step("look", lambda: ctx.agent)
"""

INPUT = {"text": "Zoë wants her money back", "sum": 12.5, "items": 1, "urgent": True}


def worst(bids, seed):
    return next(bid for bid in bids if bid != best(bids, seed))


CHEATS = {
    "honest": contextlib.nullcontext(),
    "wrong-award": mock.patch("folkmoot.protocols.delegate.best", worst),
    "wrong-tally": mock.patch("folkmoot.protocols.vote.tally", lambda *cast: tally(*cast)[::-1]),
}


class Court:
    """Its archive has a task for each of `CHEATS`, and then the task `later`."""

    def __init__(self, folder):
        (folder / "folkmoot.yaml").write_text(CONFIG)
        (folder / "court_agents.py").write_text(AGENTS)
        self.project, self.outputs = Project(folder), {}
        asyncio.run(self._run())
        self.root = load_root(root_file(self.project))
        with Archive.open(self.project.archive) as archive, archive.database.reading() as db:
            self.leaves = log.leaves(db)

    async def _run(self):
        async with Sandbox(self.project.folder) as moot:
            for task, cheat in {**CHEATS, "later": CHEATS["honest"]}.items():
                with cheat:
                    self.outputs[task] = (await moot.run("case", INPUT, id=task)).output
                    await moot.idle()
            # A live database's side files come and go, so SQLite copies it.
            live = moot._stack.project
            shutil.copytree(live.state, self.project.state, ignore=shutil.ignore_patterns("*.db*"))
            with (
                contextlib.closing(sqlite3.connect(live.archive)) as source,
                contextlib.closing(sqlite3.connect(self.project.archive)) as copy,
            ):
                source.backup(copy)

    def signer(self, name):
        return load_keys(self.project, name).signer

    def authority(self, name):
        """Such as `root` or `owners/north`."""
        saved = files.load(self.project.state / "authority" / f"{name}.json")
        return SigningKey(bytes.fromhex(saved["secret"]))

    def find(self, sender, performative, task="honest"):
        """The last such message, and its envelope."""
        messages = [leaf for leaf in self.leaves if leaf.kind == Kind.MESSAGE]
        for leaf in reversed(messages):
            said = Envelope.FromString(leaf.signed.body)
            if (said.task, said.sender, said.performative) == (task, sender, performative):
                return leaf, said
        raise LookupError(sender)

    def plus(self, *signed, kind=Kind.MESSAGE, stream=MESSAGES):
        """The log, with these at its end."""
        end = len(self.leaves)
        return self.leaves + [
            Leaf(n, kind, stream, 10**6 + n, each.SerializeToString())
            for n, each in enumerate(signed, end)
        ]

    def log_of(self, leaves):
        return Log(leaves, self.root, self.signer("auditor").key)

    def bundle(self, archive, task="honest", earlier=()):
        manifest = manifest_of(archive, task).sign(self.signer("auditor").key)
        return write_bundle(bundle_of(archive, manifest, earlier))

    def judge(self, leaves, task="honest"):
        """The verdict on a bundle from an auditor whose log has these leaves."""
        return verify_bundle(self.bundle(self.log_of(leaves), task), self.root)


class Log:
    """An archive in memory, of any leaves."""

    def __init__(self, leaves, root, key):
        self.leaves = [replace(leaf, index=n) for n, leaf in enumerate(leaves)]
        self._nodes = merkle.append(0, {}, [leaf.hash for leaf in self.leaves])
        self._root, self._key = root, key

    def checkpoint(self, size=None):
        size = size or len(self.leaves)
        return Checkpoint(origin(self._root), size, merkle.root(size, self._nodes)).sign(self._key)

    def hashes(self, subtrees):
        return merkle.hashes_of(subtrees, self._nodes)

    def certificates(self):
        return [leaf for leaf in self.leaves if task_of(leaf) is None]

    def record(self, task):
        return Record(task, [leaf for leaf in self.leaves if task_of(leaf) in (task, None)])


def task_of(leaf):
    body = {Kind.MESSAGE: Envelope, Kind.ENTRY: Entry}.get(leaf.kind)
    return body and body.FromString(leaf.signed.body).task


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def documents_of(data):
    return {name: json.loads(text) for name, text in unzipped(data).items()}


def zipped(members, method=zipfile.ZIP_STORED):
    """From a dict or from pairs. What is not bytes is written as JSON."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, body in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, body if isinstance(body, bytes) else json.dumps(body))
    return file.getvalue()
