"""The Sandbox's broker, with a server's timers, and a link to it that loses and delays things."""

import asyncio

from folkmoot.bus.pull import ACK_WAIT_SECONDS
from folkmoot.testing.broker import Broker
from folkmoot.testing.link import Link
from folkmoot.wire.content import decode, encode
from simulation.faults import Fault

_RETRY_SECONDS = 2.0


class Server(Broker):
    """A delivery that is not acknowledged in time comes again, whether or not its holder lives."""

    def __init__(self, world, watch):
        super().__init__(world, watch)
        self._world = world
        self._due = {}

    def deliver(self, *streams):
        world = self._world
        for stream in streams:
            for name, consumer in stream.consumers.items():
                if not (consumer.ready or consumer.delayed):
                    continue
                self._shuffle(consumer)
                for inbox, position, number in consumer.hand_out(world.now()):
                    stored, count = stream.messages[position], consumer.deliveries[position]
                    reply = f"$JS.ACK.{stream.name}.{name}.{count}.{position}.{number}.0.0"
                    where = f"{stream.name} {position} to {name}"
                    fault = world.faults.strike(where, Fault.LOST_DELIVERY, Fault.REDELIVERY)
                    soon = fault is Fault.REDELIVERY
                    wait = world.dice.uniform(0, 0.01) if soon else ACK_WAIT_SECONDS
                    self._expect(stream, consumer, position, wait)
                    if fault is not Fault.LOST_DELIVERY:
                        self._route(inbox, stored.subject, reply, stored.data)
                    self._shuffle(consumer)

    def publish(self, subject, data, reply):
        if subject.startswith("$JS.ACK.") and data != b"+ACK":
            _, _, stream_name, name, _, position, *_ = subject.split(".")
            stream = self.streams[stream_name]
            if data == b"+WPI":
                self._expect(stream, stream.consumers[name], int(position), ACK_WAIT_SECONDS)
            else:
                self._world.loop.after(
                    decode(data[5:])["delay"] / 1e9 + 0.002, self.deliver, stream
                )
        super().publish(subject, data, reply)

    def drop(self, inbox):
        """Its connection has closed. What it holds stays its own until the time is up."""
        for _, _, consumer in self.durable_consumers():
            for request in consumer.requests:
                if request.inbox == inbox:
                    request.room = 0

    def _shuffle(self, consumer):
        if len(consumer.requests) > 1:
            consumer.requests.rotate(self._world.dice.randrange(len(consumer.requests)))

    def _expect(self, stream, consumer, position, seconds):
        self._due[consumer, position] = mark = object()
        self._world.loop.after(seconds, self._lapse, stream, consumer, position, mark)

    def _lapse(self, stream, consumer, position, mark):
        if self._due[consumer, position] is mark and consumer.holders.pop(position, None):
            consumer.ready.append(position)
            self.deliver(stream)


class FaultyLink(Link):
    """Every use is a point at which its process may crash or stall. Without a fault, what one
    process sends arrives in order, and races with all that the others send."""

    def __init__(self, world, life):
        super().__init__(world.server, life.agent)
        self.subjects = []
        self._world = world
        self._life = life
        self._arrives_at = 0.0

    def new_inbox(self):
        return f"_INBOX.{self._life.label}.{len(self.subjects)}"

    async def subscribe(self, subject, on, *, quick=False):
        if not quick:
            return await super().subscribe(subject, on)

        def hand_on(message):
            if (handling := on(message)) is not None:
                next(handling.__await__(), None)  # It has promised not to wait.

        def hear(subject, reply, data):
            world, message = self._world, self._message(subject, reply, data)
            late = world.faults.strike(f"a delivery to {self._life.label}", Fault.DELAY)
            delay = world.delay() if late else world.latency()
            world.loop.call_later(delay, hand_on, message, context=self._life.context)

        self.subjects.append(subject)
        self._broker.listen(subject, hear)
        return self

    async def unsubscribe(self):
        pass

    async def publish(self, subject, data, reply=""):
        world = self._world
        if reply:  # A pull.
            return self._send(0, self._pull, subject, data, reply)
        where = f"{data[:4].decode(errors='replace')} on {subject}"
        await world.hazard(where)
        fault = world.faults.strike(where, Fault.LOST_ACK, Fault.DELAY)
        if fault is not Fault.LOST_ACK:
            delay = world.delay() if fault else 0
            self._send(delay, self._broker.publish, subject, data, reply)
        return None

    async def pause(self, seconds, until=None):
        return await super(Link, self).pause(seconds, until)

    async def _request(self, subject, data, headers):
        world, repeated = self._world, False
        headers, writes = headers or {}, not subject.startswith("$JS.")
        weight = 1 if writes else 0.25
        while True:
            await world.hazard(subject, weight)
            kinds = [Fault.DELAY, Fault.LOST_REQUEST, Fault.LOST_REPLY]
            kinds += [Fault.LATE_COPY] if writes else []
            kinds += [Fault.STORED_TWICE] if "Nats-Msg-Id" in headers else []
            fault = world.faults.strike(subject, *kinds, weight=weight)
            answer = world.loop.create_future()
            if fault is not Fault.LOST_REQUEST:
                delay = world.delay() if fault in (Fault.DELAY, Fault.LATE_COPY) else 0
                self._send(delay, self._arrive, subject, data, headers, answer)
            if fault is Fault.STORED_TWICE:  # The server has forgotten its id.
                self._send(world.delay(), self._broker.answer, subject, data, {})
            if fault not in (Fault.LOST_REQUEST, Fault.LOST_REPLY, Fault.LATE_COPY):
                break
            await asyncio.sleep(_RETRY_SECONDS * (1 + world.dice.random()))
            repeated = True
        answered = await answer
        await world.hazard(f"the answer to {subject}", weight)
        return self._message(subject, "", encode(answered)), repeated

    def _send(self, delay, arrive, *what):
        loop = self._world.loop
        if self._world.over:
            raise asyncio.CancelledError
        if not delay:
            self._arrives_at = max(self._arrives_at, loop.now + self._world.latency())
        when = loop.now + delay if delay else self._arrives_at
        loop.call_at(when, arrive, *what, context=loop.outside)

    def _pull(self, subject, data, reply):
        if not self._life.dead:
            self._broker.publish(subject, data, reply)

    def _arrive(self, subject, data, headers, answer):
        answered = self._broker.answer(subject, data, headers)
        if not answer.done():
            answer.set_result(answered)
