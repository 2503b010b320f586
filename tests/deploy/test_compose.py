"""The compose files, as Compose reads them, and their containers run as processes."""

import copy
import json
import re
import shutil
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import entry_points

import psycopg
import pytest
import yaml
from containers import DOCKERFILE, ROOT, Containers, compose, install_wheel
from model_server import ModelServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from postgres import postgres_server
from stack import Stack, until

TRIAGE = ROOT / "examples/triage"
SERVICES = entry_points(group="folkmoot.services").names - {"worker"}
CLUSTER = ("-f", "docker-compose.yml", "-f", "deploy/cluster.yml")
EVERY_PROFILE = ("--profile", "*")

OWN = """
version: 1
models:
  default: {url: "${env:SHOP_URL}"}
agents:
  till_1: {owner: shop, replicas: 2, skills: {greet: {rules: [{then: "${'Hello, ' + input}"}]}}}
  postgres: {owner: shop, skills: {count: {rules: [{then: 1}]}}}
memory: {embeddings: none}
flows:
  welcome: {steps: [{ask: greet, with: "${input}"}]}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def every():
    return compose(*CLUSTER, *EVERY_PROFILE)


@pytest.fixture
def own(tmp_path):
    (folder := tmp_path / "My $hop").mkdir()
    with ModelServer(lambda body: "Hello") as model:
        yield Stack(folder, OWN, {"SHOP_URL": model.url})


class Others:
    """A real PostgreSQL, made as its image would make it, and a listener for the collector."""

    def __init__(self):
        self.spans = set()
        self.stand_ins = {"postgres": self._postgres, "collector": self._collector}
        self.stand_ins["jaeger"] = lambda containers: None

    def _postgres(self, containers):
        server, root = containers.enter_context(postgres_server()), containers.root("postgres")
        settings = containers.services["postgres"]["environment"]
        assert (root / settings["POSTGRES_PASSWORD_FILE"][1:]).read_text()
        (script,) = root.glob("docker-entrypoint-initdb.d/*.sql")
        with psycopg.connect(server.url("postgres"), autocommit=True) as db:
            for statement in script.read_text().splitlines():
                db.execute(statement)
            containers.ports["5432"] = db.info.port

    def _collector(self, containers):
        spans = self.spans

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                    spans.update(span.name for span in group.scope_spans[0].spans)
                self.send_response(200)
                self.end_headers()

        server = HTTPServer(("127.0.0.1", containers.ports["collector", "4318"]), Handler)
        threading.Thread(target=containers.enter_context(server).serve_forever).start()
        containers.callback(server.shutdown)


def call(url, token, body=None, **headers):
    request = urllib.request.Request(url, body, {"Authorization": f"Bearer {token}", **headers})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def command(service):
    return service.get("command") or []


def await_agents(containers, count):
    until(lambda: sum(each["alive"] for each in containers.cli("status")["agents"]) == count)


def test_a_ticket_goes_from_the_gateway_to_the_archive_and_the_collector(tmp_path, programs):
    event = {
        "specversion": "1.0",
        "id": "1",
        "source": "desk",
        "type": "com.example.ticket.created",
        "data": {"text": "Someone stole my card"},
    }
    with ModelServer(lambda body: "Thank you for writing.") as model:
        services, others = compose(*EVERY_PROFILE, MODEL_URL=model.url), Others()
        del services["vllm"], services["memory"]
        services["coordinator-2"] = copy.deepcopy(services["coordinator"])  # As --scale does.
        with Containers(tmp_path, programs, TRIAGE, services, others.stand_ins) as containers:
            containers.up()
            await_agents(containers, 6)
            token = containers.cli("keys", "token", "desk")["token"]
            gateway, reader = containers.cli("console")["url"].split("/console/#/tasks?token=")
            structured = {"Content-Type": "application/cloudevents+json"}
            sent = call(f"{gateway}/v1/events", token, json.dumps(event).encode(), **structured)
            (task,) = sent["tasks"]

            assert call(f"{gateway}/v1/tasks/{task}?wait=60", token)["state"] == "done"
            assert model.requests
            assert containers.cli("verify", task)["verdict"] == "verified"
            shown = call(f"{gateway}/console-api/task?task={task}", reader)
            assert shown["verdict"]["verdict"] == "verified"
            until(lambda: "invoke_workflow answer" in others.spans)

            assert not list(tmp_path.rglob("archive.db"))
            for name, process in containers.processes.items():
                assert (process.poll() is None) == (services[name]["restart"] != "no"), name
                if services[name].get("read_only"):
                    assert containers.written(name) == [], name


def test_a_project_of_ones_own_runs_on_three_nodes(tmp_path, programs, own, full):
    assert own.cli("deploy", "compose", "--source", ROOT).code == 0
    files = ("-f", "compose.yaml", "-f", str(ROOT / "deploy/cluster.yml"), *EVERY_PROFILE)
    given = {"SHOP_URL": own.env["SHOP_URL"], "FOLKMOOT_SOURCE": str(ROOT)}
    services = compose(*files, cwd=own.folder, **given)

    served = {each["command"][-1]: each for each in services.values() if "serve" in command(each)}
    assert served.keys() == SERVICES - {"inference"} | {"till_1", "postgres"}
    assert all(each["environment"]["SHOP_URL"] for each in served.values())
    assert served["till_1"]["scale"] == 2
    assert "profiles" not in served["memory"]
    assert services["postgres"]["image"].startswith("postgres:")
    built = services["keys"]["build"]
    assert built["context"] == str(ROOT)
    assert built["additional_contexts"]["folder"].replace("$$", "$") == str(own.folder)
    assert services["keys"]["image"] == served["till_1"]["image"] != compose()["keys"]["image"]
    if not full:
        return
    del services["vllm"]
    with Containers(tmp_path, programs, own.folder, services, Others().stand_ins) as containers:
        containers.up()
        await_agents(containers, 2)
        containers.processes["nats-2"].kill()
        task = containers.cli("run", "welcome", "--input", '"Ada"')
        assert task["output"] == "Hello, Ada"
        # The auditor may have been reading from that node, and `verify` gives up on it sooner.
        proof = until(lambda: containers.cli("verify", task["task"], patient=True), seconds=180)
        assert proof["verdict"] == "verified"


def test_a_backup_is_restored_into_empty_volumes(tmp_path, programs, own, full):
    if not full:
        pytest.skip("only with --full")
    assert own.cli("deploy", "compose", "--source", ROOT).code == 0
    services = compose("--profile", "cli", cwd=own.folder, SHOP_URL=own.env["SHOP_URL"])
    services["cli"]["volumes"].append({"source": str(tmp_path / "out"), "target": "/out"})

    def containers(name):
        return Containers(tmp_path / name, programs, own.folder, services, Others().stand_ins)

    with containers("old") as old:
        old.up()
        task = old.cli("run", "welcome", "--input", '"Ada"')["task"]
        fact = old.cli("memory", "remember", "Ada came.", "--scope", "team:shop")
        assert old.cli("doctor")["status"] == "ok"
        old.cli("backup", "-o", "/out/moot.zip")
    with containers("new") as new, ThreadPoolExecutor() as background:
        assert new.start("passwords").wait() == 0
        new.start("postgres")
        restored = background.submit(new.cli, "restore", "/out/moot.zip")
        until(lambda: restored.done() or (new.folder / "volumes/state/nats/access.conf").exists())
        new.start("nats")
        restored.result()
        new.up()
        assert new.cli("verify", task)["verdict"] == "verified"
        assert new.cli("memory", "list") == fact
        assert new.cli("run", "welcome", "--input", '"Bo"')["output"] == "Hello, Bo"


def test_the_example_is_what_deploy_would_write_for_it(tmp_path):
    folder = shutil.copytree(TRIAGE, tmp_path / "triage", ignore=shutil.ignore_patterns(".*"))
    assert Stack(folder).cli("deploy", "compose", "--source", ROOT).code == 0

    def shape(services):
        used = {name: each for name, each in services.items() if name != "memory"}
        return {name: (command(each), each.get("volumes")) for name, each in used.items()}

    assert shape(compose(*EVERY_PROFILE, cwd=folder)) == shape(compose(*EVERY_PROFILE))


def test_deploy_keeps_a_file_that_it_did_not_write(own):
    own.write("compose.yaml", "services: {}")
    refused = own.cli("deploy", "compose", "--source", ROOT)
    assert (refused.code, (own.folder / "compose.yaml").read_text()) == (2, "services: {}")


@pytest.mark.parametrize(
    ("line", "remedy"),
    [("models: {default: {vllm: some/model}}", "http://vllm:8000/v1"), ("tls: true", "proxy")],
)
def test_deploy_refuses_what_could_not_start_in_containers(own, line, remedy):
    own.write("folkmoot.yaml", f"version: 1\n{line}")
    refused = own.cli("deploy", "compose", "--source", ROOT)
    assert refused.code == 2
    assert "folkmoot.yaml:2" in refused.err
    assert remedy in refused.err


def test_each_process_is_given_its_own_keys_and_no_others(every):
    agents = yaml.safe_load((TRIAGE / "folkmoot.yaml").read_text())["agents"]
    held = {
        name: [
            (mount.get("volume", {}).get("subpath"), mount.get("read_only", False))
            for mount in service.get("volumes", [])
            if mount["source"] == "state"
        ]
        for name, service in every.items()
    }
    for name in (*SERVICES, *agents):
        assert held.pop(name) == [(f"keys/{name}", True)]
    assert {name for name, mounts in held.items() if (None, False) in mounts} == {"keys", "cli"}
    for name in agents:
        assert [mount["source"] for mount in every[name]["volumes"]] == ["state"]
        assert not every[name]["networks"].keys() & every["postgres"]["networks"].keys()


def test_every_container_is_pinned_confined_and_checked(every):
    (user,) = set(re.findall(r"^USER (.+)", DOCKERFILE, re.MULTILINE))
    for name, service in every.items():
        assert re.search(r"^folkmoot:|:v?\d+\.\d+", service["image"]), name
        assert service["user"] == ("2000:0" if name == "vllm" else user)
        assert service["cap_drop"] == ["ALL"]
        assert "healthcheck" in service or service["restart"] == "no" or name == "collector"
    assert not user.startswith(("0", "root"))


def test_only_what_cannot_be_scaled_is_published_and_only_on_loopback(every):
    published = {name: each["ports"] for name, each in every.items() if "ports" in each}
    assert published.keys() == {"gateway", "auditor", "jaeger"}
    assert {port["host_ip"] for ports in published.values() for port in ports} == {"127.0.0.1"}


def test_the_writers_look_for_the_local_model_where_it_listens(every):
    port = every["inference"]["environment"]["FOLKMOOT_INFERENCE_PORT"]
    assert every["warm"]["environment"]["FOLKMOOT_INFERENCE_URL"] == f"http://inference:{port}/v1"


def test_with_vllm_the_writers_wait_for_it_and_no_image_has_torch(every):
    services = compose("--env-file", "deploy/vllm.env")
    writer = services["warm"]
    assert writer["environment"]["MODEL_NAME"] == services["vllm"]["command"][0]
    assert writer["depends_on"]["vllm"]["condition"] == "service_healthy"
    assert every["inference"]["build"]["target"] == "inference"
    assert f"FROM project AS {services['inference']['build']['target']}\n" in DOCKERFILE
