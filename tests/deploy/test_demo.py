import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from model_server import ModelServer

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("learned")


@pytest.fixture
def demo(tmp_path, cache):
    """Starts the demo against a model server, and checks that it leaves no process behind."""
    state = str(tmp_path / "state")

    def start(model, **settings):
        settings |= {"FOLKMOOT_STATE": state, "TRIAGE_CACHE": str(cache), "MODEL_URL": model.url}
        return subprocess.Popen(
            [sys.executable, "examples/triage/demo.py"],
            cwd=ROOT,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    yield start
    command = [sys.executable, "-m", "folkmoot", "-f", ROOT / "examples/triage", "down"]
    env = os.environ | {"FOLKMOOT_STATE": state}
    down = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert "not running" in down.stderr


def test_the_demo_answers_explains_verifies_and_stops(demo):
    with ModelServer(lambda body: "Thank you for writing.") as model:
        process = demo(
            model, TRIAGE_EXAMPLES="examples/triage/examples.csv", MODEL_API_KEY="never-shown"
        )
        out, _ = process.communicate()
    assert process.returncode == 0, out
    assert out.count("\n  reply ") == 3
    assert "verified: " in out
    assert f"MODEL_URL={model.url} " in out.partition("Try next")[2]
    assert "never-shown" not in out


def test_ctrl_c_stops_the_stack(demo):
    asked, interrupted = threading.Event(), threading.Event()

    def stall(body):
        asked.set()
        interrupted.wait(120)
        return "Too late."

    with ModelServer(stall) as model:
        process = demo(model)
        assert asked.wait(120)
        os.killpg(process.pid, signal.SIGINT)
        out, _ = process.communicate()
        interrupted.set()
    assert process.returncode == 130
    assert "Traceback" not in out
