"""Events through a caller's NATS buffer to results on its subject, with kill -9 on the way."""

import json
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import nats
import uvloop
from fan_out import command

from folkmoot.cli.keys.credentials import make_credential
from folkmoot.cli.operating.runstate import RunState
from folkmoot.project.folder import Project

EVENTS = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
CONFIG = """
version: 1
flows: {mirror: {steps: [{value: "${input}"}]}}
triggers: [{event: seen, flow: mirror}]
destinations: {results: {nats: shop, confirm: true, timeout: 5s}}
"""


async def ignore(error: Exception) -> None:
    pass


async def measure(project: Project) -> None:
    login = project.folder / "shop.creds"
    login.write_text(await make_credential(project, "shop", ["publish", "subscribe"]))
    options = {"user_credentials": str(login), "reconnect_time_wait": 0.2, "error_cb": ignore}
    client = await nats.connect(project.nats_url, **options)
    results = await client.subscribe("fm.v1.out.shop.results")

    async def round_trip(numbers: range, victims: list[str]) -> None:
        began, heard = time.perf_counter(), Counter[tuple[int, str]]()
        for n in numbers:
            event = {"specversion": "1.0", "id": str(n), "source": "/", "type": "seen", "data": n}
            await client.jetstream().publish("fm.v1.in.shop", json.dumps(event).encode())
        kills = {len(numbers) * (n + 1) // (len(victims) + 1): v for n, v in enumerate(victims)}
        while len(heard) < len(numbers):
            message = await results.next_msg(timeout=120)
            await client.publish(message.reply)
            if (result := json.loads(message.data))["data"]["output"] in numbers:
                heard[result["data"]["output"], result["id"]] += 1
            if victim := kills.pop(len(heard), None):
                processes = (RunState(project).load() or {})["processes"]
                os.kill(next(p["pid"] for p in processes if p["name"] == victim), signal.SIGKILL)
        assert sorted(n for n, _ in heard) == list(numbers)
        rate, repeats = len(numbers) / (time.perf_counter() - began), heard.total() - len(heard)
        killed = " and ".join(victims) or "nothing"
        print(f"{killed} killed: {len(heard):,} results, {rate:.0f} a second, {repeats} repeated")

    await round_trip(range(EVENTS), [])
    await round_trip(range(EVENTS, 2 * EVENTS), ["gateway", "nats"])
    await client.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "folkmoot.yaml").write_text(CONFIG)
        command(folder, "up", "--detach")
        try:
            uvloop.run(measure(Project(folder)))
        finally:
            command(folder, "down")


if __name__ == "__main__":
    main()
