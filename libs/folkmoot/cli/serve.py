"""`serve`: one service, or one agent, in this process."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable

import uvloop

from folkmoot.cli.readiness import Readiness
from folkmoot.cli.terminal import exit_code, explained, say
from folkmoot.host.process import Process, service_for
from folkmoot.project.folder import Project

log = logging.getLogger("folkmoot")


def serve(project: Project, name: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    log.setLevel(logging.INFO)
    readiness = Readiness()

    def ready() -> None:
        # What start-up made lives for ever, and is not worth the collector's time.
        gc.freeze()
        gc.set_threshold(5000)
        log.info("%s is ready", name)
        readiness.report()

    code = 0
    try:
        uvloop.run(_until_signal(service_for(project, name), Process(project, name, ready)))
    except Exception as raised:
        if (error := explained(raised)) is None:
            raise
        readiness.report(error)
        say(f"error: {error}")
        code = exit_code(error)
    sys.stdout.flush()
    os._exit(code)  # A skill's thread cannot be stopped, and must not hold the process.


async def _until_signal(service: Callable[[Process], Awaitable[None]], process: Process) -> None:
    """Stopping loses nothing: what is unacknowledged goes to the next process."""
    running = asyncio.ensure_future(service(process))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
    await asyncio.wait([running])
    if not running.cancelled():
        running.result()
