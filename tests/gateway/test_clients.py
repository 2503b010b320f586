"""The events example, with the programs that other teams already have."""

import http.client
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from outsider import Client, attributes
from stack import Stack, until

from folkmoot.project.tokens import make_token

EXAMPLE = Path(__file__).parents[2] / "examples" / "events"
CONFIG = (
    (EXAMPLE / "folkmoot.yaml")
    .read_text()
    .replace(
        "flows:\n",
        "groups: {leads: [lead]}\nflows:\n  any: {steps: {approve: leads, timeout: 0.3}}\n",
    )
)
# The document cannot state this limit, as JSON Schema does not tell 1e30 from a whole number.
WITHIN_64_BITS = """
import schemathesis

def fits(value):
    if isinstance(value, dict | list):
        return all(map(fits, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, int) or -(2**63) <= value < 2**64

@schemathesis.hook
def filter_case(context, case):
    return fits(case.body)
"""
FUZZING = """
hooks = "limits.py"
[dictionaries.flows]
values = ["any"]
[parameters]
"body.name" = {dictionary = "flows", probability = 0.7}
"""
CREATED = "com.example.ticket.created"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("clients"), CONFIG) as stack:
        yield stack


@pytest.fixture(scope="module")
def shop(stack):
    return Client(stack.status()["gateway"], make_token(stack.project, "shop"))


def run(program, *arguments, **options):
    if not (path := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run(
        [path, *arguments], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout[-30_000:] + done.stderr
    return done.stdout


def curl(shop, url, *arguments):
    return run("curl", "-sS", "--noproxy", "*", "--oauth2-bearer", shop.token, url, *arguments)


def grpcurl(shop, method, request, *flags):
    bearer, address = f"authorization: Bearer {shop.token}", shop.addresses["grpc"]
    return run("grpcurl", *flags, "-H", bearer, "-d", json.dumps(request), address, method)


def test_curl_publishes_and_watches(shop):
    url = shop.addresses["http"]
    headers = [f"-Hce-{name}: {value}" for name, value in attributes(CREATED).items()]
    sent = curl(shop, f"{url}/v1/events", *headers, "--json", '{"body": "my card"}')
    stream = curl(shop, f"{url}/v1/watch?task={json.loads(sent)['tasks'][0]}")
    assert json.loads(stream.rpartition("data: ")[2])["output"] == {"team": "cards"}


def test_grpcurl_needs_no_files(shop):
    assert "folkmoot.v1.Gateway" in run("grpcurl", "-plaintext", shop.addresses["grpc"], "list")
    assert "SERVING" in grpcurl(shop, "grpc.health.v1.Health/Check", {}, "-plaintext")
    request = {"name": "sort", "input_json": '{"text": "hi"}', "id": "7"}
    grpcurl(shop, "folkmoot.v1.Gateway/Submit", request, "-plaintext")
    got = grpcurl(
        shop, "folkmoot.v1.Gateway/Get", {"task": "shop:7", "wait_seconds": 30}, "-plaintext"
    )
    assert '{"team":"general"}' in json.loads(got).values()


def test_node_publishes_and_gets_the_result(shop):
    env = {"URL": shop.addresses["http"], "TOKEN": shop.token}
    assert run("node", EXAMPLE / "publish.mjs", "41", "my card", env=env) == '{"team":"cards"}\n'


@pytest.mark.timeout(900)
def test_schemathesis_finds_no_500_and_no_departure(request, stack, shop):
    scopes = ["publish", "run", "approve", "feedback"]
    token = make_token(stack.project, "fuzz", scopes, person="lead")
    stack.write("schemathesis.toml", FUZZING)
    stack.write("limits.py", WITHIN_64_BITS)
    examples = 300 if request.config.getoption("full", False) else 10
    run(
        str(Path(sys.executable).with_name("schemathesis")),
        *("run", f"{shop.addresses['http']}/openapi.json", "-H", f"Authorization: Bearer {token}"),
        *("--seed", "1", "--max-examples", str(examples), "--generation-database", "none"),
        *("--exclude-operation-id", "watch"),  # Watching all tasks has no end.
        "--suppress-health-check=all",
        cwd=stack.folder,
    )


@pytest.mark.timeout(900)
def test_each_event_is_one_task_though_the_gateway_dies_and_some_come_twice(request, stack, shop):
    count = 10_000 if request.config.getoption("full", False) else 300
    sender = Client(shop.addresses, make_token(stack.project, "sender"))
    events = [attributes(CREATED) for _ in range(count)]
    events = [each for n, event in enumerate(events) for each in [event] * (1 + (n % 10 == 0))]
    killed = threading.Event()

    def tasks_of(event):
        try:
            return sender.publish(event, {"body": event["id"]}).json.get("tasks")
        except (OSError, http.client.HTTPException):
            assert killed.is_set()

    def send(n, event):
        if n == len(events) // 2:
            killed.set()
            stack.kill("gateway")
        return until(lambda: tasks_of(event), seconds=120)

    with ThreadPoolExecutor(16) as senders:
        named = {task for tasks in senders.map(send, range(len(events)), events) for task in tasks}
    ended = {}
    with sender.watching("after=0") as (_, changes):
        while len(ended) < count:
            if task := next(changes)[1]:
                ended[task["task"]] = task["state"], task["input"]["text"]
    listed = [each["task"] for each in stack.cli("tasks", "--json").lines]
    assert sorted(task for task in listed if task.startswith("sender:")) == sorted(named)
    assert set(ended.values()) == {("done", event["id"]) for event in events}


def test_tls_a_rate_and_a_full_queue_are_settings(stack, shop):
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=gateway"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"),
        cwd=stack.folder,
    )
    settings = {"tls": {"cert": "cert.pem", "key": "key.pem"}, "rate": 20, "queue": 5}
    stack.write("folkmoot.yaml", f"{CONFIG}services: {json.dumps({'gateway': settings})}\n")
    assert stack.cli("apply").code == 0
    url, cert = stack.status()["gateway"]["http"], str(stack.folder / "cert.pem")
    assert url.startswith("https://")
    assert "SERVING" in grpcurl(shop, "grpc.health.v1.Health/Check", {}, "-cacert", cert)

    batch = json.dumps([attributes(CREATED, data={"body": ""}) for _ in range(1000)])
    (stack.folder / "batch.json").write_text(batch)
    sending = "-H", "content-type: application/cloudevents-batch+json", "--cacert", cert
    full, hasty = (
        json.loads(curl(shop, f"{url}/v1/events", *sending, "-d", f"@{stack.folder}/batch.json"))
        for _ in range(2)
    )
    assert (full["status"], "queue is full" in full["detail"]) == (429, True)
    assert (hasty["status"], "20 requests a second" in hasty["detail"]) == (429, True)
