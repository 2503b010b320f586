"""Stands in for nats-server. It speaks JetStream's own API, so our bus code runs as it is."""

import asyncio
import base64
import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

from folkmoot.bus.connection import NO_MESSAGE, WRONG_LAST_SEQUENCE, Stored
from folkmoot.testing.clock import Clock
from folkmoot.testing.streams import Consumer, Request, Stream, matches
from folkmoot.wire.content import Json, decode

Listener: TypeAlias = Callable[[str, str, bytes], None]
"""Is given a message's subject, reply subject and data."""
Watch: TypeAlias = Callable[[str], contextlib.AbstractContextManager[object]]
"""Surrounds each write to the stream that it is given the name of."""


class Broker:
    def __init__(self, clock: Clock, watch: Watch) -> None:
        self.streams: dict[str, Stream] = {}
        self.changes = 0
        """Counts what is stored or delivered."""
        self.stirs = 0
        """Counts every use, reads too."""
        self.nudged: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._clock = clock
        self._watch = watch
        self._listeners: list[tuple[str, Listener]] = []
        self._names = itertools.count()

    def nudge(self) -> None:
        """End every pause between two looks at the bus."""
        self.stirs += 1
        self.nudged.set_result(None)
        self.nudged = asyncio.get_running_loop().create_future()

    def listen(self, pattern: str, listener: Listener) -> None:
        self._listeners.append((pattern, listener))

    def hang_up(self, pattern: str, listener: Listener) -> None:
        self._listeners.remove((pattern, listener))
        for stream in self.streams.values():
            for name, consumer in list(stream.consumers.items()):
                if not consumer.acknowledged and any(r.inbox == pattern for r in consumer.requests):
                    del stream.consumers[name]
                consumer.forget(pattern)

    def durable_consumers(self) -> Iterator[tuple[Stream, str, Consumer]]:
        for stream in self.streams.values():
            yield from ((stream, n, c) for n, c in stream.consumers.items() if c.acknowledged)

    def deliver(self, *streams: Stream) -> None:
        """Hand out all that is due, from these streams or from all."""
        now = self._clock.now()
        for stream in streams or self.streams.values():
            for name, consumer in stream.consumers.items():
                for inbox, position, number in consumer.hand_out(now):
                    stored, count = stream.messages[position], consumer.deliveries[position]
                    place = f"{count}.{position}.{number}.{stored.at * 1_000_000}"
                    reply = f"$JS.ACK.{stream.name}.{name}.{place}.0"
                    self.changes += 1
                    self._route(inbox, stored.subject, reply, stored.data)

    def publish(self, subject: str, data: bytes, reply: str) -> None:
        match subject.split("."):
            case ["$JS", "API", "CONSUMER", "MSG", "NEXT", stream, name]:
                asked = decode(data)
                request = Request(reply, asked["batch"], time.monotonic() + asked["expires"] / 1e9)
                requests = self.streams[stream].consumers[name].requests
                if asked.get("no_wait"):  # Its reader would wait to be told that it has lapsed.
                    requests.clear()
                    request.lapses_at = math.inf
                requests.append(request)
                self.deliver(self.streams[stream])
            case ["$JS", "ACK", stream, name, _, position, *_]:
                consumer = self.streams[stream].consumers[name]
                if data == b"+ACK":
                    consumer.holders.pop(int(position), None)
                elif data.startswith(b"-NAK "):
                    delay = round(decode(data[5:])["delay"] / 1e6)
                    consumer.put_back(int(position), self._clock.now(), delay)
            case _:
                self._route(subject, subject, reply, data)

    def answer(self, subject: str, data: bytes, headers: dict[str, str]) -> Json:
        match subject.split("."):
            case ["$JS", "API", "STREAM", "MSG", "GET", stream]:
                return _found(self._get(self.streams[stream], decode(data)))
            case ["$JS", "API", "STREAM", "CREATE", stream]:
                self.streams[stream] = Stream(stream, decode(data)["subjects"])
                return {"config": decode(data)}
            case ["$JS", "API", "STREAM", "INFO", stream]:
                return {"state": self.streams[stream].state()}
            case ["$JS", "API", "STREAM", "MSG", "DELETE", stream]:
                self.streams[stream].remove(decode(data)["seq"])
                return {}
            case ["$JS", "API", "CONSUMER", "INFO", stream, name]:
                return {"num_pending": len(self.streams[stream].consumers[name].ready)}
            case ["$JS", "API", "CONSUMER", "LIST", stream]:
                listed = list(self.streams[stream].durables())
                return {"consumers": listed, "total": len(listed)}
            case ["$JS", "API", "STREAM", "PURGE", stream]:
                self.streams[stream].purge(decode(data)["seq"])
                return {}
            case ["$JS", "API", "STREAM", "NAMES"]:
                return {"streams": list(self.streams), "total": len(self.streams)}
            case ["$JS", "API", "CONSUMER", "CREATE", stream]:
                return self._add_consumer(self.streams[stream], decode(data)["config"])
            case ["$JS", "API", "CONSUMER", "DURABLE", "CREATE", stream, _]:
                return self._add_consumer(self.streams[stream], decode(data)["config"])
        for each in self.streams.values():
            if any(matches(pattern, subject) for pattern in each.captured):
                return self._store(each, subject, data, headers)
        return {"error": {"description": "nothing in a Sandbox answers on that subject"}}

    def _store(self, stream: Stream, subject: str, data: bytes, headers: dict[str, str]) -> Json:
        unique, last = headers.get("Nats-Msg-Id"), stream.last(subject)
        if unique in stream.unique:
            return {"seq": stream.unique[unique]}
        expected = headers.get("Nats-Expected-Last-Subject-Sequence")
        if expected is not None and int(expected) != (last.position if last else 0):
            return {"error": {"err_code": WRONG_LAST_SEQUENCE[0]}, "stream": stream.name}
        with self._watch(stream.name):
            position = stream.append(subject, data, self._clock.now())
            if unique:
                stream.unique[unique] = position
            self.changes += 1
            self._route(subject, subject, "", data)
            self.deliver(stream)
        return {"seq": position}

    def _get(self, stream: Stream, query: Json) -> Stored | None:
        if "last_by_subj" in query:
            return stream.last(query["last_by_subj"])
        if "next_by_subj" not in query:
            return stream.messages.get(query["seq"])
        return stream.next(query["next_by_subj"], query["seq"])

    def _add_consumer(self, stream: Stream, config: Json) -> Json:
        name = config.get("durable_name") or f"reader-{next(self._names)}"
        acknowledged = config["ack_policy"] == "explicit"
        consumer = Consumer(config.get("filter_subject"), acknowledged=acknowledged)
        for stored in stream.since(config.get("opt_start_seq", 1)):
            consumer.offer(stored)
        stream.consumers[name] = consumer
        return {"name": name, "config": config}

    def _route(self, to: str, subject: str, reply: str, data: bytes) -> None:
        self.stirs += 1
        for pattern, listener in self._listeners:
            if matches(pattern, to):
                listener(subject, reply, data)


def _found(stored: Stored | None) -> Json:
    if stored is None:
        return {"error": {"err_code": NO_MESSAGE}}
    data = base64.b64encode(stored.data).decode()
    return {"message": {"seq": stored.position, "subject": stored.subject, "data": data}}
