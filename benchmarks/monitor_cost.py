"""The monitor's CPU a message, and its memory, as the stream grows.

Votes of three healthy agents, 64 at a time, are signed with real keys and read by the monitor's
own code, with every built-in detector on. NATS is left out, and making the messages is not timed.
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, count, islice, zip_longest
from pathlib import Path

import psutil

from folkmoot.bus.connection import Bus, Stored
from folkmoot.bus.servers import Servers
from folkmoot.host.member import Member, Pace
from folkmoot.identity.signing import Signer
from folkmoot.identity.trust import Trust
from folkmoot.project.authority import issue_keys
from folkmoot.project.keys import load_keys
from folkmoot.protocols.roster import Listing, Roster, Standing
from folkmoot.testing.workspace import workspace
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_REF, REQUEST, Envelope
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, pack, token
from folkmoot.wire.subjects import COORDINATOR, MONITOR, NEGOTIATOR, OPERATOR
from folkmoot_services.monitor.loading import load_detectors
from folkmoot_services.monitor.reading import read
from folkmoot_services.monitor.standing import Standings
from folkmoot_services.monitor.watch import Watch

AGENTS = "ada", "bob", "cy"
IN_FLIGHT, BATCH, LABELS = 64, 250, 77
Line = tuple[str, Envelope, Json]


class Sink(Bus):
    """Takes what the monitor stores, and has nothing to give."""

    def __init__(self) -> None:
        super().__init__(Servers(), MONITOR, patience=0)
        self.saved = self.alerts = 0

    async def last(self, stream: str, subject: str) -> None:
        return None

    async def subscribe(self, *_: object, **__: object) -> Json:
        return None

    async def store(self, subject: str, data: bytes, **_: object) -> int:
        if subject == subjects.WATCH_SUBJECT:
            self.saved = len(data)
        else:
            self.alerts += 1
        return 1


def vote(task: str, dice: random.Random) -> list[Line]:
    def order(asker: str, key: str, agent: str, skill: str, n: int = 0) -> Envelope:
        query = agent in AGENTS
        return Envelope(
            sender=asker,
            recipient=agent,
            task=task,
            conversation=f"{key}.{n}",
            protocol="fipa-query" if query else "fipa-request",
            performative=QUERY_REF if query else REQUEST,
            skill=skill,
            step="triage/intent" * (asker != OPERATOR),
        )

    def answer(asked: Envelope, value: Json) -> Line:
        said = Envelope()
        said.CopyFrom(asked)
        said.recipient, said.reply, said.performative = asked.sender, True, INFORM
        return asked.recipient, said, value

    def key(asked: Envelope) -> str:
        return token(asked.sender, task, asked.conversation)

    flow = order(OPERATOR, token(task), COORDINATOR, "triage")
    motion = order(COORDINATOR, key(flow), NEGOTIATOR, "vote")
    queries = [order(NEGOTIATOR, key(motion), a, "classify", n) for n, a in enumerate(AGENTS)]
    ticket, truth = {"text": dice.randbytes(60).hex()}, dice.randrange(LABELS)
    labels = [truth if dice.random() < 0.9 else dice.randrange(LABELS) for _ in AGENTS]
    result = {"winner": f"intent_{max(labels, key=labels.count)}", "support": 1, "tally": []}
    return [
        *((asked.sender, asked, ticket) for asked in (flow, motion, *queries)),
        *(answer(asked, f"intent_{n}") for asked, n in zip(queries, labels, strict=True)),
        *(answer(asked, result) for asked in (motion, flow)),
    ]


def stream(signers: dict[str, Signer], began: int) -> Iterator[Stored]:
    """One message a millisecond."""
    dice, positions = random.Random(1), count(1)
    for wave in count():
        votes = [vote(f"task-{wave}-{n}", dice) for n in range(IN_FLIGHT)]
        for sender, envelope, value in chain.from_iterable(zip_longest(*votes)):
            position = next(positions)
            envelope.sent_at = began + position
            data = signers[sender].sign(envelope, pack(value)).SerializeToString()
            subject = subjects.message(envelope.recipient, sender)
            yield Stored(position, subject, data, began + position)


async def main(messages: int, folder: Path) -> None:
    listed = "".join(f"\n  {name}: {{run: 'no:one', owner: of-{name}}}" for name in AGENTS)
    (folder / "folkmoot.yaml").write_text(f"version: 1\nagents:{listed}")
    with workspace(folder, {}) as project:
        issue_keys(project)
        names = *AGENTS, OPERATOR, COORDINATOR, NEGOTIATOR, MONITOR
        keys = {name: load_keys(project, name) for name in names}
        detectors, config = load_detectors(project), project.config

    trust, sink, now = Trust(keys[MONITOR].root), Sink(), time.time_ns() // 10**6
    for each in keys.values():
        trust.admit(each.chain)
    member, roster = Member(MONITOR, sink, keys[MONITOR].signer, trust, Pace(lambda: now)), Roster()
    for name in AGENTS:
        skills = {"classify": Standing()}
        roster.agents[name] = Listing(owner=f"of-{name}", alive=True, since=0, skills=skills)
    watch, standings = await Watch.resume(member, config, roster, detectors), Standings(roster)
    source = stream({name: each.signer for name, each in keys.items()}, now)

    print(f"{len(detectors)} detectors\n\n| Messages | CPU a message | Memory | Saved | Alerts |")
    print("|---|---|---|---|---|")
    for tenth in range(1, 11):
        spent, batches = 0.0, messages // 10 // BATCH
        for _ in range(batches):
            batch = list(islice(source, BATCH))
            now, began = batch[-1].at, time.process_time()
            heard = await read(member, batch)
            await watch.hear(heard, batch[-1].position)
            standings.hear(heard, batch[-1].position)
            spent += time.process_time() - began
        each, memory = 1e6 * spent / batches / BATCH, psutil.Process().memory_info().rss / 2**20
        cells = f"{each:.0f} µs | {memory:.1f} MiB | {sink.saved / 1024:.0f} KiB | {sink.alerts}"
        print(f"| {tenth * batches * BATCH:,} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(parser.parse_args().messages, Path(scratch)))
