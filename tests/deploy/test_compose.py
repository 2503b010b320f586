"""Runs docker-compose.yml's commands and environment as plain processes, with no Docker engine."""

import contextlib
import graphlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import yaml
from huggingface_hub.constants import HF_HOME
from model_server import ModelServer
from stack import own_ports, until

from folkmoot.cli.nats_binary import find_nats_server

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
SERVICES = json.dumps(yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"])
SETTING = re.compile(r"\$\{(\w+):-([^}]*)\}")
PORTS = ("4222", "8000", "8080", "50051", "4317", "4318")


def services(**settings):
    return json.loads(SETTING.sub(lambda found: settings.get(found[1], found[2]), SERVICES))


class Containers(contextlib.ExitStack):
    """A folder stands for the containers' root, and loopback for their network."""

    def __init__(self, root, **settings):
        super().__init__()
        self.root = root
        self.services = services(**settings)
        self.processes = {}
        self.ports = own_ports(*PORTS)

        shutil.copytree(
            ROOT / "examples/triage", root / "project", ignore=shutil.ignore_patterns(".folkmoot")
        )
        for mount in {mount for each in self.services.values() for mount in each["volumes"]}:
            source, target, *_ = mount.split(":")
            if source.startswith("."):
                shutil.copy(ROOT / source, self.here(target))
            else:
                Path(self.here(target)).mkdir()
        Path(HF_HOME).mkdir(parents=True, exist_ok=True)
        (root / "cache/huggingface").symlink_to(HF_HOME)

    def here(self, text):
        if text.startswith("/"):
            return f"{self.root}{text}"
        text = re.sub(rf"(?<=//)({'|'.join(self.services)})(?=:)|^0\.0\.0\.0$", "127.0.0.1", text)
        return re.sub(rf"\b({'|'.join(PORTS)})\b", lambda found: str(self.ports[found[0]]), text)

    def spawn(self, name, command, **options):
        service = self.services[name]
        program, *arguments = map(self.here, command)
        path = find_nats_server(print) if program == "nats-server" else BIN / program
        settings = {key: self.here(value) for key, value in service.get("environment", {}).items()}
        folder = self.here(service.get("working_dir", "/"))
        return subprocess.Popen(
            [path, *arguments], cwd=folder, env=os.environ | settings, **options
        )

    def up(self):
        needs = {
            name: service.get("depends_on", {})
            for name, service in self.services.items()
            if "profiles" not in service
        }
        for name in graphlib.TopologicalSorter(needs).static_order():
            for needed, how in needs[name].items():
                if how["condition"] == "service_completed_successfully":
                    assert self.processes[needed].wait() == 0
                elif how["condition"] == "service_healthy":
                    until(lambda needed=needed: self.healthy(needed), seconds=120)
            process = self.spawn(name, shlex.split(self.services[name]["command"]))
            self.processes[name] = self.enter_context(process)
            self.callback(process.kill)

    def healthy(self, name):
        assert self.processes[name].poll() is None
        _, *command = self.services[name]["healthcheck"]["test"]
        return self.spawn(name, command, stderr=subprocess.DEVNULL).wait() == 0

    def cli(self, *arguments):
        command = [self.services["cli"]["entrypoint"], *arguments, "--json"]
        with self.spawn("cli", command, stdout=subprocess.PIPE) as process:
            out, _ = process.communicate()
        assert process.returncode == 0
        return json.loads(out)


def test_the_commands_take_a_ticket_from_the_gateway_to_a_verified_answer(tmp_path):
    with (
        ModelServer(lambda body: "Thank you for writing.") as model,
        Containers(tmp_path, MODEL_URL=model.url) as containers,
    ):
        containers.up()
        agents = yaml.safe_load((tmp_path / "project/folkmoot.yaml").read_text())["agents"]

        def alive():
            return {each["name"] for each in containers.cli("status")["agents"] if each["alive"]}

        until(lambda: alive() == agents.keys(), seconds=120)
        gateway = containers.cli("status")["gateway"]["http"]
        bearer = {"Authorization": f"Bearer {containers.cli('keys', 'token', 'desk')['token']}"}

        def call(path, body=None, **headers):
            request = urllib.request.Request(gateway + path, body, bearer | headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                return json.load(reply)

        event = {
            "specversion": "1.0",
            "id": "1",
            "source": "desk",
            "type": "com.example.ticket.created",
            "data": {"text": "Someone stole my card"},
        }
        structured = {"Content-Type": "application/cloudevents+json"}
        (task,) = call("/v1/events", json.dumps(event).encode(), **structured)["tasks"]

        assert call(f"/v1/tasks/{task}?wait=60")["state"] == "done"
        assert model.requests
        assert containers.cli("verify", task)["verdict"] == "verified"
        ended = {name for name, each in containers.processes.items() if each.poll() is not None}
        assert ended == {"keys", "streams"}


def test_ports_are_published_on_loopback_only():
    ports = [port for service in services().values() for port in service.get("ports", [])]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_every_container_runs_as_the_user_who_owns_the_state():
    (user,) = re.findall(r"^USER (.+)", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    assert {service["user"] for service in services().values()} == {user}
    assert not user.startswith(("0", "root"))


def test_the_writers_look_for_the_local_model_where_it_listens():
    writer, inference = (services()[name]["environment"] for name in ("warm", "inference"))
    port = inference["FOLKMOOT_INFERENCE_PORT"]
    assert writer["FOLKMOOT_INFERENCE_URL"] == f"http://inference:{port}/v1"
