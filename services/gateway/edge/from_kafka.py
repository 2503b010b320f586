"""A Kafka topic, one record at a time, so that no offset is committed past an unstored event."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from faststream import StreamMessage
from faststream.kafka import KafkaBroker

from folkmoot.flow.edge import Source

from .intake import Intake
from .sources import BROKER, SUBSCRIBER, Feed


class KafkaFeed(Feed):
    def __init__(self, intake: Intake, source: Source) -> None:
        super().__init__(intake)
        self.broker = KafkaBroker(source.kafka.split(","), consumer_only=True, **BROKER)
        self.broker.subscriber(
            source.topic,
            group_id=source.group,
            auto_offset_reset="earliest",
            parser=_parse,
            **SUBSCRIBER,
        )(self.handler())

    async def is_alive(self) -> bool:
        """The consumer reconnects by itself, and has no client to ping with."""
        return all(each.running for each in self.broker.subscribers)


async def _parse(
    record: Any, original: Callable[[Any], Awaitable[StreamMessage[Any]]]
) -> StreamMessage[Any]:
    """FastStream would drop a record that has a header which is not text."""
    message = await original(replace(record, headers=()))
    message.headers = dict(record.headers)
    return message
