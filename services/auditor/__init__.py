"""The auditor archives every message, journal entry and span, and then trims and erases."""

import asyncio
import os

from folkmoot.bus.streams import journal_streams
from folkmoot.host.process import Process

from .crediting import give_credit
from .eraser import Eraser
from .forward import forward_spans
from .intake import Intake
from .lag import gauge_lag
from .receiver import receiving
from .scribe import Scribe
from .trimmer import Trimmer
from .vouching import vouch

_NEW_JOURNALS_SECONDS = 5


async def serve(process: Process) -> None:
    with Scribe.open(process) as scribe:
        async with (
            process.join() as member,
            receiving(process, member.bus),
            asyncio.TaskGroup() as tasks,
        ):
            intake = Intake(member, scribe)
            tasks.create_task(intake.messages())
            tasks.create_task(intake.spans())
            tasks.create_task(give_credit(member, scribe))
            if endpoint := os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
                tasks.create_task(forward_spans(member.bus, scribe, endpoint))
            await vouch(member, scribe)
            after = process.project.config.services.auditor.trim_after
            tasks.create_task(Trimmer(member, scribe, after, forwarding=bool(endpoint)).run())
            tasks.create_task(Eraser(member, scribe, process.project).run())
            if process.alone:
                tasks.create_task(gauge_lag(member.bus, scribe))
            process.ready()

            followed: set[str] = set()
            while True:
                for stream in set(await journal_streams(member.bus)) - followed:
                    followed.add(stream)
                    tasks.create_task(intake.journals(stream))
                await asyncio.sleep(_NEW_JOURNALS_SECONDS)
