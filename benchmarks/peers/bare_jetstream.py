# /// script
# dependencies = ["nats-py==2.17.0", "opentelemetry-sdk", "psutil", "pynacl", "uvloop"]
# ///
"""A round trip in plain nats-py, unbatched. Each way it is signed, stored, verified, acknowledged
and given a span. There is no journal, archive or access control, and the spans go nowhere."""

import asyncio
import sys
import tempfile
import uuid
from collections.abc import Awaitable, Callable

import nats
import uvloop
from load import IN_FLIGHT, PAYLOAD, child, free_port, report, serve_for_ever
from nacl.signing import SigningKey
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig
from opentelemetry.sdk.trace import TracerProvider

KEY = SigningKey(bytes(32))
tracer = TracerProvider().get_tracer("bare")


async def send(js: JetStreamContext, to: str, body: bytes) -> None:
    with tracer.start_as_current_span("send"):
        await js.publish(to, bytes(KEY.sign(body)))


async def listen(js: JetStreamContext, name: str, take: Callable[[bytes], Awaitable[None]]) -> None:
    handling: set[asyncio.Task[None]] = set()

    async def handle(message: Msg) -> None:
        with tracer.start_as_current_span("receive"):
            await take(KEY.verify_key.verify(message.data))
        await message.ack()

    async def receive(message: Msg) -> None:
        handling.add(task := asyncio.create_task(handle(message)))
        task.add_done_callback(handling.discard)

    config = ConsumerConfig(max_ack_pending=4 * IN_FLIGHT)
    await js.subscribe(name, durable=name, cb=receive, manual_ack=True, config=config)


async def parrot(url: str) -> None:
    js = (await nats.connect(url)).jetstream()
    await js.add_stream(name="MESSAGES", subjects=["parrot", "caller"])
    await listen(js, "parrot", lambda body: send(js, "caller", body))
    await serve_for_ever()


async def main(nats_server: str, folder: str) -> None:
    port = free_port()
    url, awaited = f"nats://127.0.0.1:{port}", {}
    with (
        child(nats_server, "-js", "-sd", folder, "-a", "127.0.0.1", "-p", port, port=port),
        child(sys.executable, __file__, "parrot", url),
    ):
        client = await nats.connect(url)
        js = client.jetstream()

        async def take(body: bytes) -> None:
            awaited.pop(body[:16]).set_result(body[16:])

        async def call() -> None:
            id = uuid.uuid4().bytes
            answer = awaited[id] = asyncio.Future()
            await send(js, "parrot", id + PAYLOAD.encode())
            assert await answer == PAYLOAD.encode()

        await listen(js, "caller", take)
        await report(call)
        await client.close()


if __name__ == "__main__":
    if sys.argv[1] == "parrot":
        uvloop.run(parrot(sys.argv[2]))
    with tempfile.TemporaryDirectory() as scratch:
        uvloop.run(main(sys.argv[1], scratch))
