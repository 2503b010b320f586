"""Reading a broker, as a FastStream application that is made afresh whenever it has stopped."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from faststream import AckPolicy, FastStream, StreamMessage
from pydantic import WithJsonSchema

from folkmoot.flow.edge import Source
from folkmoot.wire.errors import FolkmootError

from ..openapi import EVENT
from .intake import Intake

log = logging.getLogger("folkmoot.gateway")
for client in ("aiokafka", "aiormq", "aio_pika"):  # Each would log every attempt to connect.
    logging.getLogger(client).setLevel(logging.CRITICAL)

AT_ONCE = 32
CloudEvent = Annotated[Any, WithJsonSchema({**EVENT, "title": "CloudEvent"})]
"""What a handler's parameter says to AsyncAPI. Its value is the message, still to be read."""


async def _unread(message: StreamMessage[Any]) -> StreamMessage[Any]:
    return message


BROKER: dict[str, Any] = {"logger": None, "graceful_timeout": 1, "decoder": _unread}
"""FastStream's own log would quote messages and addresses."""
SUBSCRIBER: dict[str, Any] = {"ack_policy": AckPolicy.NACK_ON_ERROR, "no_reply": True}
"""Acknowledged once stored. A message never chooses where anything is sent."""

_LOOK_SECONDS, _PATIENCE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 15, 15


class Feed:
    """A broker, with the subscribers that pass its messages to an intake."""

    broker: Any

    def __init__(self, intake: Intake) -> None:
        self.intake = intake

    async def prepare(self) -> None:
        """Make what the subscribers need on the server."""

    async def take(self, message: StreamMessage[Any]) -> None:
        await self.intake.take(message.headers, message.body)

    def handler(self) -> Callable[[Any], Awaitable[None]]:
        async def take(event: CloudEvent) -> None:
            try:
                await self.take(event)
            except Exception as error:
                log.warning(
                    "an event of %s will come again: %s", self.intake.bearer.name, why(error)
                )
                await asyncio.sleep(_LOOK_SECONDS)
                raise

        return take

    async def is_alive(self) -> bool:
        listening = all(each.running for each in self.broker.subscribers)
        return listening and bool(await self.broker.ping(_PATIENCE_SECONDS))


def source_feed(intake: Intake, source: Source) -> Feed:
    if source.redis:
        from .from_redis import RedisFeed

        return RedisFeed(intake, source)
    if source.kafka:
        from .from_kafka import KafkaFeed

        return KafkaFeed(intake, source)
    from .from_rabbit import RabbitFeed

    return RabbitFeed(intake, source)


async def follow(name: str, make: Callable[[], Feed]) -> None:
    """For ever. Whatever is wrong with one broker, the rest of the gateway goes on."""
    pause, said = 0.0, ""
    me = asyncio.current_task()
    while me and not me.cancelling():  # Some clients swallow a cancellation.
        app, trouble = None, "it stopped answering"
        try:
            feed = make()
            app = FastStream(feed.broker, logger=None)
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await feed.prepare()
                await app.start()
            log.info("taking events from %s", name)
            pause, said = 0, ""
            while not me.cancelling() and await feed.is_alive():
                await asyncio.sleep(_LOOK_SECONDS)
        except Exception as error:
            trouble = why(error)
        finally:
            with contextlib.suppress(Exception):
                async with asyncio.timeout(2):
                    await (app.stop() if app else asyncio.sleep(0))
        if trouble != said:
            log.warning("no events can be taken from %s for now: %s", name, said := trouble)
        await asyncio.sleep(pause := min(2 * pause or 0.25, _LONGEST_PAUSE_SECONDS))


def why(error: Exception) -> str:
    """Only its kind, as a client's own words may hold a password."""
    return error.message if isinstance(error, FolkmootError) else type(error).__name__


def public(url: str) -> str:
    """Without its login or its query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
