"""`status` and `agents`."""

import contextlib
from typing import Any

from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.terminal import show, show_json, show_table
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import join
from folkmoot.project.folder import LOOPBACK, Project
from folkmoot.project.otlp import GRPC, HTTP, otlp_host, otlp_ports
from folkmoot.protocols.roster import Listing, Roster
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import COORDINATOR, OPERATOR

_PRIVATE: Any = {"since": True, "skills": {"__all__": {"kind", "on", "recent"}}}


def gateway_addresses(project: Project) -> dict[str, str]:
    host, scheme = _reachable(project.listen_host), _scheme(project)
    with contextlib.suppress(FolkmootError):  # The file may be halfway through an edit.
        scheme = "https" if project.read(tolerant=True).config.services.gateway.tls else scheme
    return {
        "http": f"{scheme}://{host}:{project.port('http')}",
        "grpc": f"{host}:{project.port('grpc')}",
    }


def otlp_addresses(project: Project) -> dict[str, str]:
    """As OpenTelemetry's exporters want them, for which http:// means without TLS."""
    host, ports = _reachable(otlp_host(project)), otlp_ports(project)
    named = {"http": HTTP, "grpc": GRPC}
    return {
        key: f"{_scheme(project)}://{host}:{ports[name]}"
        for key, name in named.items()
        if name in ports
    }


def _scheme(project: Project) -> str:
    return "https" if project.ca_file.exists() else "http"


def _reachable(host: str) -> str:
    return LOOPBACK if host == "0.0.0.0" else host


async def status(project: Project, *, json: bool) -> None:
    supervised = RunState(project).load()
    try:
        async with join(project, OPERATOR, patience=1) as member:
            roster = await fetch_roster(member) or Roster()
    except FolkmootError:
        if supervised is None:
            raise
        roster = Roster()  # NATS is restarting, which the processes will show.

    processes = supervised["processes"] if supervised else []
    gateway, otlp = gateway_addresses(project), otlp_addresses(project)
    flows = list(roster.agents.pop(COORDINATOR).skills) if COORDINATOR in roster.agents else []
    if json:
        agents = [
            {"name": name, **agent.model_dump(exclude=_PRIVATE)}
            for name, agent in roster.agents.items()
        ]
        addresses = {"gateway": gateway, "otlp": otlp}
        show_json({"processes": processes, **addresses, "agents": agents, "flows": flows})
        return
    if processes:
        rows = [[p["name"], str(p["pid"]), p["state"], p.get("health") or ""] for p in processes]
        show_table([["PROCESS", "PID", "STATE", "HEALTH PROBES ONLY"], *rows])
        show()
    _show_agents(roster)
    show()
    doors = [[f"gateway {key}", address] for key, address in gateway.items()]
    doors += [[f"otlp {key}", address] for key, address in otlp.items()]
    show_table([["flows", ", ".join(flows)], *doors])


async def list_agents(project: Project, *, json: bool) -> None:
    async with join(project, OPERATOR, patience=1) as member:
        roster = await fetch_roster(member) or Roster()
    roster.agents.pop(COORDINATOR, None)
    if not json:
        return _show_agents(roster)
    for name, agent in roster.agents.items():
        skills = {
            skill: {**standing.model_dump(exclude={"recent"}), "input": roster.inputs.get(skill)}
            for skill, standing in agent.skills.items()
        }
        show_json({"name": name, "owner": agent.owner, "alive": agent.alive, "skills": skills})
    return None


def _show_agents(roster: Roster) -> None:
    rows = [[name, *_describe(agent)] for name, agent in roster.agents.items()]
    show_table([["AGENT", "OWNER", "STATE", "SKILLS (DONE/FAILED)"], *rows])


def _describe(agent: Listing) -> list[str]:
    skills = (f"{name} ({s.successes}/{s.failures})" for name, s in agent.skills.items())
    return [agent.owner, "alive" if agent.alive else "silent", ", ".join(skills)]
