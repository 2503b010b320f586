"""Running an evaluation's tasks, each once.

No result is kept here. A task's id is made from all that its result depends on, so a rerun finds
the stack's own record of the same task, and finds nothing once any of that has changed.
"""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from folkmoot.audit.history import History, trust_in
from folkmoot.audit.usage import answers_of, usage_of
from folkmoot.cli.auditing.record import caught_up, record_of
from folkmoot.cli.auditing.settled import unsound
from folkmoot.cli.evaluation.arms import Arm
from folkmoot.cli.evaluation.study import Result, Study, Trial
from folkmoot.cli.in_order import in_order
from folkmoot.cli.progress import Bar
from folkmoot.cli.running.tasks import tell_waits
from folkmoot.cli.terminal import BAD_INPUT, exit_code, say
from folkmoot.host.caller import Caller
from folkmoot.host.directory import fetch_roster
from folkmoot.host.origin import Origin
from folkmoot.host.task import Task
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.protocols.roster import Roster
from folkmoot.sdk.client import Moot, about
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.envelope import NEVER, UNTRUSTED
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR

T = TypeVar("T")
R = TypeVar("R")

_TELL_SECONDS = 30


class Runner:
    def __init__(self, project: Project, caller: Caller, study: Study, edition: str) -> None:
        self.project, self.caller = project, caller
        self.concurrency = study.concurrency or (1 if project.config.local_models else 8)
        self.origin = about(project, None, study.untrusted)
        self.reused = 0
        """How many tasks had been started by an earlier run."""
        self._edition, self._seconds, self._began = edition, study.seconds, caller.member.now()
        self._marks = [UNTRUSTED] if study.untrusted else []
        # As with `run --each`, the prefix is kept until the work is finished, so a rerun resumes.
        key = token(study.id, str(study.data.resolve()), *study.names)
        self._marker = project.state / "evaluations" / f"{key}.json"
        saved = None if study.id else files.load(self._marker)
        if saved:
            say(f"resuming the interrupted evaluation on {study.data.name}")
        elif not study.id:
            files.save(self._marker, saved := {"prefix": f"eval-{os.urandom(4).hex()}"})
        self._prefix = saved["prefix"] if saved else study.id

    def finish(self) -> None:
        self._marker.unlink(missing_ok=True)

    async def run(self, arms: Sequence[Arm], trials: Sequence[Trial]) -> list[Result]:
        """The arms take turns at going first in a row, so that load and caches favour none."""
        labels = [arm.label for arm in arms]

        async def run_one(trial: Trial) -> Result:
            arm = arms[labels.index(trial.arm)]
            seed = f"{trial.seed}.{trial.row}{'.twin' * bool(trial.swapped)}"
            id = self.id_of(
                trial.row, arm.name, arm.changes, arm.models, seed, trial.swapped, trial.input
            )
            await self._require_unchanged()
            origin = arm.origin(self.origin, self.caller, id, seed)
            return Result(trial, await self.task(arm.name, trial.input, id, origin))

        def turn(trial: Trial) -> tuple[int, int, int]:
            return trial.seed, trial.row, (labels.index(trial.arm) + trial.row) % len(arms)

        results = await self.each(sorted(trials, key=turn), run_one, "tasks")
        await self._require_unchanged()
        await self._measure(results)
        return sorted(results, key=lambda r: (labels.index(r.trial.arm), r.trial.row, r.trial.seed))

    def id_of(self, row: int, *basis: Json) -> str:
        made = token(self._edition, encode([self._seconds, *self._marks, *basis]).decode())
        return f"{self._prefix}-{row}-{made[:12]}"

    async def task(self, name: str, input: Json, id: str, origin: Origin) -> Task:
        """A task once it has ended. One whose input is refused is a failed one, with no id."""
        telling = asyncio.create_task(tell_waits(self.caller, id))
        try:
            async with asyncio.timeout(self._seconds):
                return await self.caller.run(name, input, id, origin)
        except TimeoutError:
            await self.caller.submit(name, input, id, origin)  # It may not have got so far.
            try:
                await Moot(self.project, self.caller).cancel(id)
            except FolkmootError as error:
                if error.code != Code.CONFLICT:  # It ended just in time.
                    raise
            return await self.caller.wait(await self.caller.opening(id))
        except FolkmootError as error:
            if exit_code(error) != BAD_INPUT:
                raise
            return Task("", name, "failed", input, error=error)
        finally:
            telling.cancel()

    async def each(
        self, items: Sequence[T], work: Callable[[T], Awaitable[R]], noun: str
    ) -> list[R]:
        """Some at a time, with a bar on a terminal, and a line now and then in a log."""
        states: Counter[str] = Counter()
        bar, told, done = Bar(states), time.monotonic(), []
        async with bar.shown(items), in_order(iter(items), work, self.concurrency) as results:
            async for result in results:
                done.append(result)
                states["failed" if isinstance(result, Result) and result.error else "done"] += 1
                if time.monotonic() - told > _TELL_SECONDS and not os.isatty(2):
                    say(f"{len(done):,} of {len(items):,} {noun}, {states['failed']:,} failed")
                    told = time.monotonic()
        return done

    async def _require_unchanged(self) -> None:
        if await edition_of(self.caller) != self._edition:
            self.finish()
            raise FolkmootError(
                Code.CONFLICT,
                "the stack's flows, agents or models were changed during the evaluation",
                "Run it again, under another --id if it had one.",
            )

    async def _measure(self, results: Sequence[Result]) -> None:
        root = load_root(root_file(self.project))
        async with caught_up(self.project) as (archive, _):
            trust = trust_in(archive.certificates(), root)
            for result in results:
                if result.task.id:
                    with unsound(result.task.id):
                        history = History(record_of(archive, result.task.id), root, trust)
                        result.usage, result.said = usage_of(history), answers_of(history)
                    self.reused += history.opening.envelope.sent_at < self._began
                    await asyncio.sleep(0)  # The connection has pings to answer.


async def edition_of(caller: Caller) -> str:
    """Of all that the stack runs now, as its processes tell it. The files may say otherwise."""
    roster = await fetch_roster(caller.member) or Roster()
    return token(*sorted(f"{name} {agent.edition}" for name, agent in roster.agents.items()))


def unapplied(project: Project, roster: Roster) -> list[Path]:
    """The configuration and the agents' own modules, where they are newer than what runs them."""
    readers = {project.file: [COORDINATOR, *project.config.agents]}
    for name, agent in project.config.agents.items():
        if agent.run:
            package = project.folder / agent.run.partition(":")[0].partition(".")[0]
            for path in package.with_suffix(".py"), *package.rglob("*.py"):
                readers.setdefault(path, []).append(name)
    began = {name: each.since for name, each in roster.agents.items() if each.alive and each.since}
    return [
        path.relative_to(project.folder)
        for path, names in readers.items()
        if path.exists() and any(began.get(n, NEVER) < path.stat().st_mtime * 1000 for n in names)
    ]
