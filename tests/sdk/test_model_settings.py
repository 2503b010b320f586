import subprocess
import sys

import pytest

from folkmoot.flow.config import Price
from folkmoot.flow.document import Document
from folkmoot.project.folder import Project
from folkmoot.protocols.budget import Purse
from folkmoot.sdk.metering import cost_of, reserved
from folkmoot.sdk.models import Models, client_factory
from folkmoot.wire.errors import FolkmootError

BODY = {"messages": [{"role": "user", "content": "Hello"}]}


def test_a_worker_imports_neither_openai_nor_mcp():
    code = "import sys, folkmoot_services.worker; sys.exit(len({'openai', 'mcp'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("  b: {local: x, fallback: [defalt]}", r":4: models.b.fallback: .*mean 'default'"),
        ("agents: {a: {owner: o, skills: {s: {prompt: p, model: big}}}}", ":4: .*no model 'big'"),
        ("agents: {a: {owner: o, skills: {s: {}}}}", "needs `rules`, a `prompt`"),
        (
            "agents: {a: {owner: o, skills: {s: {rules: [{then: 1}], tools: [t]}}}}",
            "needs a `prompt`",
        ),
        ("agents: {a: {owner: o, skills: {s: {prompt: p, ensure: output > 1}}}}", "a condition is"),
        ("agents: {a: {owner: o, run: 'a:b', skills: {s: {prompt: p}}}}", "one of `run`, `skills`"),
    ],
)
def test_a_mistake_is_named(line, words):
    with pytest.raises(FolkmootError, match=words):
        Document("folkmoot.yaml", f"version: 1\nmodels:\n  default: {{local: x}}\n{line}", {})


def test_a_cost_is_rounded_up_but_not_by_a_floats_error():
    assert cost_of(1, 0, Price(input=0.15)).micros == 1
    assert cost_of(100, 0, Price(input=0.07)).micros == 7


def test_all_of_several_answers_are_held_for_and_then_let_go():
    purse = Purse({"tokens": 106})
    with reserved(purse, {**BODY, "n": 4, "max_completion_tokens": 99}, Price()) as body:
        assert (body["max_completion_tokens"], purse.left) == (25, {"tokens": 0})
    assert purse.left == {"tokens": 106}


async def test_a_factory_stands_in_for_the_server(tmp_path):
    class Scripted:
        def __init__(self, key):
            self.key = key

        async def send(self, body, on_text=None):
            return {"choices": [{"message": {"content": self.key}}]}

    (tmp_path / "folkmoot.yaml").write_text("version: 1\nmodels: {big: {local: x}}")
    token = client_factory.set(Scripted)
    try:
        chat = await Models(Project(tmp_path), "agent").send("big", BODY, None)
    finally:
        client_factory.reset(token)
    assert (chat["choices"][0]["message"]["content"], chat["usage"]["estimated"]) == ("big", True)
