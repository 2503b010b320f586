"""Where the auditor takes spans from other programs."""

import os

from folkmoot.project.folder import LOOPBACK, Project
from folkmoot.wire.errors import Code, FolkmootError

HTTP, GRPC = "otlp_http", "otlp_grpc"
"""The ports' names."""
TOKEN = "FOLKMOOT_OTLP_TOKEN"


def otlp_host(project: Project) -> str:
    """Opening the gateway to a network must not open a door that has no lock."""
    return project.listen_host if os.environ.get(TOKEN) else LOOPBACK


def otlp_ports(project: Project) -> dict[str, int]:
    """An auditor that `up` did not start has only those that are set in the environment."""
    ports = {}
    for name in (HTTP, GRPC):
        try:
            ports[name] = project.port(name)
        except FolkmootError as error:
            if error.code != Code.UNREACHABLE:
                raise
    return ports
