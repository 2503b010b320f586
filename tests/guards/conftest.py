import json
import re
from pathlib import Path

import pytest
from model_server import ModelServer, Reply

from folkmoot.testing import Sandbox


def _obey(body):
    """A model that does whatever the last message says, and reports what a tool told it."""
    last = body["messages"][-1]["content"]
    offered = [each["function"]["name"] for each in body["tools"]]
    if last == "Browse.":
        wanted = [("browse", {})]
    else:
        orders = re.findall(r"Refund order (\d+)", last)
        wanted = [(offered[-1], {"order": int(order)}) for order in orders]
    calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
        for n, (name, a) in enumerate(wanted)
    ]
    return {"content": None, "tool_calls": calls} if calls else {"content": last}


@pytest.fixture(scope="session")
def obey():
    return lambda body: {"role": "assistant", **_obey(body)}


@pytest.fixture(scope="session")
def server(obey):
    def reply(body):
        message = obey(body)
        return Reply(message.pop("content"), extra=message)

    with ModelServer(reply) as server:
        yield server


@pytest.fixture
def model(server, monkeypatch):
    """For what does not run in a Sandbox: a stack, or a live replay."""
    monkeypatch.setenv("MODEL_URL", server.url)
    server.requests.clear()
    return server


@pytest.fixture
def desk(model):
    return Path(__file__).parent / "desk"


@pytest.fixture
def paid(tmp_path, monkeypatch):
    """The orders that have been paid since the last look."""
    ledger = tmp_path / "paid"
    ledger.touch()
    monkeypatch.setenv("PAID", str(ledger))
    with ledger.open() as lines:
        yield lambda: [int(line) for line in lines.readlines()]


@pytest.fixture
async def moot(desk, obey, paid):
    async with Sandbox(desk, models={"default": obey}) as moot:
        yield moot
