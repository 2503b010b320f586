"""The same load for every side, which each runs in an environment of its own."""

import asyncio
import contextlib
import json
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator

import psutil

PAYLOAD = "x" * 1024
IN_FLIGHT = 64
SECONDS = float(os.environ.get("BENCH_SECONDS", "8"))

Call = Callable[[], Awaitable[None]]


async def report(call: Call) -> None:
    print(json.dumps(await measure(call)))


async def measure(
    call: Call, *, others: Iterable[psutil.Process] = (), finish: Call | None = None
) -> dict[str, float]:
    """The clock stops after `finish`. The CPU time is ours, our children's and the others'."""
    await drive(call, IN_FLIGHT, SECONDS / 8)
    if finish:
        await finish()
    me = psutil.Process()
    processes = [me, *me.children(recursive=True), *others]
    began, used = time.perf_counter(), _cpu(processes)
    count = len(await drive(call, IN_FLIGHT, SECONDS))
    if finish:
        await finish()
    rate, cpu = count / (time.perf_counter() - began), (_cpu(processes) - used) / count
    latency = statistics.median(await drive(call, 1, SECONDS / 4))
    return {"rate": rate, "cpu": cpu, "latency": latency}


async def drive(call: Call, in_flight: int, seconds: float) -> list[float]:
    """Each call's seconds."""
    took, until = [], time.perf_counter() + seconds

    async def lane() -> None:
        while (began := time.perf_counter()) < until:
            await call()
            took.append(time.perf_counter() - began)

    await asyncio.gather(*(lane() for _ in range(in_flight)))
    return took


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def child(*command: object, port: int | None = None) -> Iterator[None]:
    """A process, from when it listens on the port or, without one, prints a line."""
    heard = subprocess.DEVNULL if port else subprocess.PIPE
    process = subprocess.Popen(list(map(str, command)), stdout=heard, stderr=port and heard)
    try:
        while not (_listens(port) if port else process.stdout.readline()):
            if process.poll() is not None:
                raise SystemExit(f"{' '.join(process.args)} exited with {process.returncode}")
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


async def serve_for_ever() -> None:
    print("ready", flush=True)
    await asyncio.Future()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)
