"""Passes spans on to the user's own collector, by OTLP over HTTP."""

import asyncio
import http.client
import logging
import os
import urllib.error
import urllib.request
from urllib.parse import unquote

from folkmoot.bus.connection import Bus
from folkmoot.bus.pull import follow
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import SPANS

from .scribe import Scribe

log = logging.getLogger(__name__)

_CURSOR = "collector"
_RETRY_SECONDS = 2
_PASSING = (429, 502, 503, 504)


async def forward_spans(bus: Bus, scribe: Scribe, endpoint: str) -> None:
    """A collector that is down misses nothing, and holds up nothing else."""
    if not endpoint.startswith(("http://", "https://")):
        raise FolkmootError(Code.BAD_CONFIG, "OTEL_EXPORTER_OTLP_ENDPOINT is not an http(s) URL")
    async for batch in follow(bus, SPANS, after=await scribe.cursor(_CURSOR)):
        for stored in batch:
            while not await asyncio.to_thread(_post, endpoint, stored.data):
                await asyncio.sleep(_RETRY_SECONDS)
        await scribe.advance(_CURSOR, batch[-1].position)


def _post(endpoint: str, spans: bytes) -> bool:
    """False if it is worth trying again."""
    pairs = (pair.partition("=") for pair in os.getenv("OTEL_EXPORTER_OTLP_HEADERS", "").split(","))
    headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs if name}
    headers["Content-Type"] = "application/x-protobuf"
    request = urllib.request.Request(f"{endpoint.rstrip('/')}/v1/traces", spans, headers)
    try:
        urllib.request.urlopen(request, timeout=10).close()
    except urllib.error.HTTPError as error:
        log.warning("the collector answered %d", error.code)
        return error.code not in _PASSING
    except (OSError, http.client.HTTPException) as error:
        log.warning("the collector cannot be reached: %s", error)
        return False
    return True
