"""The manifests, as kustomize renders them for the triage example."""

import base64
import re
import shutil
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import yaml
from containers import ROOT, compose, tool
from stack import Stack

MANIFESTS = ROOT / "deploy/kubernetes"
SERVICES = entry_points(group="folkmoot.services").names - {"worker"}
DEPLOY = ("deploy", "kubernetes", "--source", ROOT, "--image")
IMAGE = "registry.example.com:5000/triage:7"


@pytest.fixture(scope="module")
def triage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    shutil.copytree(ROOT / "examples/triage", folder / "p", ignore=shutil.ignore_patterns(".*"))
    with (folder / "p/folkmoot.yaml").open("a") as config:
        config.write("memory: {}\n")
    return Stack(folder / "p", env={"FOLKMOOT_STATE": str(folder / "state"), "MODEL_URL": ""})


def render(project):
    made = project.cli(*DEPLOY, IMAGE)
    assert made.code == 0, made.err
    text = tool("kubectl", "kustomize", project.env["FOLKMOOT_STATE"])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


@pytest.fixture(scope="module")
def rendered(triage):
    return render(triage)


def pods(rendered):
    return {
        name: each["spec"]["template"]["spec"]
        for (kind, name), each in rendered.items()
        if kind == "Deployment"
    }


def files_of(rendered, pod, container):
    """What the Secrets put in a container, by path."""
    secrets, found = {each["name"]: each.get("secret") for each in pod["volumes"]}, {}
    for mount in container["volumeMounts"]:
        if secret := secrets[mount["name"]]:
            held = rendered.get(("Secret", secret["secretName"]), {"data": {}})["data"]
            assert held or secret["optional"]
            found |= {Path(mount["mountPath"], k): base64.b64decode(v) for k, v in held.items()}
    return found


def test_each_process_gets_exactly_its_own_keys(triage, rendered):
    state, served = Path(triage.env["FOLKMOOT_STATE"]), set()
    for pod in pods(rendered).values():
        (container,) = pod["containers"]
        served.add(name := container["command"][-1])
        assert files_of(rendered, pod, container) == {
            "/state" / path.relative_to(state): path.read_bytes()
            for path in (state / "keys" / name).iterdir()
        }
    assert served == SERVICES | triage.project.config.agents.keys()


def test_neither_the_authority_nor_the_operator_goes_to_the_cluster(triage, rendered):
    state = Path(triage.env["FOLKMOOT_STATE"])
    kept = [*state.glob("authority/**/*.json"), *state.glob("keys/operator/*")]
    sent = {
        base64.b64decode(v) for each in rendered.values() for v in each.get("data", {}).values()
    }
    assert kept
    assert not sent & {path.read_bytes() for path in kept}


def test_every_pod_is_confined_probed_and_runs_the_projects_image(rendered):
    for name, pod in pods(rendered).items():
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
        for each in (container, *pod.get("initContainers", ())):
            assert each["image"] == IMAGE + "-inference" * (name == "inference")
            assert each["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    for (kind, name), each in rendered.items():
        assert re.fullmatch(r"[a-z0-9.-]+", name)
        if kind == "Service":
            labels = rendered["Deployment", name]["spec"]["template"]["metadata"]["labels"]
            assert each["spec"]["selector"] == labels


def test_a_new_token_reaches_the_gateway_and_replaces_no_other_pod(triage, rendered):
    assert triage.cli("keys", "token", "desk").code == 0
    again = render(triage)
    before, after = pods(rendered), pods(again)
    assert {name for name in after if after[name] != before[name]} == {"gateway"}
    held = files_of(again, after["gateway"], *after["gateway"]["containers"])
    assert Path("/state/keys/gateway/tokens/desk.json") in held
    assert triage.cli("keys", "revoke", "desk").code == 0


def test_the_cluster_runs_the_versions_that_compose_does(rendered):
    services = compose("--profile", "vllm")
    values = (MANIFESTS / "nats-values.yaml").read_text()
    assert (
        f"nats:{yaml.safe_load(values)['container']['image']['tag']}" == services["nats"]["image"]
    )
    assert f"image: {services['vllm']['image']}\n" in (MANIFESTS / "vllm.yaml").read_text()
    included = set(re.findall(r"include: \.\./nats-access/(\S+)", values))
    assert included == rendered["Secret", "nats-access"]["data"].keys()


@pytest.mark.parametrize(
    ("state", "image", "said"),
    [("", IMAGE, "keys of its own"), ("inner", IMAGE, "into the image"), ("", "a:1/b", "NAME:TAG")],
)
def test_what_would_leak_keys_or_cannot_be_pulled_is_refused(tmp_path, state, image, said):
    refused = Stack(tmp_path, "version: 1", {"FOLKMOOT_STATE": state}).cli(*DEPLOY, image)
    assert refused.code == 2
    assert said in refused.err
    assert [path.name for path in tmp_path.iterdir()] == ["folkmoot.yaml"]
