"""What all histories share: the project, its keys and its streams, and what is swapped out."""

import asyncio
import contextlib
import copy
import hashlib
import logging
import os
import pickle
import random
import secrets
import time
from pathlib import Path
from unittest import mock

import nacl.bindings
from nacl.exceptions import BadSignatureError

from folkmoot.bus.connection import ADMIN
from folkmoot.flow.engine import Flow
from folkmoot.host.member import Member
from folkmoot.identity.trust import Trust
from folkmoot.project.authority import issue_keys, members
from folkmoot.project.keys import load_keys
from folkmoot.project.provision import furnish
from folkmoot.protocols.roster import ROSTER, Listing, Roster, Standing
from folkmoot.testing.broker import Broker
from folkmoot.testing.link import Link
from folkmoot.testing.workspace import workspace
from folkmoot.wire import subjects
from folkmoot.wire.envelope import notice
from folkmoot_services import coordinator, negotiator, worker
from simulation import skills
from simulation.loop import VirtualLoop, running

EPOCH_MS = 1_900_000_000_000


class Stage:
    def __init__(self, project):
        self._project = project
        with seeded(VirtualLoop(), random.Random(0)) as loop:
            issue_keys(project)
            self.keys = {name: load_keys(project, name) for name in members(project)}
            self.root = self.keys[subjects.OPERATOR].root
            furnishing = loop.create_task(self._furnish())
            loop.run_until(furnishing.done, 60)
            self._streams = pickle.dumps(furnishing.result())

    def now(self):
        return EPOCH_MS

    def streams(self):
        return pickle.loads(self._streams)

    def project(self, flows):
        """With these flows. Reading them as YAML would take as long as the history."""
        project, document = copy.copy(self._project), copy.copy(self._project.document)
        parsed = {name: Flow.model_validate(flow) for name, flow in flows.items()}
        document.config = document.config.model_copy(update={"flows": parsed})
        document.data = {**document.data, "flows": flows}
        project.document = document
        return project

    def roster(self):
        config = self._project.config
        flows = {name: Standing(kind="flow") for name in config.flows}
        offered = {subjects.COORDINATOR: (subjects.PLATFORM_OWNER, flows)}
        for name, spec in config.agents.items():
            own = _agent(self._project, name)._skills
            cards = {skill: own[skill].card for skill in own}
            offered[name] = (
                spec.owner,
                {s: Standing(kind=c.kind, on=c.on) for s, c in cards.items()},
            )
        agents = {
            name: Listing(owner=owner, alive=True, since=0, skills=own)
            for name, (owner, own) in offered.items()
        }
        return Roster(agents=agents, inputs={s: None for a in agents.values() for s in a.skills})

    async def _furnish(self):
        broker = Broker(self, lambda stream: contextlib.nullcontext())
        await furnish(Link(broker, ADMIN), self._project, lambda account: asyncio.sleep(0))
        name = subjects.MONITOR
        monitor = Member(name, Link(broker, name), self.keys[name].signer, Trust(self.root))
        signed = monitor.sign(notice("*", ROSTER, self.roster().model_dump(), EPOCH_MS))
        await monitor.bus.store(subjects.ROSTER_SUBJECT, signed.SerializeToString())
        for stream in broker.streams.values():  # They were made in the order of a set.
            stream.consumers = dict(sorted(stream.consumers.items()))
        return dict(sorted(broker.streams.items()))


@contextlib.contextmanager
def stage(*, ed25519=False):
    """Without `ed25519`, a signature is a hash of the public key and the bytes. No message's id
    depends on a signature, so a seed gives the same history either way."""
    swaps = [
        (coordinator, "Directory", _Directory),
        (negotiator, "Directory", _Directory),
        (coordinator, "heartbeat", _nothing),
        (worker, "heartbeat", _nothing),
        (coordinator, "check_flows", lambda document: None),
        (worker, "edition_of", lambda project, name: ""),
        (worker, "load_agent", _agent),
        (logging.getLogger("folkmoot"), "propagate", False),
        (logging.getLogger("folkmoot_services"), "propagate", False),
        (logging.getLogger("folkmoot_services"), "handlers", [logging.NullHandler()]),
    ]
    if not ed25519:
        swaps += [(nacl.bindings, "crypto_sign", _sign), (nacl.bindings, "crypto_sign_open", _open)]
    with workspace(Path(__file__).parent, {}) as project, contextlib.ExitStack() as swapped:
        for swap in swaps:
            swapped.enter_context(mock.patch.object(*swap))
        yield Stage(project)


@contextlib.contextmanager
def seeded(loop, dice):
    """Run the loop, and have the process take all its time from it and all its entropy from these
    dice."""
    kept = time.monotonic, time.time_ns, time.time, os.urandom, secrets.token_bytes
    time.monotonic = loop.time
    time.time_ns = lambda: EPOCH_MS * 10**6 + int(loop.now * 1e9)
    time.time = lambda: EPOCH_MS / 1000 + loop.now
    os.urandom = secrets.token_bytes = lambda count=32: dice.randbytes(count or 32)
    try:
        with loop:
            yield loop
    finally:
        time.monotonic, time.time_ns, time.time, os.urandom, secrets.token_bytes = kept


class _Directory:
    """The world keeps the roster, in place of a monitor and everyone's heartbeats."""

    def __init__(self, *_, **__):
        self._world = running.get().world

    @property
    def roster(self):
        return self._world.roster()

    async def watch(self):
        pass

    async def complete(self):
        pass


async def _nothing(*_, **__):
    pass


def _agent(project, name):
    return getattr(skills, project.config.agents[name].run.partition(":")[2])


def _sign(message, secret):
    return hashlib.blake2b(message, key=secret[32:]).digest() + message


def _open(signed, public):
    if hashlib.blake2b(signed[64:], key=public).digest() != signed[:64]:
        raise BadSignatureError
    return signed[64:]
