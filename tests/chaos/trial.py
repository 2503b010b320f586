"""One world under load, with one fault after another."""

import asyncio
import os
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from stack import until

from chaos import judge
from chaos.faults import FAULTS, WORKERS, schedule
from chaos.load import MIX, Load
from chaos.world import World
from folkmoot.cli.auditing.record import caught_up
from folkmoot.cli.operating.administration import as_admin

WAVE_SECONDS = 2.5
"""A fault's share of the tasks is sent within this time, and the fault comes in its first half."""
PATIENCE_SECONDS = 180


@dataclass
class Outcome:
    states: Counter = field(default_factory=Counter)
    recoveries: dict = field(default_factory=lambda: defaultdict(list))
    resumptions: list = field(default_factory=list)
    doubts: int = 0
    findings: list = field(default_factory=list)


class Trial:
    def __init__(self, world, load, seed):
        self.world, self.load, self.seed = world, load, seed
        self.outcome = Outcome()

    async def wave(self, number, name, size):
        """Recovery runs from when the cause is gone, until all is well and the wave has ended."""
        dice = random.Random(f"{self.seed} {self.world.kind} {number}")
        kinds = dice.choices(list(MIX), MIX.values(), k=size - (name == "kill worker"))
        if "1 h" in name:  # A wait that begins or is looked at by such a clock lasts an hour.
            kinds = ["bid" if kind == "timer" else kind for kind in kinds]
        errands = [self.load.plan(kind, name) for kind in kinds]
        async with asyncio.timeout(PATIENCE_SECONDS), asyncio.TaskGroup() as work:
            sent = [
                work.create_task(self.load.run(e, dice.random() * WAVE_SECONDS)) for e in errands
            ]
            await asyncio.sleep(dice.uniform(0.2, 0.5) * WAVE_SECONDS)
            if name == "kill worker":
                await self._kill_in_a_skill(dice.choice(WORKERS), work)
            elif name in FAULTS[self.world.kind]:
                await FAULTS[self.world.kind][name](self.world, dice)
            healed = time.monotonic()
            settling = work.create_task(self.load.settle_doubts(errands))
            await self._well(name)
            well = time.monotonic() - healed
            await asyncio.wait(sent)
            settling.cancel()
        waits = [each.ended - max(each.began, healed) for each in errands if each.kind != "timer"]
        self.outcome.recoveries[name].append(took := max([well, *waits]))
        print(f"{self.world.kind} {number:3}: {name}, {took:.1f} s", file=sys.stderr, flush=True)

    async def _kill_in_a_skill(self, agent, work):
        errand = self.load.plan(f"{agent}.linger", "kill worker")
        running = work.create_task(self.load.run(errand))

        def runs():
            return [
                deed[2:] for deed in self.world.deeds() if deed[:2] == ["lingered", str(errand.n)]
            ]

        async def time_it(killed):
            await running
            self.outcome.resumptions.append(float(runs()[1][1]) - killed)

        while not runs():
            await asyncio.sleep(0.05)
        os.kill(int(runs()[0][0]), signal.SIGKILL)
        work.create_task(time_it(time.monotonic()))

    async def _well(self, fault):
        await asyncio.sleep(0.1)  # For the supervisor to see a death.
        while any(each["state"] != "running" for each in self.world.processes()):
            await asyncio.sleep(0.1)
        if self.world.cluster:
            await asyncio.to_thread(until, self.world.cluster.is_whole)
        if fault.endswith("auditor"):
            async with caught_up(self.world.stack.project):
                pass

    async def judge(self):
        world, errands, findings = self.world, self.load.errands, self.outcome.findings
        self.outcome.states.update(each.task.state if each.task else "lost" for each in errands)
        self.outcome.doubts = self.load.doubts
        findings += judge.endings(errands)
        findings += judge.effects(errands, world.deeds())
        findings += judge.calls(world.deeds())
        async with as_admin(world.stack.project) as bus:
            findings += judge.second_endings(await judge.last_words(bus))
        verified = await world.cli("verify", "--all", "--json")
        findings += judge.records(errands, verified.lines)


async def run(kind, folder, tasks, faults, seed, only=()):
    names = [name for name in FAULTS[kind] if not only or name in only]
    order = ["none", *schedule(names, faults, random.Random(f"{seed} {kind}"))]
    async with World(kind, folder).running() as world, world.stack.connect() as moot:
        token = (await world.cli("keys", "token", "shop", "--json")).json["token"]
        trial = Trial(world, Load(world, moot, token), seed)
        try:
            for number, name in enumerate(order):
                await trial.wave(number, name, (tasks + number) // len(order))
        except TimeoutError:
            trial.outcome.findings.append(
                f"stuck: {PATIENCE_SECONDS} s after fault {number}, {name}"
            )
            trial.outcome.findings += judge.endings(trial.load.errands)
        else:
            await trial.judge()
        return trial.outcome
