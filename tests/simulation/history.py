"""One history: all that follows from a seed."""

import contextlib
import gc
import hashlib
import logging
import random
import traceback
from collections import Counter
from dataclasses import dataclass
from unittest import mock

from folkmoot.wire.content import encode
from simulation.flows import make_flows
from simulation.invariants import INVARIANTS, Stores
from simulation.loop import Spinning, VirtualLoop
from simulation.people import Client
from simulation.stage import seeded
from simulation.world import World

LONGEST_SECONDS = 900
"""Virtual ones. The longest honest wait is two looks at a silent agent, 150 s apart."""


@dataclass(frozen=True, slots=True)
class History:
    seed: int
    broken: list[tuple[str, str]]
    """Each invariant that does not hold, and how."""
    faults: Counter[str]
    counts: Counter[str]
    digest: str
    """Of every message and journal entry, in order."""


def run(stage, seed, tell=None):
    """`tell` is given a line for each thing that happens."""
    dice = random.Random(seed)
    flows = make_flows(dice)
    with _collected_after(), seeded(VirtualLoop(), dice) as loop:
        world = World(stage, loop, dice, flows, tell)
        client = Client(world)
        world.note(f"{encode(flows).decode()} {client.tasks}")
        loop.set_exception_handler(lambda _, said: world.errors.append(said.get("exception", said)))
        with mock.patch.object(logging.getLogger("folkmoot"), "handlers", [_Log(world)]):
            try:
                loop.run_until(lambda: client.finished and world.at_rest(), LONGEST_SECONDS)
            except Spinning as error:
                world.errors.append(error)
            try:
                return _judge(seed, world, client)
            finally:
                world.end()


@contextlib.contextmanager
def _collected_after():
    """Or the collector would choose when an abandoned script's clean-up runs."""
    gc.collect(0)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _judge(seed, world, client):
    stores = Stores(world)
    broken = [(each.__name__, how) for each in INVARIANTS for how in each(world, client, stores)]
    for error in world.errors:
        if isinstance(error, BaseException):
            world.note("".join(traceback.format_exception(error)))
    messages = [id for said in stores.messages.values() for id in said]
    entries = [entry for each in stores.entries.values() for _, entry in each]
    counts = Counter(tasks=len(client.tasks), messages=len(messages), entries=len(entries))
    counts.update(calls=sum(each.made for each in world.outside.attempts))
    counts.update(effects=world.outside.paid.total(), seconds=round(world.loop.now))
    everything = b"".join([*messages, *(entry.SerializeToString() for entry in entries)])
    digest = hashlib.sha256(everything).hexdigest()[:16]
    return History(seed, broken, world.faults.injected, counts, digest)


class _Log(logging.Handler):
    def __init__(self, world):
        super().__init__()
        self._world = world

    def emit(self, record):
        self._world.note(f"{record.levelname} {record.getMessage()}")
        if record.levelno >= logging.ERROR:
            self._world.errors.append(
                record.exc_info[1] if record.exc_info else record.getMessage()
            )
