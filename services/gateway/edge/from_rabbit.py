"""A RabbitMQ queue. Its owner declares and binds it."""

from typing import Any

from faststream import StreamMessage
from faststream.rabbit import Channel, RabbitBroker, RabbitQueue

from folkmoot.flow.edge import Source

from .intake import Intake
from .sources import AT_ONCE, BROKER, SUBSCRIBER, Feed, public


class RabbitFeed(Feed):
    def __init__(self, intake: Intake, source: Source) -> None:
        super().__init__(intake)
        self.broker = RabbitBroker(
            source.rabbit,
            specification_url=public(source.rabbit),
            default_channel=Channel(prefetch_count=AT_ONCE),
            **BROKER,
        )
        queue = RabbitQueue(source.queue, declare=False)
        self.broker.subscriber(queue, **SUBSCRIBER)(self.handler())

    async def take(self, message: StreamMessage[Any]) -> None:
        headers = {"content-type": message.content_type, **message.headers}
        await self.intake.take(headers, message.body)
