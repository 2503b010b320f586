"""A project's stack on this machine: which processes it has, and the order in which they start."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from folkmoot.cli.runstate import RunState
from folkmoot.cli.supervisor import Child
from folkmoot.cli.terminal import say
from folkmoot.flow.checks import check_skills
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import join, now
from folkmoot.project import files
from folkmoot.project.authority import INFERENCE, access_file
from folkmoot.project.folder import Project
from folkmoot.project.provision import provision_bus
from folkmoot.protocols.offers import FLOW
from folkmoot.wire import subjects

_NATS_START_SECONDS = 120
_PROGRESS_SECONDS = 15


class LocalStack:
    def __init__(self, project: Project, nats_server: Path, run: RunState) -> None:
        self._project = project
        self._run = run
        self._ready = False
        self._logs = project.state / "logs"
        self._logs.mkdir(mode=0o700, exist_ok=True)
        self._environment = {
            **os.environ,
            "FOLKMOOT_CALLER_DIR": str(Path.cwd()),
            "PYTHONUNBUFFERED": "1",
        }
        self._nats = Child(
            "nats",
            [str(nats_server), "--config", str(self._write_nats_config())],
            self._logs / "nats.log",
            self._environment,
            reports=False,
            keep_fds=[run.lock_fd],  # While it lives, no second server may open its files.
        )
        config = project.config
        replicas = {
            INFERENCE: int(bool(config.local_models)),
            **{name: agent.replicas for name, agent in config.agents.items()},
            subjects.COORDINATOR: config.services.coordinator.replicas,
            subjects.NEGOTIATOR: config.services.negotiator.replicas,
            **dict.fromkeys((subjects.MONITOR, subjects.AUDITOR, subjects.GATEWAY), 1),
        }
        self._services = [self._service(name) for name, n in replicas.items() for _ in range(n)]

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Until a signal comes, or something cannot start."""
        running = asyncio.ensure_future(self._supervise(on_ready))
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
        try:
            await asyncio.wait([running])
        finally:
            await asyncio.gather(*(child.stop() for child in self._services))
            await self._nats.stop()
        if not running.cancelled():
            running.result()

    async def _supervise(self, on_ready: Callable[[], None]) -> None:
        began = now()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._nats.keep_running(self._changed))
            version = await provision_bus(self._project, wait=_NATS_START_SECONDS)
            self._nats.ready.set()
            say(_guarantee(version, sync=self._project.config.services.nats.sync))
            for child in self._services:
                tasks.create_task(child.keep_running(self._changed))
            await self._all_ready()
            await self._check_roster(began)
            self._ready = True
            self._changed()
            on_ready()

    async def _all_ready(self) -> None:
        while waiting := [child for child in self._services if not child.ready.is_set()]:
            try:
                async with asyncio.timeout(_PROGRESS_SECONDS):
                    for child in waiting:
                        await child.ready.wait()
            except TimeoutError:
                names = dict.fromkeys(child.name for child in waiting if not child.ready.is_set())
                say(f"waiting for {', '.join(names)}")

    async def _check_roster(self, began: int) -> None:
        """Wait until the roster is of these processes, not of earlier ones, and check the flows."""
        async with join(self._project, subjects.OPERATOR) as member:
            while not (
                (roster := await fetch_roster(member))
                and roster.agents.keys() == {subjects.COORDINATOR, *self._project.config.agents}
                and all(agent.alive and agent.since >= began for agent in roster.agents.values())
            ):
                await asyncio.sleep(0.05)
        del roster.agents[subjects.COORDINATOR]
        offered = {
            name: [skill for skill, standing in agent.skills.items() if standing.kind != FLOW]
            for name, agent in roster.agents.items()
        }
        check_skills(self._project.document, offered)

    def _changed(self) -> None:
        processes = [
            {"name": child.name, "pid": child.process.pid, "state": child.state}
            for child in (self._nats, *self._services)
            if child.process
        ]
        self._run.save(processes, ready=self._ready)

    def _service(self, name: str) -> Child:
        command = [sys.executable, "-Pm", "folkmoot", "serve", name, "-f", str(self._project.file)]
        return Child(name, command, self._logs / f"{name}.log", self._environment)

    def _write_nats_config(self) -> Path:
        project, access = self._project, access_file(self._project)
        jetstream = {"store_dir": str(access.parent)}
        if project.config.services.nats.sync:
            jetstream["sync_interval"] = "always"
        path = access.with_name("nats.conf")
        text = (
            f'listen: "{project.listen_host}:{project.port("nats")}"\n'
            f"jetstream: {json.dumps(jetstream, ensure_ascii=False)}\n"
            f"include {access.name}\n"
        )
        files.write_private(path, text.encode())
        return path


def _guarantee(version: tuple[int, int, int], *, sync: bool) -> str:
    survives = "a crash or a power cut" if sync else "any process's crash, but not a power cut"
    return f"nats-server {'.'.join(map(str, version))}: what is stored survives {survives}"
