"""`doctor`: what is wrong with a deployment, and what to do about it. It changes nothing."""

import asyncio
from collections.abc import Awaitable
from dataclasses import asdict

from folkmoot.cli.operating.administration import as_admin
from folkmoot.cli.terminal import FAILED, UNREACHABLE, show, show_json
from folkmoot.project.folder import Project
from folkmoot.wire.errors import FolkmootError

from . import clocks, keys, lag, models, server, streams
from .finding import Check, Finding


async def doctor(project: Project, *, json: bool) -> int:
    project.document = project.read()
    findings, reached = keys.check(project), True
    try:
        async with as_admin(project) as bus:
            servers = await server.survey(bus)
            parts = await asyncio.gather(
                _tried(server.SERVER, server.check(project, servers)),
                _tried(streams.STREAMS, streams.check(project, bus, len(servers))),
                _tried(clocks.CLOCKS, clocks.check(project, servers)),
                _tried(lag.LAG, lag.check(project, bus)),
            )
        findings += [finding for part in parts for finding in part]
    except FolkmootError as error:
        findings.append(server.SERVER.failure(error.message, error.remedy))
        reached = False
    findings += await models.check(project)

    for each in findings:
        if json:
            show_json(asdict(each))
        else:
            show(f"{each.status:8} {each.check:8} {each.message}")
            if each.remedy:
                show(f"{'':17} {each.remedy}")
    failed = any(each.status == "failure" for each in findings)
    return FAILED * failed if reached else UNREACHABLE


async def _tried(check: Check, looking: Awaitable[list[Finding]]) -> list[Finding]:
    """One check that cannot be made does not hide the others."""
    try:
        return await looking
    except FolkmootError as error:
        return [check.failure(error.message, error.remedy or "See `folkmoot logs`.")]
