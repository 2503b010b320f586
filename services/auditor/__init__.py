"""The auditor archives every message, journal entry and span."""

import asyncio
import os

from folkmoot.archive.store import Archive
from folkmoot.bus.streams import journal_streams
from folkmoot.host.process import Process

from .forward import forward_spans
from .intake import Intake

_NEW_JOURNALS_SECONDS = 5


async def serve(process: Process) -> None:
    with Archive.open(process.project.archive, create=True) as archive:
        async with process.join() as member, asyncio.TaskGroup() as tasks:
            intake = Intake(member, archive)
            tasks.create_task(intake.messages())
            tasks.create_task(intake.spans())
            if endpoint := os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
                tasks.create_task(forward_spans(member.bus, archive, endpoint))
            process.ready()

            followed: set[str] = set()
            while True:
                for stream in set(await journal_streams(member.bus)) - followed:
                    followed.add(stream)
                    tasks.create_task(intake.journals(stream))
                await asyncio.sleep(_NEW_JOURNALS_SECONDS)
