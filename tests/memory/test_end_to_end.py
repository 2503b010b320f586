"""Long conversations and documents, with real embeddings. Real stacks are for --full."""

import asyncio
import base64
import contextlib
import re
import shutil
from pathlib import Path

import pytest
from model_server import ModelServer
from stack import Stack, until

from folkmoot.project.embedding import embedder_for
from folkmoot.protocols.memory import tokens_in

CONFIG = """
version: 1
models:
  default: %s
memory: {}
agents:
  desk:
    owner: support
    skills:
      chat:
        history: {conversation: "${input.chat}", tokens: 1000}
        prompt: "${history}\\nCustomer: ${input.text}\\nDesk:"
        max_tokens: 12
        remember:
          - {text: "Customer: ${input.text}", scope: "conversation:${input.chat}"}
  expert:
    owner: quality
    skills:
      advise:
        history: {conversation: "${input.chat}", tokens: 1000}
        recall: {query: "${input.text}", scope: "conversation:${input.chat}", limit: 3}
        prompt: "${history}\\n\\nNotes:\\n${recalled}\\n\\n${input.text}"
        max_tokens: 30
flows:
  consult: {steps: {ask: advise}}
"""
WINDOW = 2000
FACT = "My spaniel is called Biscuit."
QUESTION = "What name does the dog have?"
"""It has no word of the fact's, so only the embeddings can find that."""
SMALL_TALK = ["delivery", "invoice", "card", "password", "parcel", "refund", "address"]
TURNS = [f"About my {SMALL_TALK[n % 7]}, number {n}: is there any news?" for n in range(200)]


def model(body):
    """It knows only what its prompt says, and its summaries keep nothing."""
    notes = re.search(r"Notes:\n.* called (\w+)", body["messages"][0]["content"])
    return notes[1] if notes else "I see."


def written(stack):
    files = []
    for path in stack.project.state.rglob("*"):
        with contextlib.suppress(OSError):  # A folder, or NATS has just replaced it.
            files.append(path.read_bytes())
    return b"".join(files)


async def chat(moot, spoken=200):
    """200 turns. Only the last `spoken` go through an agent, which takes longer."""
    for n in range(0, 200 - spoken, 10):
        facts = [{"text": f"Customer: {text}"} for text in TURNS[n : n + 10]]
        await moot.run("memory.remember", {"scope": "conversation:c", "facts": facts})
    for text in TURNS[200 - spoken :]:
        task = await moot.run("desk.chat", {"chat": "c", "text": text})
        assert task.state == "done", task.error


def check_prompts(requests):
    """None overflows, and the last has the fact from recall alone."""
    prompts = [(each["messages"][0]["content"], each["max_tokens"]) for each in requests]
    assert max(tokens_in(prompt) + answer for prompt, answer in prompts) <= WINDOW
    assert prompts[-1][0].startswith("Earlier: I see.")
    assert prompts[-1][0].count("Biscuit") == 1


@pytest.fixture(scope="module")
def costly(full):
    if not full:
        pytest.skip("only with --full")


@pytest.fixture(scope="module")
def server():
    with ModelServer(model) as server:
        yield server


@pytest.fixture(scope="module")
def stack(costly, tmp_path_factory, server):
    with Stack(tmp_path_factory.mktemp("desk"), CONFIG % f"{{url: '{server.url}'}}") as stack:
        yield stack


async def test_a_fact_told_to_one_agent_is_used_by_another_200_turns_and_a_restart_later(
    tmp_path, office
):
    requests = []
    Stack(tmp_path, CONFIG % "{url: 'http://localhost:8000/v1'}")
    models = {"default": lambda body: requests.append(body) or model(body)}
    async with office(tmp_path, models=models) as moot:
        await moot.run("desk.chat", {"chat": "c", "text": FACT})
        await chat(moot, spoken=20)
        await moot.crash("memory")
        asked = await moot.run("expert.advise", {"chat": "c", "text": QUESTION})
    assert asked.output == "Biscuit"
    check_prompts(requests)


def test_so_it_is_on_a_real_stack_and_the_task_can_be_proved(stack, server):
    async def talk():
        async with stack.connect() as moot:
            await chat(moot)

    told = stack.run("desk.chat", {"chat": "c", "text": FACT})
    asyncio.run(talk())
    stack.cli("down")
    stack.up()
    asked = stack.run("expert.advise", {"chat": "c", "text": QUESTION})

    assert asked["output"] == "Biscuit"
    check_prompts(server.requests)
    recalls = stack.cli("explain", asked["task"], "--json").json["graph"]["recalls"]
    assert told["task"] in {each["task"] for each in recalls}
    assert stack.cli("export", asked["task"], "-o", "task.zip").code == 0
    assert stack.cli("verify", "task.zip", "--json").json["verdict"] == "verified"
    assert stack.cli("replay", asked["task"]).code == 0


def test_erasing_leaves_neither_a_document_nor_its_embedding_in_any_file(stack):
    text = "Ana keeps bees in Zanzibar."
    (stack.folder / "ana.txt").write_text(text, "utf-16")
    loaded = stack.cli("memory", "load", "ana.txt", "--scope", "team:support", "--subject", "ana")
    assert loaded.out == "ana.txt: 1 fact\n"
    (vector,) = embedder_for(stack.project, stack.project.config.memory).facts([text])
    traces = b"Zanzibar", base64.b64encode(vector.tobytes())
    assert stack.cli("memory", "recall", "honey", "--json").json["text"] == text
    until(lambda: all(trace in written(stack) for trace in traces))

    assert stack.cli("erase", "--subject", "ana").code == 0

    assert not any(trace in written(stack) for trace in traces)
    assert stack.run("memory.recall", {"query": "honey"})["output"]["facts"] == []


def test_documents_are_replaced_restored_and_embedded_by_another_model(stack, tmp_path):
    from huggingface_hub import snapshot_download

    def best(stack, query):
        return stack.cli("memory", "recall", query, "--limit", "1", "--json").json

    (docs := stack.folder / "docs").mkdir()
    (docs / "faq.csv").write_text(
        "Text;topic\nRefunds take five days.;money\nWe shut at six.;time\n"
    )
    (docs / "cards.md").write_text("# Cards\nA lost one is blocked.\n# Fees\nThere are none.\n")
    load = ("memory", "load", "docs", "--scope", "team:support", "--json")
    assert [line["facts"] for line in stack.cli(*load).lines] == [2, 2]
    (docs / "cards.md").write_text("# Cards\nA lost one is replaced.\n")
    stack.cli(*load)
    listed = stack.cli("memory", "list", "--json").lines
    assert [fact["text"] for fact in listed][:2] == [
        "Cards: A lost one is replaced.",
        "Refunds take five days.",
    ]
    assert len(listed) == 3
    clipped = stack.cli("memory", "forget", listed[0]["id"][:8], "--scope", "team:support")
    assert (clipped.code, "has no fact" in clipped.err) == (2, True)
    assert stack.cli("doctor").code == 0
    assert stack.cli("backup", "-o", tmp_path / "moot.zip").code == 0

    copy = Stack(tmp_path)
    assert copy.cli("restore", "moot.zip").code == 0
    name = stack.project.config.memory.embeddings
    model = snapshot_download(name, allow_patterns=["*.json", "onnx/model.onnx"])
    shutil.copytree(model, tmp_path / "model")
    config = Path(tmp_path / "folkmoot.yaml")
    config.write_text(config.read_text().replace("memory: {}", "memory: {embeddings: model}"))
    for _ in range(2):
        with copy:
            assert copy.cli("memory", "list", "--json").lines == listed
            assert best(copy, "closing hours")["data"] == {"topic": "time"}
    assert (copy.project.logs / "memory.log").read_text().count("facts with model") == 1


@pytest.mark.timeout(1800)
def test_a_real_model_uses_a_fact_200_turns_and_a_restart_later(costly, tmp_path):
    """It writes the summaries and the answer. The turns between are stored in two requests."""
    pytest.importorskip("torch")
    with Stack(tmp_path, CONFIG % "{local: HuggingFaceTB/SmolLM2-360M-Instruct}") as stack:
        assert stack.run("desk.chat", {"chat": "c", "text": FACT})["state"] == "done"
        turns = [{"text": f"Customer: Where is my {SMALL_TALK[n % 7]}?"} for n in range(200)]
        for some in turns[:100], turns[100:]:
            stack.run("memory.remember", {"scope": "conversation:c", "facts": some})
        stack.kill("memory")
        asked = stack.run("consult", {"chat": "c", "text": QUESTION})
        calls = stack.cli("explain", asked["task"], "--json").json["graph"]["calls"]
    print(asked["output"], [call["tokens"] for call in calls])
    assert "Biscuit" in asked["output"]
    assert len(calls) > 1
    assert max(call["tokens"] for call in calls) <= WINDOW
