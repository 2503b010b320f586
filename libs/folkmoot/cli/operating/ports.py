"""Ports for a local stack, such that two projects on one machine never collide."""

import os
import random
import socket

from folkmoot.project import files, otlp
from folkmoot.project.folder import Project
from folkmoot.project.vllm import vllm_servers
from folkmoot.wire.errors import Code, FolkmootError

# Below the range that outgoing connections draw from, so that none takes a restarting server's.
_RANGE = range(20_000, 32_000)


def choose_ports(project: Project, *, running: bool = False) -> None:
    """Use the ports that are configured. For the rest, keep last time's, or find free ones.

    A stack that is running keeps all that it has.
    """
    services = project.config.services
    configured = {
        "nats": (services.nats.port, "services.nats.port"),
        "http": (services.gateway.http, "services.gateway.http"),
        "grpc": (services.gateway.grpc, "services.gateway.grpc"),
        otlp.HTTP: (services.auditor.otlp.http, "services.auditor.otlp.http"),
        otlp.GRPC: (services.auditor.otlp.grpc, "services.auditor.otlp.grpc"),
        **dict.fromkeys(("inference", *vllm_servers(project).values()), (None, "")),
    }
    earlier = files.load(project.ports_file) or {}
    chosen: dict[str, int] = dict(earlier) if running else {}
    configured = {name: each for name, each in configured.items() if name not in chosen}

    def fault(port: int) -> str | None:
        return "it is given twice" if port in chosen.values() else _fault(project.listen_host, port)

    for name, in_file in configured.items():
        setting = f"FOLKMOOT_{name.upper()}_PORT"
        port, source = (project.port(name), setting) if os.environ.get(setting) else in_file
        if port and (reason := fault(port)):
            message = f"port {port} cannot be used: {reason}"
            raise FolkmootError(Code.BAD_CONFIG, message, f"Free it, or change {source}.")
        if port:
            chosen[name] = port
    for name in configured.keys() - chosen.keys():
        candidates = filter(None, [earlier.get(name), *random.sample(_RANGE, 50)])
        if not (port := next((each for each in candidates if not fault(each)), None)):
            message = f"nothing can listen on {project.listen_host}"
            raise FolkmootError(Code.BAD_CONFIG, message, "Check FOLKMOOT_LISTEN.")
        chosen[name] = port
    files.save(project.ports_file, dict(chosen))


def _fault(host: str, port: int) -> str | None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        return os.strerror(error.errno or 0).lower()
    return None
