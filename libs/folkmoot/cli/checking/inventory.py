"""Learns what the agents offer, in a process of its own: importing their code may do anything."""

import asyncio
import contextlib
import importlib
import os
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import entry_points
from types import ModuleType

from folkmoot.flow.dataflow import Contract
from folkmoot.flow.document import Mistake
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import MONITOR

_IMPORT_SECONDS = 120


async def take_inventory(project: Project) -> tuple[dict[str, dict[str, Contract]], list[Mistake]]:
    """Each agent's skills, and why the other agents, or the detectors, could not be loaded."""
    contracts: dict[str, dict[str, Contract]] = {}
    mistakes = []
    left = [name for name, agent in project.config.agents.items() if not agent.coordinator]
    left += [MONITOR] if project.config.policies or project.config.monitor.detectors else []
    while left:
        reports, ending = await _load(project, left)
        if len(reports) < len(left):
            reports.append({"what": f"importing its code {ending}"})
        for name, report in zip(left, reports, strict=False):
            if "skills" in report:
                contracts[name] = {k: Contract(**each) for k, each in report["skills"].items()}
            elif report:
                place = tuple(report.get("place", (name,) if name == MONITOR else ("agents", name)))
                remedy = report.get("remedy", "")
                mistakes.append(project.document.mistake(place, report["what"], remedy))
        left = left[len(reports) :]
    return contracts, mistakes


async def _load(project: Project, names: list[str]) -> tuple[list[Json], str]:
    """A report for each agent, as far as the process got, and how it ended."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-Pm", __name__, str(project.file), *names),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        limit=2**26,
    )
    assert child.stdout
    reports: list[Json] = []
    try:
        for _ in names:
            if not (line := await asyncio.wait_for(child.stdout.readline(), _IMPORT_SECONDS)):
                break
            reports.append(decode(line))
        return reports, f"ended the process, with status {await child.wait()}"
    except TimeoutError:
        return reports, f"did not finish in {_IMPORT_SECONDS} seconds"
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()


def _report(project: Project, name: str) -> Json:
    try:
        if name == MONITOR:
            _service(MONITOR).load_detectors(project)
            return {}
        skills = _service("worker").load_agent(project, name)._skills
    except Mistake as mistake:
        return {"place": mistake.place, "what": mistake.what, "remedy": mistake.remedy}
    except FolkmootError as error:
        return {"what": error.message, "remedy": error.remedy}
    contracts = {key: Contract(s.schema, s.output_schema, s.effects) for key, s in skills.items()}
    return {"skills": {key: asdict(contract) for key, contract in contracts.items()}}


def _service(name: str) -> ModuleType:
    return importlib.import_module(entry_points(group="folkmoot.services")[name].module)


def _main(file: str, *names: str) -> None:
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What the code prints is no report.
    project = Project(file).without_secrets()
    for name in names:
        reports.write(encode(_report(project, name)) + b"\n")
        reports.flush()
    os._exit(0)  # The code may have started threads.


if __name__ == "__main__":
    _main(*sys.argv[1:])
