"""A project's stack on this machine: the order in which its processes start, and change."""

import asyncio
import copy
import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from folkmoot.cli.checking.check import find_mistakes
from folkmoot.cli.operating.changes import Changes
from folkmoot.cli.operating.crew import Crew
from folkmoot.cli.operating.lineup import Lineup
from folkmoot.cli.operating.ports import choose_ports
from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.terminal import explained, say
from folkmoot.flow.checks import check_skills
from folkmoot.flow.config import AgentSpec
from folkmoot.host.directory import fetch_register, fetch_roster
from folkmoot.host.member import join
from folkmoot.project.authority import issue_keys
from folkmoot.project.folder import Project
from folkmoot.project.guarantee import guarantee
from folkmoot.project.provision import provision_bus
from folkmoot.protocols.roster import Roster
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR, OPERATOR

_NATS_START_SECONDS = 120
_JOIN_SECONDS = 15
_REPLACING_SECONDS = 300


class LocalStack:
    def __init__(
        self, project: Project, nats_server: Path | None, run: RunState, *, reload: bool
    ) -> None:
        """With no `nats_server`, NATS runs elsewhere."""
        project.logs.mkdir(mode=0o700, exist_ok=True)
        self._lineup = Lineup(project)
        self._run = run
        self._ready = False
        self._changes = Changes(project, reload=reload)
        self._admitted = dict[str, AgentSpec](project.config.agents)
        self._had = set(project.config.agents)
        self._nats = [self._lineup.nats(nats_server, run.lock_fd)] if nats_server else []
        self._tasks = asyncio.TaskGroup()
        self._crew = Crew(self._tasks, self._changed)

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Until a signal comes, or something cannot start."""
        running = asyncio.ensure_future(self._supervise(on_ready))
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
        try:
            await asyncio.wait([running])
        finally:
            # Skills that are finishing may still need their model.
            models = [c for name in ("vllm", "inference") for c in self._crew.groups.get(name, ())]
            await asyncio.gather(*(c.stop() for c in self._crew.everyone if c not in models))
            await asyncio.gather(*(child.stop() for child in models))
            await asyncio.gather(*(nats.stop() for nats in self._nats))
        if not running.cancelled():
            running.result()

    async def _supervise(self, on_ready: Callable[[], None]) -> None:
        lineup, project = self._lineup, self._lineup.project
        async with self._tasks:
            for nats in self._nats:
                nats.start(self._tasks, self._changed)
                self._tasks.create_task(nats.started())
            await provision_bus(project, wait=_NATS_START_SECONDS if self._nats else _JOIN_SECONDS)
            for nats in self._nats:
                nats.ready.set()
            lineup = self._lineup = await _without_the_revoked(lineup)
            say(await guarantee(project))
            # vLLM loads for minutes, in which the tasks that were left unfinished would fail.
            await self._crew.start(vllm=lineup.vllm())
            await self._crew.start(
                inference=lineup.inference(),
                memory=lineup.memory(),
                workers=lineup.workers(),
                coordinators=lineup.coordinators(),
                monitor=lineup.monitor(),
                edge=lineup.edge(),
            )
            roster = await self._roster(project, "workers", "coordinators")
            check_skills(project.document, roster.skills_by_agent())
            self._ready = True
            self._changed()
            on_ready()
            await self._changes.serve(self._apply)

    async def _apply(self) -> Sequence[FolkmootError]:
        old = self._lineup
        try:
            project = Project(old.project.file)
            if mistakes := await find_mistakes(project) or _needs_restart(old.project, project):
                return mistakes
            await self._become(Lineup(project, old.edition + 1))
        except Exception as raised:  # Whatever goes wrong, the stack must outlive it.
            errors = [_error(raised)]
            try:
                if self._lineup is not old:
                    await self._become(old, undoing=True)
            except Exception as again:
                errors.append(_error(again))
            return errors
        return []

    async def _become(self, lineup: Lineup, *, undoing: bool = False) -> None:
        """What is asked changes before whoever asks it: models, then skills, then flows."""
        self._lineup, project, crew = lineup, lineup.project, self._crew
        choose_ports(project, running=True)
        self._admit(project)
        await provision_bus(project, wait=_NATS_START_SECONDS)
        lineup = await _without_the_revoked(lineup)
        await crew.change("vllm", lineup.vllm(), overlap=False)
        await crew.change("inference", lineup.inference(), overlap=False)
        await crew.change("memory", lineup.memory(), overlap=False)
        if not undoing and self._admitted.keys() == project.config.agents.keys():
            # Nobody is leaving, so newcomers can be enrolled before new code asks for them.
            await crew.change("monitor", lineup.monitor(), overlap=False)
        await crew.change("workers", lineup.workers(), overlap=True, patience=_REPLACING_SECONDS)
        if undoing:  # The monitor believes an agent's newest replica, though that has gone.
            await crew.change("monitor", [], overlap=False)
        await crew.change("monitor", lineup.monitor(), overlap=False)
        await self._roster(project, "workers")
        await crew.change(
            "coordinators", lineup.coordinators(), overlap=True, patience=_REPLACING_SECONDS
        )
        await self._roster(project, "workers", "coordinators")
        await crew.change("edge", lineup.edge(), overlap=False)
        self._admit(project)
        await provision_bus(project, wait=_NATS_START_SECONDS)

    def _admit(self, project: Project) -> None:
        """Make the keys and logins. An agent that has left keeps its login while it finishes."""
        running = {child.name for child in self._crew.everyone}
        leaving = {name: agent for name, agent in self._admitted.items() if name in running}
        self._admitted = {**leaving, **project.config.agents}
        self._had |= self._admitted.keys()
        widened = copy.copy(project)
        widened.config = project.config.model_copy(update={"agents": self._admitted})
        issue_keys(widened)

    async def _roster(self, project: Project, *groups: str) -> Roster:
        """The roster, once it is of these groups' processes and not of earlier ones."""
        enrolled = {COORDINATOR, *project.config.agents}
        children = (child for group in groups for child in self._crew.groups[group])
        began = {child.name: child.began for child in children if child.name in enrolled}
        async with join(project, OPERATOR, wait=_NATS_START_SECONDS) as member:
            try:
                async with asyncio.timeout(_REPLACING_SECONDS):
                    while True:
                        roster = await fetch_roster(member) or Roster()
                        since = {name: a.since for name, a in roster.agents.items() if a.alive}
                        current = all(since.get(name, 0) >= began[name] for name in began)
                        if current and not roster.agents.keys() & (self._had - enrolled):
                            return roster
                        await asyncio.sleep(0.05)
            except TimeoutError:
                message = "the monitor has not heard from every agent"
                raise FolkmootError(Code.UNREACHABLE, message, "See `folkmoot logs`.") from None

    def _changed(self) -> None:
        processes = [
            {"name": each.name, "pid": each.process.pid, "state": each.state, "health": each.health}
            for each in (*self._nats, *self._crew.everyone)
            if each.process
        ]
        try:
            self._run.save(processes, ready=self._ready)
        except OSError:  # A full disk is no reason to stop the stack.
            asyncio.get_running_loop().call_later(1, self._changed)


async def _without_the_revoked(lineup: Lineup) -> Lineup:
    async with join(lineup.project, OPERATOR, wait=_NATS_START_SECONDS) as member:
        agents = (await fetch_register(member)).agents
    return replace(lineup, revoked=frozenset(name for name in agents if not agents[name].keys))


def _needs_restart(old: Project, new: Project) -> list[FolkmootError]:
    remedy = "Run `folkmoot down` and `up`."
    return [
        new.document.mistake(place, "this cannot change while it runs", remedy)
        for place, value in _fixed(new).items()
        if _fixed(old)[place] != value
    ]


def _fixed(project: Project) -> dict[tuple[str, ...], object]:
    services = project.config.services
    return {
        ("services", "nats"): services.nats,
        ("services", "gateway"): (services.gateway.http, services.gateway.grpc),
        ("tls",): project.config.tls,
    }


def _error(raised: Exception) -> FolkmootError:
    return explained(raised) or FolkmootError(Code.INTERNAL, repr(raised))
