"""Redaction. The tests of personal data need the `redaction` extra, and skip without it."""

import json
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import FolkmootError
from folkmoot.cli.checking.check import find_mistakes
from folkmoot.project import redaction
from folkmoot.project.folder import Project
from folkmoot.project.redaction import Redactor
from folkmoot.testing import Sandbox

KEY = "sk-" + "a1B2" * 8
SECRETS = Redactor(["secrets"])
CONFIG = """
version: 1
models:
  default: {local: scripted, redact: %(kinds)s}
  inside: {local: scripted, fallback: [default]}
memory: {embeddings: none}
agents:
  front: {run: "leaky:front", owner: support, redact: %(kinds)s}
  partner:
    owner: elsewhere
    skills:
      echo: {rules: [{then: "${input}"}]}
      chat: {prompt: "${input}"}
      private_chat: {prompt: "${input}", model: inside}
"""
AGENTS = """
from folkmoot import Agent, Context, FolkmootError

front = Agent("front")

@front.skill
async def spread(text: str, ctx: Context) -> str:
    await ctx.ask("partner.echo", {"text": text})
    await ctx.emit("heard", text)
    await ctx.memory.remember(text)
    await ctx.progress(text)
    return text

@front.skill
def complain(text: str) -> None:
    raise FolkmootError("no", text, data=[text])
"""

needs_presidio = pytest.mark.skipif(
    not find_spec("presidio_analyzer"), reason="the `redaction` extra is not installed"
)


def project(folder, kinds):
    (folder / "folkmoot.yaml").write_text(CONFIG % {"kinds": kinds})
    (folder / "leaky.py").write_text(AGENTS)
    return folder


@pytest.mark.parametrize(
    ("kinds", "private", "placeholder"),
    [
        ("secrets", KEY, "<SECRET>"),
        pytest.param("[emails, cards]", "ann@shop.test", "<EMAIL_ADDRESS>", marks=needs_presidio),
    ],
)
async def test_nothing_reaches_a_model_or_another_owner(tmp_path, kinds, private, placeholder):
    said, redacted, prompts, progress = f"Use {private} now", f"Use {placeholder} now", [], []

    def down(body):
        prompts.append(body["messages"][-1]["content"])
        return FolkmootError("model_failed", "it is down")

    models = {"default": lambda body: body["messages"][-1]["content"], "inside": down}
    async with Sandbox(project(tmp_path, kinds), models=models) as moot:
        task = await moot.run("front.spread", said, progress=progress.append)
        assert (task.output, progress[0].value) == (redacted, redacted)
        assert (await moot.verify(task.id)).verdict == "verified"
        error = (await moot.run("front.complain", said)).error
        assert (error.message, error.data) == (redacted, [redacted])

        def holding(text):
            streams = moot._stack.broker.streams.items()
            return {n for n, s in streams for m in s.messages.values() if text.encode() in m.data}

        others = {"JOURNAL_partner", "JOURNAL_coordinator", "JOURNAL_memory"}
        assert others <= holding(redacted)
        assert not others & holding(private)

        assert (await moot.run("partner.chat", said)).output == redacted
        assert (await moot.run("partner.private_chat", said)).output == redacted
        assert prompts == [said]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"key {KEY}.", "key <SECRET>."),
        ("AKIA" + "ABCD" * 4, "<SECRET>"),
        ("postgres://ann:p@ss@db/shop", "postgres://ann:<SECRET>@db/shop"),
        ("Authorization: Bearer abc123def456", "Authorization: Bearer <SECRET>"),
        ('{"db_password": "two words", "n": 1}', '{"db_password": "<SECRET>", "n": 1}'),
        ("My password is hunter2 again", "My password is <SECRET> again"),
        ("a\\n" + "ghp_" + "x" * 36, "a\\n<SECRET>"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\nMIIE\ncut short", "<SECRET>"),
        *((same, same) for same in ("My password is not working", "a basic question", "spin: 3")),
    ],
)
async def test_secrets_are_found_by_their_form_or_their_name(text, left):
    assert await SECRETS.value(text) == left


async def test_a_field_that_is_named_as_a_secret_goes_whole():
    value = {"pin": 1234, "credentials": {"user": "ann"}, "max_tokens": 5, KEY: 1}
    assert await SECRETS.value(value) == {
        "pin": "<SECRET>",
        "credentials": {"user": "<SECRET>"},
        "max_tokens": 5,
        "<SECRET>": 1,
    }


_WITH_A_KEY = st.recursive(
    st.builds("{} {} {}".format, st.text(), st.just(KEY), st.text()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(_WITH_A_KEY)
async def test_no_key_survives_wherever_it_is(value):
    assert KEY[3:] not in json.dumps(await SECRETS.value([value, json.dumps(value)]))


async def test_a_chat_keeps_its_frame_and_one_that_cannot_be_read_is_not_sent():
    call = {"name": "log_in", "arguments": json.dumps({"password": "x"})}
    message = {"role": "assistant", "tool_calls": [{"type": "function", "function": call}]}
    (sent,) = (await SECRETS.chat({"messages": [message]}))["messages"]
    assert json.loads(sent["tool_calls"][0]["function"]["arguments"]) == {"password": "<SECRET>"}

    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    with pytest.raises(FolkmootError, match="cannot be redacted"):
        await SECRETS.chat({"messages": [picture]})


async def test_without_presidio_check_says_so_and_nothing_is_sent(tmp_path, monkeypatch):
    monkeypatch.setattr(redaction, "find_spec", lambda _: None)
    mistakes = await find_mistakes(Project(project(tmp_path, "personal")))
    assert [each.place for each in mistakes if "`redaction` extra" in each.remedy] == [
        ("models", "default", "redact"),
        ("agents", "front", "redact"),
    ]
    with pytest.raises(FolkmootError, match="needs Presidio"):
        await Redactor(["emails"]).value("ann@shop.test")


@needs_presidio
async def test_personal_data_is_found_however_far_into_a_text():
    private = {
        "ann@shop.test": "EMAIL_ADDRESS",
        "4111 1111 1111 1111": "CREDIT_CARD",
        "GB82 WEST 1234 5698 7654 32": "IBAN_CODE",
        "+44 20 7946 0958": "PHONE_NUMBER",
        "192.0.2.17": "IP_ADDRESS",
    }
    redactor = Redactor(["emails", "cards", "ibans", "phones", "ips"])
    for filler in "", "so " * 1331:
        for text, kind in private.items():
            assert await redactor.value(f"{filler}{text}, please") == f"{filler}<{kind}>, please"


@needs_presidio
async def test_names_and_places():
    if error := (redactor := Redactor(["personal"])).lack():
        pytest.skip(error.message)
    said = await redactor.value({"text": "Maria Gonzalez moved to Chicago.", "order": 7})
    assert said == {"text": "<PERSON> moved to <LOCATION>.", "order": 7}
