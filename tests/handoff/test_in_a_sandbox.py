"""`handoff: kv` as skills, journals and `check` see it, with a scripted model."""

import json
import textwrap

import pytest

from folkmoot.archive.store import Archive
from folkmoot.audit.account import explain
from folkmoot.audit.history import History
from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.cli.checking.check import find_mistakes
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.testing import Sandbox
from folkmoot.wire.errors import Code, FolkmootError

AGENTS = """
from folkmoot import Agent, Context

coder = Agent("coder")

@coder.skill
async def stubborn(question: str, ctx: Context) -> int:
    try:
        return await ctx.generate(question, output=int)
    except Exception:
        return -1

@coder.skill
async def streaming(question: str, ctx: Context) -> str:
    return "".join([text async for text in ctx.stream(question)])

@coder.skill
async def remote(question: str, ctx: Context) -> str:
    return await ctx.generate(question, model="remote")

@coder.skill
def silent(question: str) -> str:
    return "Fine."
"""
CONFIG = """
version: 1
models:
  default: {local: ./llama, fallback: [remote]}
  other: {local: ./qwen2}
  old: {local: ./gpt2}
  remote: {url: "http://127.0.0.1:9/v1"}
agents:
  coder: {run: "handoff_agents:coder", owner: a}
  writer:
    owner: b
    skills:
      solve: {prompt: "${input}"}
      check: {prompt: "Check: ${input}"}
      far: {prompt: "${input}", model: remote}
      unlike: {prompt: "${input}", model: other}
      ancient: {prompt: "${input}", model: old}
      ruled: {rules: [{then: 1}]}
flows:
  plain: {steps: {ask: solve}}
"""


def project(folder, **steps):
    for family in ("llama", "qwen2", "gpt2"):
        (folder / family).mkdir()
        (folder / family / "config.json").write_text(json.dumps({"model_type": family}))
    flows = "".join(f"  {name}: {{steps: {step}}}\n" for name, step in steps.items())
    (folder / "folkmoot.yaml").write_text(textwrap.dedent(CONFIG) + flows)
    (folder / "handoff_agents.py").write_text(AGENTS)
    return folder


async def test_only_the_last_answer_is_written_and_the_record_needs_no_model(tmp_path):
    flows = {
        "typed": "{review: stubborn, critic: check, handoff: kv}",
        "streamed": "{select: streaming, n: 3, handoff: kv}",
    }
    async with Sandbox(project(tmp_path, **flows), models={"default": ["7", "Eight."]}) as moot:
        for name, output, calls in (("typed", 7, 5), ("streamed", "Eight.", 4)):
            task = await moot.run(name, "What?")
            assert (task.state, task.output) == ("done", output)
            assert (await moot.verify(task.id)).verdict == "verified"
            with Archive.open(moot._stack.project.archive) as archive:
                record, root = archive.record(task.id), load_root(root_file(moot._stack.project))
            assert Counterfactual(Transcript(History(record, root)), WhatIf()).report().same
            events = explain(record, root).events
            made = [event.content for event in events if event.act == "generate"]
            assert [bool(each["completion"]["output_tokens"]) for each in made] == [
                *[False] * (calls - 1),
                True,
            ]
            earlier = [each["reply"]["handoff"]["handle"] for each in made[:-1]]
            assert made[-1]["prompt"]["handoff"]["after"] in earlier
            assert "pass" not in made[-1]["prompt"]["handoff"]


async def test_a_crash_after_any_entry_repeats_no_model_call(tmp_path):
    asked = []
    flow = "{review: solve, critic: check, rounds: 1, handoff: kv, latent: 0}"
    model = {"default": lambda body: asked.append(body) or f"Answer {len(body['messages'])}"}
    async with Sandbox(project(tmp_path, it=flow), models=model) as moot:
        first = await moot.run("it", "What?")
        calls = len(asked)
        for n in range(1, moot.appends + 1):
            asked.clear()
            moot.crash_after(moot.appends + n)
            assert (await moot.run("it", "What?")).output == first.output
            assert len(asked) == calls == 3


async def test_a_debater_reads_a_peers_cache_in_place_of_its_words(tmp_path):
    asked = []

    def model(body):
        asked.append(body)
        return "It is 2." if "seed" in body else "It is 1."

    flow = "{debate: solve, n: 2, rounds: 1, compare: number, handoff: kv}"
    async with Sandbox(project(tmp_path, it=flow), models={"default": model}) as moot:
        assert (await moot.run("it", "What?")).state == "done"
    (message,) = asked[-1]["messages"]
    assert [part["type"] for part in message["content"]] == ["text", "cache", "text"]
    assert "It is" not in json.dumps(message)


@pytest.mark.parametrize(
    ("skill", "code", "words"),
    [
        ("silent", Code.BAD_CONFIG, "no model gave it one"),
        ("remote", Code.BAD_CONFIG, "needs a local model"),
        ("solve", Code.MODEL_FAILED, "It is down"),
    ],
)
async def test_it_never_falls_back_to_text_or_to_another_model(tmp_path, skill, code, words):
    models = {"default": FolkmootError(Code.MODEL_FAILED, "It is down"), "remote": "Text."}
    flow = f"{{review: {skill}, handoff: kv, latent: 0}}"
    async with Sandbox(project(tmp_path, it=flow), models=models) as moot:
        task = await moot.run("it", "What?")
    assert (task.state, task.error.code) == ("failed", code)
    assert words in task.error.message


@pytest.mark.parametrize(
    ("step", "proposal"),
    [
        ("auto", {"skill": "solve", "patterns": ["select"]}),
        ("plan", {"all": [{"ask": "solve", "id": "a", "by": "select"}]}),
    ],
)
async def test_the_pattern_that_a_planner_chooses_goes_by_cache(tmp_path, step, proposal):
    flow = f"{{{step}: far, skills: solve, handoff: kv}}"
    models = {"remote": json.dumps(proposal), "default": json.dumps}
    async with Sandbox(project(tmp_path, it=flow), models=models) as moot:
        task = await moot.run("it", "What?")
        assert "Now give your answer." in task.output  # As is said after latent steps.
        assert (await moot.verify(task.id)).verdict == "verified"


async def test_auto_puts_no_pattern_by_cache_round_another(tmp_path):
    flow = "{auto: far, skills: solve, patterns: {select: {}, review: {handoff: kv}}}"
    proposal = json.dumps({"skill": "solve", "patterns": ["select", "review"]})
    models = {"remote": proposal, "default": ["Asked once."]}
    async with Sandbox(project(tmp_path, it=flow), models=models) as moot:
        assert (await moot.run("it", "What?")).output == "Asked once."


async def test_check_refuses_what_has_no_cache_to_hand_over(tmp_path):
    cases = {
        "{review: solve, critic: stubborn, handoff: kv}": None,
        "{review: far}": None,
        "{review: solve, critic: far, handoff: kv}": "writer.far asks 'remote', a `url` model",
        "{select: far, by: hidden}": "a `url` model",
        "{debate: [solve, unlike], handoff: kv}": "different weights: writer.solve on ./llama",
        "{select: ancient, handoff: kv}": "its architecture is gpt2",
        "{review: solve, critic: ruled, handoff: kv}": "writer.ruled asks no model",
        "{select: plain, handoff: kv}": "plain is a flow",
        "{auto: far, skills: [solve, plain], handoff: kv}": None,
        "{auto: solve, skills: [solve, far], handoff: kv}": "writer.far asks 'remote'",
        "{plan: solve, skills: ruled, patterns: {select: {by: hidden}}}": "ruled asks no model",
        "{auto: solve, skills: solve, patterns: {review: {critic: far, handoff: kv}}}": "far asks",
    }
    project(tmp_path, **{f"f{n}": step for n, step in enumerate(cases)})
    found = {each.path.split(".")[1]: each.what for each in await find_mistakes(Project(tmp_path))}
    wanted = {f"f{n}": words for n, words in enumerate(cases.values()) if words}
    assert found.keys() == wanted.keys()
    assert all(words in found[name] for name, words in wanted.items()), found
