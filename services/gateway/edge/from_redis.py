"""A Redis stream, read in a consumer group. An entry's `data` is the body, the rest its headers."""

import socket
from collections.abc import Awaitable, Callable
from typing import Any

from faststream import StreamMessage
from faststream.redis import RedisBroker, StreamSub
from faststream.redis.parser import BinaryMessageFormatV1
from redis.exceptions import ResponseError

from folkmoot.flow.edge import Source

from .intake import Intake
from .sources import AT_ONCE, BROKER, SUBSCRIBER, Feed, public

_ABANDONED_MS = 5000
"""How long an entry stays with a gateway that has not acknowledged it."""
_POLL_MS = 1000
_FRAMED = b"__data__"
"""The one field of an entry that FastStream wrote."""


class RedisFeed(Feed):
    def __init__(self, intake: Intake, source: Source) -> None:
        super().__init__(intake)
        self._source = source
        self.broker = RedisBroker(source.redis, specification_url=public(source.redis), **BROKER)
        reading: dict[str, Any] = {
            "group": source.group,
            "consumer": socket.gethostname(),
            "polling_interval": _POLL_MS,
        }
        fresh = StreamSub(source.stream, max_records=AT_ONCE, **reading)
        abandoned = StreamSub(source.stream, min_idle_time=_ABANDONED_MS, **reading)
        for stream in (fresh, abandoned):
            self.broker.subscriber(
                stream=stream, parser=_parse, include_in_schema=stream is fresh, **SUBSCRIBER
            )(self.handler())

    async def prepare(self) -> None:
        """FastStream's own group would begin at the end, and pass over what is already there."""
        client = await self.broker.connect()
        try:
            await client.xgroup_create(self._source.stream, self._source.group, "0", mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise


async def _parse(
    entry: Any, original: Callable[[Any], Awaitable[StreamMessage[Any]]]
) -> StreamMessage[Any]:
    fields = dict(entry["data"] or {})
    if fields.get(_FRAMED, b"").startswith(BinaryMessageFormatV1.IDENTITY_HEADER):
        return await original(entry)
    message = await original({**entry, "data": {}})
    message.body, message.headers = fields.pop(b"data", None) or fields.pop(_FRAMED, b""), fields
    return message
