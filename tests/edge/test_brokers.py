"""Kafka and RabbitMQ, against FastStream's in-memory brokers and not against real servers."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from faststream.kafka import TestKafkaBroker as InMemoryKafka
from faststream.rabbit import TestRabbitBroker as InMemoryRabbit
from outsider import attributes

from folkmoot.flow.edge import Source
from folkmoot.project.tokens import Bearer
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot_services.gateway.edge import intake
from folkmoot_services.gateway.edge.sources import source_feed
from folkmoot_services.gateway.limits import Limits

KAFKA = Source(kafka="127.0.0.1:9092", topic="orders")
RABBIT = Source(rabbit="amqp://127.0.0.1", queue="orders")


@pytest.mark.parametrize(
    ("source", "in_memory", "prefix"),
    [(KAFKA, InMemoryKafka, "ce_"), (RABBIT, InMemoryRabbit, "cloudEvents:")],
)
async def test_each_mode_is_held_until_it_is_stored(source, in_memory, prefix, monkeypatch):
    monkeypatch.setattr(intake, "_RETRY_SECONDS", 0)
    refusals, stored = [Code.OVERLOADED, Code.UNREACHABLE], []

    async def publish(bearer, event, traceparent):
        if refusals:
            raise FolkmootError(refusals.pop(), "not now")
        stored.append(event.fields)

    gateway = SimpleNamespace(publish=publish, limits=Limits(1000))
    feed = source_feed(intake.Intake(gateway, Bearer("orders", ("publish",))), source)
    named = attributes("seen", subject="100%25 Zoë")
    async with in_memory(feed.broker) as broker:
        await broker.publish(json.dumps({**named, "data": 1}).encode(), "orders")
        await broker.publish({"n": 2}, "orders", headers={prefix + k: v for k, v in named.items()})
    as_json = {"datacontenttype": "application/json"}
    assert stored == [{**named, "data": 1}, {**named, **as_json, "data": {"n": 2}}]


def test_headers_of_any_type_become_attributes():
    noon = datetime(2027, 1, 1, 12, tzinfo=UTC)
    named = {f"cloudEvents_{name}": value for name, value in attributes("seen").items()}
    more = {"cloudEvents_time": noon, b"ce_urgent": True, "ce_gone": None, "other": b"\xff"}
    fields = intake.read(intake.as_http(named | more), b"").fields
    assert (fields["time"], fields["urgent"]) == (noon.isoformat(), "true")
    assert "gone" not in fields
