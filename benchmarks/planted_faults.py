"""How often `blame` names the one faulty agent that was planted in a generated run.

Each flow is run twice on one input: once healthy, and once with the fault. In both, other agents
misbehave in ways that do no harm. `blame` is given records and nothing else: first the faulty
run's alone, and then the archive too, as `folkmoot blame TASK` has it. It is never told which
agent is faulty, or which run is healthy, but the archive does hold that run.

A fault that leaves the outcome as it was has nothing to be blamed for, and is drawn again.
"""

import argparse
import asyncio
import json
import logging
import random
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from folkmoot.archive.precedent import precedent
from folkmoot.archive.store import Archive
from folkmoot.audit.blame import blame
from folkmoot.audit.history import History
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.testing import Sandbox

SHAPES = ("sequence", "vote", "parallel", "choose", "loop", "nested", "bidding", "mixed")
FAULTS = ("wrong", "raises", "wrong", "hangs", "wrong")
BATCH = 40
"""Flows in one project: each shape with each of those faults."""
WORKERS = [f"worker{n}" for n in range(16)]
JUDGES = [f"judge{n}" for n in range(5)]
RIVALS = ["rival0", "rival1"]

Step = dict[str, Any]


class Design:
    """A random flow of some shape, in which each step works on the last one's result."""

    def __init__(self, shape: str, dice: random.Random) -> None:
        self.dice = dice
        self.standing: dict[str, str] = {}
        """Judges that are wrong in both runs, and outvoted in the healthy one."""
        self.harmless: dict[str, tuple[str, ...]] = {}
        self._idle = dice.sample(WORKERS, len(WORKERS))
        self._ids = iter(range(1000))
        if shape == "mixed":
            shapes = dice.sample(SHAPES[:-1], 3)
        else:
            shapes = ["single"] * dice.randint(0, 1) + [shape] + ["single"] * dice.randint(0, 1)
        steps, last = [], "input"
        for each in shapes:
            step, last = getattr(self, each)(last)
            steps += [step, *self._aside(last)]
        self.flow = {"steps": steps, "return": f"${{{last}}}"}

    def single(self, given: str) -> tuple[Step, str]:
        agent = self._agent()
        step = {"ask": f"{agent}.mix", "with": f"${{{given}}}"}
        if self.dice.random() < 0.3:
            step["retry"], self.harmless[agent] = 1, ("stumbles",)
        return self._named(step)

    def sequence(self, given: str) -> tuple[Step, str]:
        steps = []
        for _ in range(self.dice.randint(2, 4)):
            step, given = self.single(given)
            steps.append(step)
        return self._named({"steps": steps})

    def vote(self, given: str) -> tuple[Step, str]:
        self.standing = dict.fromkeys(self.dice.sample(JUDGES, 2), "wrong")
        step, result = self._named({"vote": "rule", "with": f"${{{given}}}"})
        return step, f"{result}.winner"

    def parallel(self, given: str) -> tuple[Step, str]:
        if self.dice.random() < 0.3:
            items = f"${{[{given}, {given} + 1, {given} + 2]}}"
            fan, each = self._named({"parallel": self.single("item")[0], "over": items})
        else:
            branches = [self.single(given)[0] for _ in range(self.dice.randint(2, 4))]
            fan, each = self._named({"parallel": branches})
        return self._named({"steps": [fan, self.single(each)[0]]})

    def choose(self, given: str) -> tuple[Step, str]:
        router, way = self.single(given)
        options = [{**self.single(given)[0], "if": f"${{{way} % 2 == {n}}}"} for n in range(2)]
        return self._named({"steps": [router, {"choose": options}]})

    def loop(self, given: str) -> tuple[Step, str]:
        last = f"again{next(self._ids)}"
        first, result = self.single(f"index == 0 ? {given} : steps.{last}")
        second = self.single(result)[0]
        second["id"] = last
        return self._named({"loop": [first, second], "max": self.dice.randint(2, 3)})

    def nested(self, given: str) -> tuple[Step, str]:
        first, *chain = (self._agent() for _ in range(self.dice.randint(2, 4)))
        return self._named(
            {"ask": f"{first}.relay", "with": {"n": f"${{{given}}}", "chain": chain}}
        )

    def bidding(self, given: str) -> tuple[Step, str]:
        return self._named({"ask": "solve", "with": f"${{{given}}}"})

    def noise(self) -> dict[str, str]:
        """What goes harmlessly wrong in one run."""
        drawn = {agent: self.dice.choice([*kinds, ""]) for agent, kinds in self.harmless.items()}
        return drawn | self.standing

    def _aside(self, given: str) -> list[Step]:
        """A step whose failure is caught, and whose result is not used."""
        if self.dice.random() < 0.5:
            return []
        self.harmless[agent := self._agent()] = ("wrong", "raises")
        step = {"ask": f"{agent}.mix", "with": f"${{{given}}}", "catch": {"value": 0}}
        return [self._named(step)[0]]

    def _agent(self) -> str:
        return self._idle.pop()

    def _named(self, step: Step) -> tuple[Step, str]:
        step["id"] = f"s{next(self._ids)}"
        if "ask" in step or "vote" in step:
            step["timeout"] = "5s"
        return step, f"steps.{step['id']}"


@dataclass(frozen=True)
class Trial:
    shape: str
    fault: str
    state: str
    planted: str
    alone: str | None
    """Whom `blame` named, given the faulty run's record."""
    compared: str | None
    """The same, given the archive too."""
    tied: int
    replayed: bool
    """Both runs replay exactly."""
    draws: int


async def trials(seed: int, count: int, faults: tuple[str, ...] = FAULTS) -> list[Trial]:
    dice = random.Random(seed)
    designs = [(shape := SHAPES[n % len(SHAPES)], Design(shape, dice)) for n in range(count)]
    codes = {"worker": WORKERS, "judge": JUDGES, "rival": RIVALS}
    agents = {n: {"run": f"agents:{code}", "owner": n} for code in codes for n in codes[code]}
    flows = {f"flow{n}": design.flow for n, (_, design) in enumerate(designs)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(Path(__file__).with_name("planted"), Path(scratch, "p")))
        config = {"version": 1, "agents": agents, "flows": flows}
        (folder / "folkmoot.yaml").write_text(json.dumps(config))
        async with Sandbox(folder, env={"FAULTS": str(folder / "faults.json")}) as moot:
            bench = Bench(moot, Project(folder), dice)
            return [
                await bench.trial(f"flow{n}", shape, design, faults[n % len(faults)])
                for n, (shape, design) in enumerate(designs)
            ]


class Bench:
    def __init__(self, moot: Sandbox, project: Project, dice: random.Random) -> None:
        self._moot, self._project, self._dice = moot, project, dice
        self._root = load_root(root_file(project))
        self._faults: dict[str, dict[str, str]] = {}

    async def trial(self, flow: str, shape: str, design: Design, fault: str) -> Trial:
        input, draws = self._dice.randrange(10_000), 0
        healthy = await self._run(flow, input, design.noise())
        well = Transcript(healthy)
        took_part = {each.question.agent for each in well.performances} - design.standing.keys()
        took_part |= set(RIVALS) if took_part.intersection(RIVALS) else set()  # Either may win.
        heart = {"vote": JUDGES, "bidding": RIVALS}.get(shape, took_part)
        suspects = sorted(took_part.intersection(heart))
        while True:
            planted, draws = self._dice.choice(suspects), draws + 1
            kind = fault if draws <= 3 else "wrong"
            faulty = await self._run(flow, input, design.noise() | {planted: kind})
            replays = [Counterfactual(t, WhatIf()).report() for t in (well, Transcript(faulty))]
            if (replays[0].state, replays[0].output) != (replays[1].state, replays[1].output):
                break
        with Archive.open(self._project.archive) as archive:
            usual = precedent(archive, faulty, self._root)
        alone, compared = blame(faulty), blame(faulty, precedent=usual)
        replayed = all(each.same for each in replays)
        named = alone.agent, compared.agent, len(compared.tied)
        return Trial(shape, kind, replays[1].state, planted, *named, replayed, draws)

    async def _run(self, flow: str, input: int, faults: dict[str, str]) -> History:
        id = f"{self._dice.getrandbits(64):x}"
        self._faults[id] = faults
        (self._project.folder / "faults.json").write_text(json.dumps(self._faults))
        await self._moot.submit(flow, input, id=id)
        await self._moot.idle()
        with Archive.open(self._project.archive) as archive:
            return History(archive.record(id), self._root)


def table(done: list[Trial], key: Callable[[Trial], str], values: Iterable[str]) -> None:
    for value in values:
        some = [each for each in done if key(each) == value]
        alone = sum(each.alone == each.planted for each in some)
        compared = sum(each.compared == each.planted for each in some)
        print(f"{value:10}{len(some):6}{alone:14}{compared:20}")
    print()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.ERROR)  # The faults' tracebacks.
    done = []
    for first in range(0, options.runs, BATCH):
        done += await trials(1000 * options.seed + first, min(BATCH, options.runs - first))
        print(f"{len(done)} runs", file=sys.stderr)
    print(f"{'':10}{'runs':>6}{'record alone':>14}{'with the archive':>20}")
    table(done, lambda each: each.shape, SHAPES)
    table(done, lambda each: each.fault, dict.fromkeys(FAULTS))
    table(done, lambda each: each.state, ("failed", "done"))
    table(done, lambda _: "all", ["all"])
    print(f"{sum(each.replayed for each in done)} of {len(done)} pairs of runs replayed exactly")
    print(f"{sum(each.draws - 1 for each in done)} faults changed nothing, and were drawn again")
    for each in done:
        if each.compared != each.planted or each.tied or not each.replayed:
            print(json.dumps(asdict(each)))


if __name__ == "__main__":
    asyncio.run(main())
