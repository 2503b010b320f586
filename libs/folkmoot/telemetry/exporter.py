"""Sends spans in batches, as OTLP."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable

from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from folkmoot.telemetry.spans import SCOPE, describe
from folkmoot.wire.errors import FolkmootError

log = logging.getLogger(__name__)


class Exporter:
    def __init__(
        self, service: str, send: Callable[[bytes], Awaitable[object]], seconds: float
    ) -> None:
        self._seconds = seconds
        self._resource = Resource()
        describe(self._resource, {"service.name": service, "process.pid": os.getpid()})
        self._send = send
        self._batch: list[Span] = []
        self._begun = asyncio.Event()
        self._sent = asyncio.Event()

    async def export(self, spans: list[Span]) -> None:
        """Return once the batch that holds these spans has been sent."""
        if spans:
            self._batch += spans
            self._begun.set()
            await self._sent.wait()

    async def run(self) -> None:
        while True:
            await self._begun.wait()
            await asyncio.sleep(self._seconds)
            self._begun.clear()
            batch, sent = self._batch, self._sent
            self._batch, self._sent = [], asyncio.Event()

            data = TracesData()
            scoped = data.resource_spans.add(resource=self._resource).scope_spans.add()
            scoped.scope.name = SCOPE
            scoped.spans.extend(batch)
            try:
                await self._send(data.SerializeToString())
            except FolkmootError as error:
                log.warning("%d spans were dropped: %s", len(batch), error)
            sent.set()
