# /// script
# dependencies = ["temporalio==1.38.0", "psutil", "uvloop"]
# ///
"""A fan-out to three activities and a join, on Temporal's dev server with a database file."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    import uvloop
    from load import PAYLOAD, child, free_port, report, serve_for_ever

QUEUE = "echoes"


@activity.defn
async def echo(text: str) -> str:
    return text


@workflow.defn
class FanOut:
    @workflow.run
    async def run(self, text: str) -> list[str]:
        patience = timedelta(seconds=60)
        asks = (
            workflow.execute_activity(echo, text, start_to_close_timeout=patience) for _ in "abc"
        )
        return list(await asyncio.gather(*asks))


async def connect(address: str) -> Client:
    """The server's port opens and closes once before it serves."""
    for _ in range(100):
        with contextlib.suppress(RuntimeError):
            return await Client.connect(address)
        await asyncio.sleep(0.2)
    return await Client.connect(address)


async def work(address: str) -> None:
    client = await connect(address)
    async with Worker(client, task_queue=QUEUE, workflows=[FanOut], activities=[echo]):
        await serve_for_ever()


async def main(folder: str) -> None:
    if not (temporal := shutil.which("temporal")):
        raise SystemExit("`temporal` is not on the PATH. conda-forge has it as temporalio-cli.")
    port = free_port()
    address = f"127.0.0.1:{port}"
    server = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    with (
        child(temporal, *server, "--db-filename", f"{folder}/temporal.db", port=port),
        child(sys.executable, __file__, address),
    ):
        client = await connect(address)

        async def call() -> None:
            id = uuid.uuid4().hex
            output = await client.execute_workflow(FanOut.run, PAYLOAD, id=id, task_queue=QUEUE)
            assert output == [PAYLOAD] * 3

        await report(call)


if __name__ == "__main__":
    if sys.argv[1:]:
        uvloop.run(work(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        uvloop.run(main(scratch))
