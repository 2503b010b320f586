"""What earlier releases stored, opened by this one. `record.py` says what is in each."""

import asyncio
import json
import shutil
import tarfile
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest
from model_server import Fault, ModelServer
from stack import Stack, until

from folkmoot.audit.bundle import verify_bundle
from folkmoot.project.keys import load_root, root_file

HERE = Path(__file__).parent
RELEASES = sorted((HERE / "releases").glob("*.tar.xz"))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request):
    return request.param


@pytest.fixture
def stack(release, tmp_path):
    """Its processes' clocks are set to just after the recording, or its tasks would time out."""
    with tarfile.open(release) as packed:
        packed.extractall(folder := tmp_path / "project", filter="data")
    facts = json.loads((folder / "release.json").read_text())
    (tmp_path / "all").write_text(str(facts["timer_due"] - time.time()))
    with ModelServer(lambda _: Fault(400, "a recorded call was made again")) as model:
        clock = {"PYTHONPATH": str(HERE.parent / "clocks"), "SKEWS": str(tmp_path)}
        stack = Stack(folder, env={"MODEL_URL": model.url, **clock})
        stack.facts = facts
        stack.write("upgraded", "")
        yield stack


def test_its_bundle_verifies(stack):
    root = load_root(root_file(stack.project))
    assert verify_bundle((stack.folder / "bundle.zip").read_bytes(), root).verdict == "verified"


@pytest.mark.parametrize("source", ["state", "backup"])
async def test_its_tasks_resume_and_its_records_verify(stack, source, release, full):
    if not full and (release, source) != (RELEASES[0], "state"):
        pytest.skip("run with --full")
    if source == "backup":
        shutil.rmtree(stack.project.state)
        assert (restored := stack.cli("restore", "backup.zip")).code == 0, restored.err
    facts = stack.facts

    with stack:
        assert publish_paid(stack) == 202
        async with stack.connect() as moot, asyncio.timeout(120):
            await moot.approve("approval", by="lead")
            await moot.settle("doubt", happened=True, result="found")
            resumed = {id: await moot.wait(id) for id in facts["midway"]}
            assert {id: t.error or t.output for id, t in resumed.items()} == facts["midway"]

            ended = {id: await moot.get(id) for id in facts["ended"]}
            assert {id: [t.state, t.output] for id, t in ended.items()} == facts["ended"]
            assert (await moot.get("erased")).error.code == "erased"
            assert (await moot.publish("com.example.unheard", {"n": 1}, id="kept")).repeat
            assert (await moot.run("payment", "spent", id="again")).output == "paid spent"
            assert "Biscuit" in (await moot.run("recall", "spaniel", id="recall")).output

        verdicts = until(lambda: settled_verdicts(stack))
    wanted = dict.fromkeys([*resumed, *ended, "again", "recall"], "verified")
    assert (wanted | {"erased": "redacted"}).items() <= verdicts.items()
    deeds = Counter((stack.folder / "deeds").read_text().splitlines())
    assert [deed for deed, n in deeds.items() if n > 1 and not deed.startswith("stopped")] == []


def publish_paid(stack):
    event = {"specversion": "1.0", "id": "1", "source": "bank", "type": "com.example.paid"}
    request = urllib.request.Request(
        f"http://127.0.0.1:{stack.project.port('http')}/v1/events",
        json.dumps(event | {"data": {"order": 41}}).encode(),
        {
            "Content-Type": "application/cloudevents+json",
            "Authorization": f"Bearer {stack.facts['token']}",
        },
    )
    with DIRECT.open(request) as answer:
        return answer.status


def settled_verdicts(stack):
    verdicts = {
        line["task"]: line["verdict"] for line in stack.cli("verify", "--all", "--json").lines
    }
    return "incomplete" not in verdicts.values() and verdicts
