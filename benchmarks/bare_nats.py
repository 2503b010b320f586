"""The same work in bare nats-py: the same processes and hops, and nothing stored or signed."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

import nats
import uvloop
from nats.aio.msg import Msg

from folkmoot.cli.operating.nats_binary import find_nats_server

ECHOES = ("a", "b", "c")


@contextlib.asynccontextmanager
async def bare_services(port: int) -> AsyncIterator[Callable[[str, bytes], Awaitable[bytes]]]:
    """Gives a way to ask one of `ECHOES`, or `join`, which asks them all."""

    async def quietly(error: Exception) -> None:
        """The server is still starting."""

    url = f"nats://127.0.0.1:{port}"
    server = [str(find_nats_server(print)), "-a", "127.0.0.1", "-p", str(port)]
    processes = [subprocess.Popen(server, stderr=subprocess.DEVNULL)]
    try:
        client = await nats.connect(url, reconnect_time_wait=0.1, error_cb=quietly)
        for name in (*ECHOES, "join"):
            command = [sys.executable, __file__, url, name]
            processes.append(subprocess.Popen(command, stdout=subprocess.PIPE))
            processes[-1].stdout.readline()

        async def call(subject: str, payload: bytes) -> bytes:
            return (await client.request(subject, payload, timeout=30)).data

        yield call
        await client.close()
    finally:
        for process in reversed(processes):
            process.kill()
            process.wait()


async def _serve(url: str, name: str) -> None:
    client = await nats.connect(url)

    async def join(request: Msg) -> None:
        asks = (client.request(echo, request.data, timeout=30) for echo in ECHOES)
        await request.respond(b"".join(answer.data for answer in await asyncio.gather(*asks)))

    async with asyncio.TaskGroup() as tasks:

        async def on_request(request: Msg) -> None:
            if name == "join":
                tasks.create_task(join(request))
            else:
                await request.respond(request.data)

        await client.subscribe(name, cb=on_request)
        await client.flush()
        print("ready", flush=True)
        await asyncio.Future()


if __name__ == "__main__":
    uvloop.run(_serve(*sys.argv[1:]))
