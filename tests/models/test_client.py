import asyncio
import json
import logging
import subprocess
import sys
import threading
import time
import traceback
from contextlib import aclosing
from dataclasses import asdict
from email.utils import formatdate

import pytest
from model_server import HANG_UP, Fault, ModelServer, Raw, Reply, calling, delta, events, in_turn
from stack import own_ports

from folkmoot.models import Completion, Endpoint, ModelClient, cached_tokens
from folkmoot.wire.errors import Code, FolkmootError

PROMPT = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 20}


async def send(url, prompt=PROMPT, *, on_text=None, name="", api_key="", **options):
    async with aclosing(ModelClient(Endpoint(url, name, api_key), **options)) as client:
        return await client.send(prompt, on_text)


async def complete(url, **options):
    return Completion.of(await send(url, **options))


async def failure(url, **options):
    with pytest.raises(FolkmootError) as caught:
        await complete(url, **options)
    assert caught.value.code == Code.MODEL_FAILED
    assert caught.value.remedy
    return caught.value


def test_importing_the_package_does_not_import_openai():
    code = "import sys, folkmoot.models; sys.exit('openai' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_a_prompt_is_sent_and_its_answer_is_plain_json():
    with ModelServer(in_turn("Hi")) as server:
        completion = await complete(server.url, name="m")
    assert json.loads(json.dumps(asdict(completion))) == asdict(completion)
    assert completion == Completion("Hi", "m", 10, 5, "stop", estimated=False)
    assert server.requests == [{"model": "m", **PROMPT}]


async def test_without_a_name_the_first_listed_model_is_asked():
    with ModelServer(in_turn("Hi"), models=("first", "second")) as server:
        assert (await complete(server.url.removesuffix("/v1"))).model == "first"


async def test_a_server_without_models_is_named():
    with ModelServer(in_turn("Hi"), models=()) as server:
        assert f"{server.url} lists no models" in str(await failure(server.url))


@pytest.mark.parametrize(("api_key", "sent"), [("", None), ("ours", "Bearer ours")])
async def test_nothing_is_taken_from_openai_settings(monkeypatch, api_key, sent):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    with ModelServer(in_turn("Hi")) as server:
        await complete(server.url, api_key=api_key)
    assert server.headers[0].get("authorization") == sent
    assert "ambient" not in str(server.headers)


async def test_a_local_server_is_not_reached_through_a_proxy(monkeypatch):
    with ModelServer(in_turn("proxy")) as proxy, ModelServer(in_turn("direct")) as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert (await complete(server.url)).text == "direct"


@pytest.mark.parametrize(
    ("userinfo", "api_key", "sent"),
    [("", "hunter2", "Bearer hunter2"), ("ada:hunter2@", "", "Basic YWRhOmh1bnRlcjI=")],
)
async def test_credentials_are_sent_but_never_shown(caplog, userinfo, api_key, sent):
    caplog.set_level(logging.DEBUG)
    with ModelServer(in_turn(Fault(401, f"hunter2 is wrong, in {sent}"))) as server:
        error = await failure(server.url.replace("//", f"//{userinfo}"), api_key=api_key)
    assert server.headers[0]["authorization"] == sent
    shown = "".join(traceback.format_exception(error)) + caplog.text
    assert "hunter2" not in shown
    assert sent not in shown


@pytest.mark.parametrize(
    "fault",
    [
        HANG_UP,
        Fault(500),
        Fault(429, headers={"Retry-After": "soon"}),
        Raw("<h1>Bad Gateway</h1>", 502),
        Raw('{"choices": [', headers={"Content-Length": 100}),
    ],
)
async def test_a_passing_fault_is_retried(fault):
    with ModelServer(in_turn(fault, "Hi")) as server:
        assert (await complete(server.url)).text == "Hi"
    assert len(server.requests) == 2


async def test_a_call_rides_out_a_restart():
    server = ModelServer(in_turn(HANG_UP), models=("old",))
    (server.port,) = own_ports("model").values()  # So that nobody is given it in between.
    with server:
        call = asyncio.create_task(complete(server.url))
        while not server.requests:
            await asyncio.sleep(0.01)
    assert "could not be reached" in str(await failure(server.url, patience=0.3))
    server.script, server.models = in_turn("Back"), ("new",)
    with server:
        completion = await call
    assert (completion.text, completion.model) == ("Back", "new")


async def test_retry_after_is_honoured():
    arrivals = []

    def script(body):
        arrivals.append(time.monotonic())
        return "Hi" if arrivals[1:] else Fault(429, headers={"Retry-After": "0.5"})

    with ModelServer(script) as server:
        await complete(server.url)
    assert arrivals[1] - arrivals[0] >= 0.5


@pytest.mark.parametrize(
    "wait", ["86400", formatdate(time.time() + 86400, usegmt=True)], ids=["s", "date"]
)
async def test_a_wait_beyond_our_patience_fails_at_once(wait):
    with ModelServer(in_turn(Fault(429, headers={"Retry-After": wait}))) as server:
        assert "asked for a wait" in str(await failure(server.url))
    assert len(server.requests) == 1


async def test_a_lasting_fault_ends_in_one_error_with_the_cause_and_the_place():
    with ModelServer(in_turn(Fault(503, "Out of memory"))) as server:
        error = await failure(server.url, name="big", patience=0.3)
    assert error.message == (
        f"The model server at {server.url}, asked for big, answered HTTP 503 "
        f"(tried {len(server.requests)} times): Out of memory"
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault(400, "Too much", "context_length_exceeded"), "Shorten the prompt"),
        (Fault(400, "This model's maximum context length is 8 tokens"), "Shorten the prompt"),
        (Fault(500, "the request exceeds the available context size"), "Shorten the prompt"),
        (Fault(429, "Pay up", "insufficient_quota"), "Add credit"),
        (Fault(401), "API key"),
        (Fault(404), "model's name"),
        (Fault(400, "Bad schema"), "Bad schema"),
        (Raw("<html>Welcome</html>"), "other than a chat completion"),
        (Raw('{"choices": []}'), "other than a chat completion"),
        (Reply(None, extra={"refusal": "I would rather not"}), "I would rather not"),
    ],
)
async def test_what_would_fail_again_is_not_retried(fault, words):
    with ModelServer(in_turn(fault)) as server:
        assert words in str(await failure(server.url))
    assert len(server.requests) == 1


async def test_a_prompt_that_is_not_unicode_is_a_clear_error():
    with ModelServer(in_turn("Hi")) as server:
        error = await failure(server.url, prompt={"messages": [{"content": "\ud800"}]})
    assert "surrogate" in error.message


async def test_a_silent_server_times_out():
    over = threading.Event()
    with ModelServer(lambda body: over.wait() and HANG_UP) as server:
        assert "no answer in 0.2 s" in str(await failure(server.url, timeout=0.2))
        over.set()


@pytest.mark.parametrize("usage", [None, (0, 0), (7, None), (-1, 3)])
async def test_missing_usage_is_estimated_and_marked(usage):
    with ModelServer(in_turn(Reply("", usage=usage))) as server:
        completion = await complete(server.url)
    assert completion.estimated
    assert completion.input_tokens > 0
    assert completion.output_tokens > 0


@pytest.mark.parametrize(
    "reply",
    [
        Reply(None, extra={"reasoning": "42"}),
        Reply("\n", extra={"reasoning_content": "42"}),
        Reply("42", extra={"reasoning": "Six sevens"}),
        Reply([{"type": "text", "text": "4"}, {"type": "text", "text": "2"}]),
    ],
)
async def test_the_answer_is_found_wherever_the_server_puts_it(reply):
    with ModelServer(in_turn(reply)) as server:
        assert (await complete(server.url)).text == "42"


async def test_a_server_that_ignores_n_is_asked_for_the_rest():
    with ModelServer(lambda body: f"seed {body['seed']}") as server:
        chat = await send(server.url, {**PROMPT, "n": 3, "seed": 7})
    assert [choice["index"] for choice in chat["choices"]] == [0, 1, 2]
    assert len({choice["message"]["content"] for choice in chat["choices"]}) == 3
    assert chat["usage"]["total_tokens"] == 45


async def test_log_probabilities_are_finite_or_plainly_absent():
    tokens = [{"token": "a", "logprob": p} for p in (-0.5, float("-inf"), float("nan"), None)]
    logprobs = {"content": [{**tokens[1], "top_logprobs": tokens}]}
    reply = Raw(json.dumps({"choices": [{"message": {"content": "a"}, "logprobs": logprobs}]}))
    with ModelServer(in_turn(reply, "a")) as server:
        odd, bare = [await send(server.url, {**PROMPT, "logprobs": True}) for _ in range(2)]
    (token,) = odd["choices"][0]["logprobs"]["content"]
    assert [each["logprob"] for each in (token, *token["top_logprobs"])] == [
        -9999,
        -0.5,
        *[-9999] * 3,
    ]
    assert bare["choices"][0]["logprobs"] is None


@pytest.mark.parametrize("usage", [(10, 5), None])
async def test_streamed_usage_is_asked_for_or_else_estimated(usage):
    heard = []
    with ModelServer(in_turn(Reply("One two", usage=usage))) as server:
        completion = await complete(server.url, on_text=heard.append)
    assert (heard, completion.text) == (["One", " two"], "One two")
    assert completion.estimated == (usage is None)
    assert completion.output_tokens == 5 if usage else completion.output_tokens > 0


async def test_a_streamed_tool_call_is_put_together():
    call = calling("add", {"a": 1})
    with ModelServer(in_turn(call)) as server:
        chat = await send(server.url, on_text=print)
    assert chat["choices"][0]["message"]["tool_calls"] == call.extra["tool_calls"]


async def test_a_server_that_does_not_stream_still_answers():
    with ModelServer(in_turn(Raw('{"choices": [{"message": {"content": "Hi"}}]}'))) as server:
        assert (await complete(server.url, on_text=print)).text == "Hi"


@pytest.mark.parametrize(
    "cut",
    [
        events(delta(content="Half")),
        events(delta(content="Half"), {"error": {"message": "Out of memory"}}),
        Raw(
            events(delta(content="Half")).body,
            headers={"Content-Type": "text/event-stream", "Content-Length": 999},
        ),
    ],
    ids=["ends", "error", "dies"],
)
async def test_a_broken_stream_is_retried_only_until_it_has_said_something(cut):
    heard = []
    with ModelServer(in_turn(events(delta(role="assistant")), cut, "Whole")) as server:
        await failure(server.url, on_text=heard.append)
    assert (heard, len(server.requests)) == (["Half"], 2)


@pytest.mark.parametrize(("said", "cached"), [(8, 8), (None, 0), (-1, 0), (10**30, 10)])
async def test_cached_tokens_are_read_and_never_exceed_the_prompt(said, cached):
    usage = {"prompt_tokens": 10, "prompt_tokens_details": {"cached_tokens": said}}
    reply = Raw(json.dumps({"choices": [{"message": {"content": "a"}}], "usage": usage}))
    with ModelServer(in_turn(reply)) as server:
        assert cached_tokens(await send(server.url)) == cached
