"""The server's own copy of one stream: its messages at their positions, and its consumers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import IO

from nats.aio.msg import Msg

from folkmoot.bus.connection import Bus
from folkmoot.wire.content import Json, decode
from folkmoot.wire.errors import Code, FolkmootError

_CHUNK_BYTES = 128 * 1024
_SILENCE_SECONDS = 30
_UNPACKING_SECONDS = 3600


async def list_streams(bus: Bus) -> dict[str, Json]:
    """Every stream of the login's account, with its `config` and `state`."""
    return {each["config"]["name"]: each for each in await bus.listing("STREAM.LIST", "streams")}


async def list_consumers(bus: Bus, stream: str) -> list[Json]:
    return await bus.listing(f"CONSUMER.LIST.{stream}", "consumers")


async def take_snapshot(bus: Bus, stream: str, to: IO[bytes]) -> Json:
    """Return the stream's `config` and `state`. The copy may reach further than that state."""
    async with _mailbox(bus) as (inbox, chunks):
        request = {"deliver_subject": inbox, "chunk_size": _CHUNK_BYTES}
        described = await bus.manage(f"STREAM.SNAPSHOT.{stream}", request)
        while (chunk := await _next(chunks, stream, _SILENCE_SECONDS)).data:
            to.write(chunk.data)
            if chunk.reply:
                await bus.publish(chunk.reply, b"")
    if (status := (chunk.headers or {}).get("Status", "204")) != "204":
        raise _failed(stream, f"the copy ended with status {status}")
    return {"config": described["config"], "state": described["state"]}


async def put_snapshot(bus: Bus, described: Json, source: IO[bytes]) -> None:
    """No chunk is sent twice, so this is not for `Bus`'s own requests, which are retried."""
    stream = described["config"]["name"]
    subject = (await bus.manage(f"STREAM.RESTORE.{stream}", described))["deliver_subject"]
    async with _mailbox(bus) as (inbox, answers):
        while chunk := source.read(_CHUNK_BYTES):
            await bus.publish(subject, chunk, inbox)
            if refusal := (await _next(answers, stream, _SILENCE_SECONDS)).data:
                raise _failed(stream, refusal.decode(errors="replace"))
        await bus.publish(subject, b"", inbox)
        if error := decode((await _next(answers, stream, _UNPACKING_SECONDS)).data).get("error"):
            raise _failed(stream, error.get("description"))


@contextlib.asynccontextmanager
async def _mailbox(bus: Bus) -> AsyncIterator[tuple[str, asyncio.Queue[Msg]]]:
    inbox, queue = bus.new_inbox(), asyncio.Queue[Msg]()
    subscription = await bus.subscribe(inbox, queue.put)
    try:
        yield inbox, queue
    finally:
        await subscription.unsubscribe()


async def _next(queue: asyncio.Queue[Msg], stream: str, seconds: float) -> Msg:
    try:
        return await asyncio.wait_for(queue.get(), seconds)
    except TimeoutError:
        raise _failed(stream, "the server fell silent") from None


def _failed(stream: str, why: str) -> FolkmootError:
    return FolkmootError(Code.UNREACHABLE, f"NATS failed at {stream}: {why}", "See its log.")
