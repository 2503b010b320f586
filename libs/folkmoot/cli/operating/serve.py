"""`serve`: one service, or one agent, in this process."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import uvloop

from folkmoot.cli.operating.readiness import Readiness
from folkmoot.cli.terminal import exit_code, explained, say
from folkmoot.flow.fields import suggest
from folkmoot.flow.peers import peer_url
from folkmoot.host.health import DRAINING, READY, STARTING, Health
from folkmoot.host.logbook import keep_log
from folkmoot.host.member import Member
from folkmoot.host.process import Process, service_for
from folkmoot.project.folder import LOOPBACK, Project
from folkmoot.wire.errors import Code, FolkmootError

REPLACED = signal.SIGUSR1
GRACE = {signal.SIGINT: 10, signal.SIGTERM: 10, REPLACED: 600}
"""The seconds that each signal leaves for the work in hand."""

log = logging.getLogger("folkmoot")


@dataclass(frozen=True)
class _Patient(Process):
    """Once cancelled, it goes on with the work in hand until it is cancelled again."""

    health: Health = field(kw_only=True)

    @contextlib.asynccontextmanager
    async def join(self) -> AsyncIterator[Member]:
        async with super().join() as member:
            self.health.bus = self.health.bus or member.bus  # A later one is its pulse's.
            yield replace(member, pace=replace(member.pace, drain_seconds=max(GRACE.values())))


def serve(project: Project, name: str | None, applied: Path | None, proxy: str | None) -> None:
    """`applied` is a supervisor's copy of the configuration, which a later edit cannot break."""
    readiness, health, address = Readiness(), Health(name or "proxy"), None

    def ready() -> None:
        # What start-up made lives for ever, and is not worth the collector's time.
        gc.freeze()
        gc.set_threshold(20_000)
        log.info("%s is ready", name)
        if health.stage == STARTING:
            health.stage = READY
        readiness.report(health=address)

    code = 0
    try:
        keep_log(health.name)
        log.setLevel(logging.INFO)
        address = _listen(health, project, supervised=readiness.awaited)
        project.document = project.read(applied)
        if proxy is not None:
            name = _put_behind(project, name, proxy)
        assert name is not None
        process = _Patient(project, name, ready, health=health)
        uvloop.run(_until_signal(service_for(project, name), process))
    except Exception as raised:
        if (error := explained(raised)) is None:
            raise
        readiness.report(error)
        say(f"error: {error}")
        code = exit_code(error)
    sys.stdout.flush()
    os._exit(code)  # A skill's thread cannot be stopped, and must not hold the process.


def _listen(health: Health, project: Project, *, supervised: bool) -> str | None:
    """A local stack's processes share their settings, so each takes any port that is free."""
    if supervised:
        return f"http://{LOOPBACK}:{health.listen(LOOPBACK, 0)}"
    if os.environ.get("FOLKMOOT_HEALTH_PORT"):
        health.listen(project.listen_host, project.port("health"))
    return None


def _put_behind(project: Project, name: str | None, url: str) -> str:
    """Have the service at `url` do an agent's skills. With no name, it is the one with `proxy`."""
    agents = project.config.agents
    proxied = [key for key, agent in agents.items() if agent.proxy]
    if name is None and len(proxied) == 1:
        name = proxied[0]
    if name not in proxied:
        what = f"{name!r} is no agent with a `proxy`" if name else "--proxy needs an agent's name"
        entry = f"{name or 'NAME'}: {{owner: OWNER, proxy: URL, skills: {{SKILL: {{}}}}}}"
        remedy = suggest(name or "", proxied) if proxied else f"Add `{entry}` under `agents`."
        raise FolkmootError(Code.BAD_CONFIG, what, remedy)
    try:
        agents[name] = agents[name].model_copy(update={"proxy": peer_url(url)})
    except ValueError as error:
        raise FolkmootError(Code.BAD_CONFIG, f"--proxy: {error}") from None
    return name


async def _until_signal(service: Callable[[Process], Awaitable[None]], process: _Patient) -> None:
    """Stopping loses nothing: what is unacknowledged goes to the next process."""
    running = asyncio.ensure_future(service(process))
    loop = asyncio.get_running_loop()
    process.health.watch(loop)

    def stop(grace: float) -> None:
        if not running.cancelling():
            running.cancel()
        loop.call_later(grace, running.cancel)

    def on_signal(number: int, _: object) -> None:
        """Not the loop's handler, which would wait for a skill that holds the loop."""
        process.health.stage = DRAINING
        loop.call_soon_threadsafe(stop, GRACE[signal.Signals(number)])

    for number in GRACE:
        signal.signal(number, on_signal)
    await asyncio.wait([running])
    if not running.cancelled():
        running.result()
