"""Events stored a second over HTTP, and the gateway's memory when it is sent more than it can take.

The whole stack runs, and works through the tasks meanwhile. The sender shares the machine.
"""

import argparse
import asyncio
import itertools
import json
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import uvloop
from fan_out import command

EXAMPLE = Path(__file__).parents[1] / "examples" / "events"
BODY = json.dumps({"body": "Where is my card? " * 14}).encode()
REQUEST = (
    b"POST /v1/events HTTP/1.1\r\nhost: gateway\r\nauthorization: Bearer %b\r\n"
    b"ce-specversion: 1.0\r\nce-type: com.example.ticket.created\r\nce-source: /bench\r\n"
    b"ce-id: %d\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"
)
IDS = itertools.count()


async def send(port: int, token: bytes, statuses: Counter[int]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        while True:
            writer.write(REQUEST % (token, next(IDS), len(BODY), BODY))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            statuses[int(head[9:12])] += 1
    finally:
        writer.close()


async def load(status: dict, token: bytes, senders: int, periods: int, seconds: float) -> None:
    port = int(status["gateway"]["http"].rpartition(":")[2])
    pids = {each["name"]: psutil.Process(each["pid"]) for each in status["processes"]}
    statuses: Counter[int] = Counter()
    sending = [asyncio.create_task(send(port, token, statuses)) for _ in range(senders)]
    print(f"\n{senders} senders\n  stored/s  refused/s  gateway MiB  nats MiB  gateway CPU")
    for _ in range(periods):
        began, cpu = time.perf_counter(), sum(pids["gateway"].cpu_times()[:2])
        statuses.clear()
        await asyncio.sleep(seconds)
        took, cpu = time.perf_counter() - began, sum(pids["gateway"].cpu_times()[:2]) - cpu
        assert set(statuses) <= {202, 429}, statuses
        assert not any(each.done() and each.result() for each in sending)
        gateway, nats = (pids[name].memory_info().rss / 2**20 for name in ("gateway", "nats"))
        stored, refused = statuses[202] / took, statuses[429] / took
        print(f"{stored:10.0f} {refused:10.0f} {gateway:12.0f} {nats:9.0f} {cpu / took:12.0%}")
    for each in sending:
        each.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each period")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(EXAMPLE, Path(scratch, "events"))
        command(folder, "up", "--detach")
        try:
            status = json.loads(command(folder, "status", "--json"))
            token = command(folder, "keys", "token", "bench").strip().encode()
            uvloop.run(load(status, token, 64, 4, seconds))
            uvloop.run(load(status, token, 1500, 10, seconds))
        finally:
            command(folder, "down")


if __name__ == "__main__":
    main()
