"""The processes of one history: starts them, kills them, freezes them, and sees what they store."""

import asyncio
import contextlib
from collections import defaultdict
from dataclasses import replace

from folkmoot.flow.machines import MACHINES
from folkmoot.host.member import Member, Pace
from folkmoot.host.process import service_for
from folkmoot.identity.trust import Trust
from folkmoot.sdk.models import client_factory
from folkmoot.testing.resident import Guest
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.envelope import act
from simulation.faults import Fault, Faults
from simulation.invariants import entries_in
from simulation.loop import Life, running
from simulation.network import FaultyLink, Server
from simulation.skills import Outside
from simulation.stage import EPOCH_MS

_SILENT_SECONDS = 4
_MOST_SKEW_MS = 3000


class World:
    def __init__(self, stage, loop, dice, flows, tell):
        self.stage, self.loop, self.dice, self.flows = stage, loop, dice, flows
        self.project = stage.project(flows)
        self.faults = Faults(dice, self.note)
        self.outside = Outside(self)
        self.server = Server(self, self._watch)
        self.server.streams = stage.streams()
        self.on_message = lambda envelope, signed: None
        self.errors = []
        """What was raised or logged as an error, where nothing should have been."""
        self.open_jobs = set()
        self.over = False
        self.stragglers_until = 0.0
        self._tell = tell
        self._lives = defaultdict(list)
        self._hosts = {subjects.COORDINATOR, subjects.NEGOTIATOR, *self.project.config.agents}
        self._roster = None
        self._slowness = dice.choice((0.0005, 0.002, 0.01))

    def now(self):
        return EPOCH_MS + int(self.loop.now * 1000)

    def latency(self):
        return self.dice.random() * self._slowness

    def note(self, what):
        if self._tell:
            life = running.get()
            self._tell(f"{self.loop.now:9.4f} {life.label if life else '':14} {what}")

    def journals_end(self, agent):
        return self.server.streams[subjects.journal_stream(agent)].end

    def roster(self):
        """As a monitor would have it, and now and then wrong."""
        self._roster = self._roster or self.stage.roster()
        for name in self.project.config.agents:
            lives = self._lives.get(name)
            heard = not lives or any(
                each.frozen_at is None or self.loop.now - each.frozen_at < _SILENT_SECONDS
                for each in lives
            )
            wronged = self.faults.strike(name, Fault.FALSE_SILENCE)
            self._roster.agents[name].alive = heard and not wronged
        return self._roster

    def start(self, agent, run):
        """A process that does `run(member)`, and is started again if it crashes."""
        life = Life(agent, f"{agent}#{len(self._lives[agent]) + 1}")
        life.world, life.outside, life.run = self, self.outside, run
        life.link = FaultyLink(self, life)
        self._lives[agent].append(life)
        signer = replace(self.stage.keys[agent].signer, entropy=self.dice.randbytes)
        skewed = self.faults.strike(life.label, Fault.SKEW, weight=4)
        skew = self.dice.randint(-_MOST_SKEW_MS, _MOST_SKEW_MS) if skewed else 0
        pace = Pace(now=lambda: self.now() + skew)
        member = Member(agent, life.link, signer, Trust(self.stage.root), pace)
        life.context.run(client_factory.set, lambda model: self.outside)
        task = self.loop.create_task(run(member), context=life.context.copy())
        task.add_done_callback(self.expect_no_error, context=self.loop.outside)

    def expect_no_error(self, task):
        if not task.cancelled() and task.exception():
            self.errors.append(task.exception())

    async def hazard(self, where, weight=1):
        """A point between two effects, at which the running process may die or stall."""
        life = running.get()
        if life.frozen_at is None:
            match self.faults.strike(where, Fault.CRASH, Fault.STALL, weight=weight):
                case None:
                    return
                case Fault.CRASH:
                    self._crash(life)
                case Fault.STALL:
                    self.loop.freeze(life)
                    self.loop.after(self.faults.seconds(), self._wake, life)
        await asyncio.sleep(0)

    def at_rest(self):
        """Every job has ended, and every message has been acknowledged."""
        inboxes, timers = (
            [self.server.streams[stream].consumers[host] for host in self._hosts]
            for stream in (subjects.MESSAGES, subjects.TIMERS)
        )
        living = [life for life in self._everyone() if not life.dead]
        return not (
            self.open_jobs
            or self.loop.now < self.stragglers_until
            or any(each.ready or each.holders for each in inboxes + timers)
            or any(each.delayed for each in inboxes)
            or any(life.frozen_at is not None for life in living)
            or any(inbox.held for life in living for inbox in life.link.inboxes)
        )

    def delay(self):
        """For a packet that goes astray. The history lasts until it has come."""
        seconds = self.faults.seconds()
        self.stragglers_until = max(self.stragglers_until, self.loop.now + seconds + 0.001)
        return seconds

    def end(self):
        self.over, self._tell = True, None
        self.faults.stop()
        for life in self._everyone():
            self.loop.thaw(life)

    def _everyone(self):
        return (life for lives in self._lives.values() for life in lives)

    def _crash(self, life):
        life.dead = True
        self.loop.freeze(life)
        for inbox in life.link.subjects:
            self.server.drop(inbox)
        self.loop.after(self.dice.uniform(0.2, 6), self.start, life.agent, life.run)

    def _wake(self, life):
        self.note(f"{life.label} wakes")
        life.link.reconnects += self.dice.random() < 0.2
        self.loop.thaw(life)

    async def _serve(self, member):
        process = Guest(self.project, member.name, lambda: None, alone=False, member=member)
        await service_for(self.project, member.name)(process)

    @contextlib.contextmanager
    def _watch(self, name):
        yield
        stream = self.server.streams[name]
        stored = stream.messages[stream.end]
        if name == subjects.MESSAGES:
            self._see_message(stored)
        elif name.startswith(subjects.journal_stream("")):
            self._see_entries(stored)
        else:
            self.note(f"{name} {stored.position}")

    def _see_entries(self, stored):
        for _, entry in entries_in(stored):
            job = f"{entry.sender}'s job {entry.journal[:12]}"
            self.note(f"ENTRY {entry.index} of {job} {entry.call.kind} {entry.call.name}")
            if entry.ending:
                self.open_jobs.discard(job)
            elif entry.machine in MACHINES:
                self.open_jobs.add(job)

    def _see_message(self, stored):
        signed = Signed.FromString(stored.data)
        said = Envelope.FromString(signed.body)
        if self._tell:
            what = f"{said.sender} > {said.recipient} {act(said.performative)} {said.ontology}"
            self.note(f"MESSAGE {stored.position}: {what} {said.step} {signed.content[:90]!r}")
        # An agent that is never asked for anything need never start.
        if said.recipient in self._hosts and not self._lives[said.recipient]:
            for _ in range(self.dice.choice((1, 2, 2))):
                self.start(said.recipient, self._serve)
        self.on_message(said, signed)
