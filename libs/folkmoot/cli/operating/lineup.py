"""Which processes a configuration needs, and what each of them depends on."""

import asyncio
import contextlib
import json
import os
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from folkmoot.cli.operating.supervisor import Child
from folkmoot.project import files
from folkmoot.project.authority import INFERENCE, access_file
from folkmoot.project.folder import LOOPBACK, Project
from folkmoot.project.tls import NATS, certificate_files
from folkmoot.project.vllm import vllm_endpoint, vllm_program, vllm_servers
from folkmoot.wire.content import token
from folkmoot.wire.subjects import (
    AUDITOR,
    COORDINATOR,
    GATEWAY,
    MEMORY,
    MONITOR,
    NEGOTIATOR,
    REGISTRAR,
)


@dataclass(frozen=True)
class Lineup:
    project: Project
    edition: int = 0
    """Of the agents' code, which may read anything, and so is new at every `apply`."""
    revoked: frozenset[str] = frozenset()

    @cached_property
    def applied(self) -> Path:
        """A copy of the configuration, for processes to restart from whatever is edited since."""
        text = self.project.document.text
        path = self.project.state / "run" / "applied" / f"{token(text)}.yaml"
        files.write_private(path, text.encode())
        return path

    def nats(self, program: Path, lock_fd: int) -> Child:
        project, access = self.project, access_file(self.project)
        # By default the limit is most of what is free at the start, and a server that holds more
        # than that leaves its streams unopened.
        room = shutil.disk_usage(project.state).total
        jetstream = {"store_dir": str(access.parent), "max_file_store": room}
        if project.config.services.nats.sync:
            jetstream["sync_interval"] = "always"
        path = access.with_name("nats.conf")
        text = (
            f'listen: "{project.listen_host}:{project.port("nats")}"\n'
            f"jetstream: {json.dumps(jetstream, ensure_ascii=False)}\n"
            f"include {access.name}\n"
        )
        if project.config.tls:
            cert, key = map(str, certificate_files(project, NATS))
            text += f"tls: {json.dumps({'cert_file': cert, 'key_file': key}, ensure_ascii=False)}\n"
        files.write_private(path, text.encode())
        child = self._child("nats", [str(program), "--config", str(path)], reports=False)
        child.keep_fds = [lock_fd]  # While it lives, no second server may open its files.
        return child

    def vllm(self) -> list[Child]:
        return [self._vllm(key, name) for key, name in vllm_servers(self.project).items()]

    def inference(self) -> list[Child]:
        models, settings = self.project.config.local_models, self.project.config.services.inference
        return self._replicas(INFERENCE, (models, settings)) if models else []

    def memory(self) -> list[Child]:
        return self._replicas(MEMORY, self._known_to_memory) if self.project.config.memory else []

    @property
    def _known_to_memory(self) -> object:
        config = self.project.config
        events = {trigger.event for trigger in config.triggers}
        return config.memory, set(config.agents), set(config.flows), events

    def workers(self) -> list[Child]:
        return [
            child
            for name, agent in self.project.config.agents.items()
            if not agent.coordinator
            for child in self._replicas(name, self.edition, agent.replicas)
        ]

    def monitor(self) -> list[Child]:
        config = self.project.config
        own = any("run" in d for d in config.monitor.detectors.values() if isinstance(d, dict))
        watching = config.monitor, config.policies, own and self.edition
        return self._replicas(MONITOR, (sorted(config.agents), config.team_flows, watching))

    def coordinators(self) -> list[Child]:
        config = self.project.config
        teams = {name: agent.replicas for name, agent in config.agents.items() if agent.coordinator}
        replicas = {COORDINATOR: config.services.coordinator.replicas, **teams}
        negotiators = config.services.negotiator.replicas
        return [
            *(c for name, n in replicas.items() for c in self._replicas(name, self.applied, n)),
            *self._replicas(
                NEGOTIATOR, (negotiators, config.resources, sorted(teams)), negotiators
            ),
        ]

    def edge(self) -> list[Child]:
        registrar = self._replicas(REGISTRAR, sorted(self.project.config.names))
        auditor = self._replicas(AUDITOR, bool(self.project.config.local_models))
        return [*auditor, *self._replicas(GATEWAY, self.applied), *registrar]

    def _replicas(self, name: str, basis: object, count: int = 1) -> list[Child]:
        serve = [sys.executable, "-Pm", "folkmoot", "serve", name, "-f", str(self.project.file)]
        command = [*serve, "--applied", str(self.applied)]
        count = 0 if name in self.revoked else count
        return [self._child(name, command, basis=basis) for _ in range(count)]

    def _vllm(self, key: str, name: str) -> Child:
        model, port = self.project.config.models[key], self.project.port(name)
        _, served_as, api_key = vllm_endpoint(self.project, key)
        command = [str(vllm_program()), "serve", model.vllm, "--host", LOOPBACK]
        command += ["--port", str(port), "--served-model-name", served_as]
        command += ["--enable-prompt-tokens-details", *model.args]
        child = self._child(name, command, basis=(command, api_key), reports=False)
        # Anyone on the machine can read a command line.
        child.environment = {**child.environment, "VLLM_API_KEY": api_key}
        child.probe = partial(_healthy, port)
        return child

    def _child(
        self, name: str, command: list[str], *, basis: object = None, reports: bool = True
    ) -> Child:
        log = self.project.logs / f"{name}.log"
        settings = {**os.environ, "FOLKMOOT_CALLER_DIR": str(Path.cwd()), "PYTHONUNBUFFERED": "1"}
        return Child(name, command, log, settings, reports=reports, basis=basis)


async def _healthy(port: int) -> bool:
    """vLLM holds its port while it loads, so only an answer shows that it is ready."""
    try:
        async with asyncio.timeout(2):
            reader, writer = await asyncio.open_connection(LOOPBACK, port)
            with contextlib.closing(writer):
                writer.write(f"GET /health HTTP/1.0\r\nHost: {LOOPBACK}\r\n\r\n".encode())
                return (await reader.readline()).split()[1:2] == [b"200"]
    except OSError:
        return False
