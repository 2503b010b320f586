"""A stack with all that can be made to fail around it: its disk, clocks, model and servers."""

import asyncio
import contextlib
import os
import shutil
import socket
from itertools import permutations
from pathlib import Path

from model_server import ModelServer
from nodes import Cluster
from stack import Stack, own_ports

from chaos.disk import own_disk
from chaos.relay import Relay
from folkmoot.cli.operating.runstate import RunState

HERE = Path(__file__).parent


class World:
    """`single` is what `folkmoot up` runs. `cluster` has three nodes, and two replicas of some."""

    def __init__(self, kind, folder):
        self.kind, self.folder = kind, folder
        self.skews = folder / "skews"
        self.model = ModelServer(lambda body: str(int(body["messages"][-1]["content"]) ** 2))
        self.cluster, self.relays = None, {}

    @contextlib.asynccontextmanager
    async def running(self):
        async with contextlib.AsyncExitStack() as held:
            project = shutil.copytree(HERE / "project", self.folder / "project")
            (project / "deeds").touch()
            self.skews.mkdir()
            held.enter_context(self.model)
            settings = {
                "MODEL_URL": self.model.url,
                "REPLICAS": "2" if self.kind == "cluster" else "1",
                "PYTHONPATH": str(HERE.parent / "clocks"),
                "SKEWS": str(self.skews),
            }
            self.stack = Stack(project, env=settings)
            state = self.stack.project.state
            held.enter_context(own_disk(state))
            held.callback(shutil.copytree, state, self.folder / "state", ignore=_all_but_logs)
            if self.kind == "cluster":
                await self._start_cluster(held)
            held.push_async_callback(self.cli, "down")
            await asyncio.to_thread(self.stack.up)
            yield self

    async def _start_cluster(self, held):
        await self.cli("provision", "keys")
        (nodes := self.folder / "nodes").mkdir()
        self.cluster = RelayedCluster(self.stack.project, nodes)
        for pair, relay in self.cluster.relays.items():
            self.relays[pair] = await held.enter_async_context(relay)
        held.enter_context(self.cluster)
        os.environ["FOLKMOOT_NATS_URL"] = self.stack.env["FOLKMOOT_NATS_URL"] = self.cluster.url
        self.stack.env["FOLKMOOT_NATS_REPLICAS"] = "3"

    async def cli(self, *arguments):
        return await asyncio.to_thread(self.stack.cli, *arguments)

    def processes(self):
        state = RunState(self.stack.project).load()
        assert state, "the supervisor has stopped"
        return state["processes"]

    def deeds(self):
        return [line.split() for line in (self.stack.folder / "deeds").read_text().splitlines()]


class RelayedCluster(Cluster):
    """Each node reaches each other one through a relay, and learns of no way round it."""

    def __init__(self, project, folder):
        super().__init__(project, folder)
        self._streams = 1
        ports = own_ports(*permutations(self.nodes, 2))
        self._nowhere = socket.socket()  # Ours, and not listening.
        self._nowhere.bind(("127.0.0.1", 0))
        self.relays = {
            (a, b): Relay(ports[a, b], self.nodes[b].ports["route"])
            for a, b in permutations(self.nodes, 2)
        }
        access = (project.state / "nats" / "access.conf").read_text()
        for name, node in self.nodes.items():
            others = [ports[name, other] for other in self.nodes if other != name]
            routes = {
                "name": "folkmoot",
                "listen": f"127.0.0.1:{node.ports['route']}",
                "advertise": f"127.0.0.1:{self._nowhere.getsockname()[1]}",
                "routes": [f"nats://127.0.0.1:{port}" for port in others],
            }
            node.configure(access, cluster=routes)

    def is_whole(self):
        """`healthz` would do, but a node of 2.10 may mourn a reader's lapsed consumer for ever."""
        led = [stream["cluster"].get("replicas", ()) for stream in self.streams().values()]
        self._streams = max(self._streams, len(led))
        current = [sum(each["current"] for each in replicas) for replicas in led]
        return current == [2] * self._streams


def _all_but_logs(folder, names):
    return [] if Path(folder).name == "logs" else [name for name in names if name != "logs"]
