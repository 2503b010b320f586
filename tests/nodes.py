"""NATS servers that a test configures and runs itself, as an administrator would."""

import json
import subprocess
import urllib.request

from stack import own_ports, until

from folkmoot.cli.operating.nats_binary import find_nats_server

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Node:
    def __init__(self, folder, ports=None):
        self.folder = folder
        self.ports = ports or own_ports("client", "route", "monitor")
        self.url = f"nats://127.0.0.1:{self.ports['client']}"
        self.process = None

    def configure(self, before="", **settings):
        settings = {
            "server_name": self.folder.name,
            "listen": f"127.0.0.1:{self.ports['client']}",
            "http": f"127.0.0.1:{self.ports['monitor']}",
            "jetstream": {"store_dir": str(self.folder)},
            "resolver": {"type": "full", "dir": str(self.folder / "accounts"), "interval": "2s"},
            **settings,
        }
        lines = (f"{name}: {json.dumps(value)}\n" for name, value in settings.items())
        self.folder.mkdir(exist_ok=True)
        (self.folder / "nats.conf").write_text(before + "".join(lines))

    def start(self):
        command = [find_nats_server(print), "--config", "nats.conf", "--log", "nats.log"]
        self.process = subprocess.Popen(command, cwd=self.folder)
        until(lambda: self.process.poll() is not None or self.look("varz"))
        assert self.process.poll() is None

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def look(self, page):
        """A page of its monitoring port, or None while it has no good answer."""
        try:
            with _DIRECT.open(f"http://127.0.0.1:{self.ports['monitor']}/{page}", timeout=9) as got:
                return json.load(got)
        except OSError:
            return None


class Cluster:
    """Three nodes for a project whose keys are made, with TLS for clients and on the routes."""

    def __init__(self, project, folder):
        kinds = ("client", "route", "monitor")
        ports = own_ports(*((name, kind) for name in "abc" for kind in kinds))
        self.nodes = {n: Node(folder / n, {k: ports[n, k] for k in kinds}) for n in "abc"}
        self.url = ",".join(node.url for node in self.nodes.values())
        keys = project.state / "keys" / "nats"
        tls = {"cert_file": str(keys / "tls.crt"), "key_file": str(keys / "tls.key")}
        for node in self.nodes.values():
            routes = {
                "name": "folkmoot",
                "listen": f"127.0.0.1:{node.ports['route']}",
                "routes": [f"nats://127.0.0.1:{ports[name, 'route']}" for name in "abc"],
                "tls": {**tls, "ca_file": str(project.ca_file), "timeout": 10},
            }
            access = (project.state / "nats" / "access.conf").read_text()
            node.configure(access, tls={**tls, "timeout": 10}, cluster=routes)

    def __enter__(self):
        try:
            for node in self.nodes.values():
                node.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes.values():
            node.kill()

    def heal(self):
        for node in self.nodes.values():
            if not node.process:
                node.start()
        until(lambda: all(node.look("healthz") for node in self.nodes.values()))

    def streams(self):
        """Each stream, as its leader sees it."""
        return {
            stream["name"]: stream
            for name, report in self._reports()
            for account in report.get("account_details", ())
            for stream in account.get("stream_detail", ())
            if stream["cluster"].get("leader") == name
        }

    def leader(self, stream):
        """The node that leads a stream, or with "meta" the cluster itself."""

        def name():
            if stream != "meta":
                return self.streams().get(stream, {}).get("cluster", {}).get("leader")
            leaders = (n for n, told in self._reports() if told["meta_cluster"].get("leader") == n)
            return next(leaders, None)

        return self.nodes[until(name)]

    def _reports(self):
        for name, node in self.nodes.items():
            if node.process and (report := node.look("jsz?consumers=1&config=1")):
                yield name, report
