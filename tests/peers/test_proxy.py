"""The contract between a proxied agent and its HTTP service."""

import asyncio
import gzip
import socket

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from folkmoot.testing import Sandbox

CONFIG = """
version: 1
agents:
  pricer:
    owner: sales
    proxy: "${env:SERVICE}/api/"
    token: s3cret
    skills:
      anything: {}
      quote:
        input: {sku: string}
        output: {cents: integer}
        rules: [{if: "${input.sku == 'sample'}", then: {cents: 0}}]
  writer: {owner: sales, proxy: "${env:SERVICE}", briefed: true, skills: {draft: {}}}
flows:
  reviewed: {steps: {review: anything, critic: anything, rounds: 1}}
  briefed: {steps: {review: draft, critic: anything, rounds: 1}}
  twice: {steps: [{ask: anything, retry: 1}, {ask: anything, with: "${input}"}]}
"""


class Service:
    """Gives the answers that it is handed, and then the last again."""

    def __init__(self):
        self.answers = [JSONResponse({"cents": 250})]
        self.requests = []
        self.app = Starlette(routes=[Route("/{path:path}", self.take, methods=["GET", "POST"])])

    async def take(self, request):
        request.state.body = await request.json()
        self.requests.append(request)
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        return answer if isinstance(answer, Response) else await answer(request)

    @property
    def keys(self):
        return [request.headers["idempotency-key"] for request in self.requests]


@pytest.fixture
def service():
    return Service()


@pytest.fixture
async def moot(tmp_path, service, listen):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    async with Sandbox(tmp_path, env={"SERVICE": await listen(service.app)}) as moot:
        yield moot


async def test_a_skill_is_a_post_of_its_input_and_the_answer_is_signed(moot, service):
    task = await moot.run("quote", {"sku": "é"}, id="order é")

    (request,) = service.requests
    assert task.output == {"cents": 250}
    assert (request.url.path, request.state.body) == ("/api/quote", {"sku": "é"})
    assert request.headers["authorization"] == "Bearer s3cret"
    assert request.headers["folkmoot-task"] == "order%20%C3%A9"
    assert [len(part) for part in request.headers["traceparent"].split("-")] == [2, 32, 16, 2]
    assert (await moot.verify(task.id)).verdict == "verified"


async def test_the_skills_own_schemas_and_rules_stand_before_the_service(moot, service):
    assert (await moot.run("quote", {"sku": "sample"})).output == {"cents": 0}
    assert (await moot.run("quote", {"sku": 1})).error.code == "invalid_input"
    assert service.requests == []

    service.answers = [JSONResponse({"cents": "many"})]
    error = (await moot.run("quote", {"sku": "a"})).error
    assert (error.code, len(service.requests)) == ("invalid_output", 1)
    assert "cents: 'many' is not of type 'integer'" in error.message


async def test_all_tries_of_a_step_share_a_key_that_no_other_step_has(moot, service):
    service.answers = [Response(status_code=503), Response(status_code=500), JSONResponse("a")]

    assert [(await moot.run("twice", "a")).output for _ in range(2)] == ["a", "a"]
    assert len(set(service.keys[:3])) == 1
    assert len(set(service.keys[2:])) == len(service.keys[2:]) == 4


async def test_a_crash_repeats_only_an_unrecorded_call_and_with_the_same_key(moot, service):
    await moot.run("pricer.anything")
    repeats = []
    for crash in (moot.crash_before, moot.crash_after):
        for position in (1, 2, 3, 4):  # The order, the mark, the call, the answer.
            service.requests.clear()
            crash(moot.appends + position)
            assert (await moot.run("pricer.anything")).output == {"cents": 250}
            assert len(set(service.keys)) == 1
            repeats.append(len(service.keys) - 1)

    assert (repeats, moot.crashed) == ([0, 0, 1, 0, 0, 0, 0, 0], ["pricer"] * 8)


async def test_each_kind_of_answer_has_its_outcome(moot, service):
    async def endless():
        while True:
            yield b" " * 65536
            await asyncio.sleep(0)

    packed = Response(gzip.compress(b"1"), headers={"content-encoding": "gzip"})
    sold_out = {"code": "sold_out", "message": "none left", "data": {"back": "May"}}
    for answer, code, words, requests in [
        (JSONResponse(sold_out, 422), "sold_out", "none left", 1),
        (JSONResponse({"code": "cancelled"}, 422), "invalid_input", "HTTP 422", 1),
        (JSONResponse({"detail": "sku is odd"}, 400), "invalid_input", "sku is odd", 1),
        (Response("s3cret is wrong", 401), "skill_failed", "*** is wrong", 1),
        (Response(b"\xff<h1>Oops", 500), "skill_failed", "HTTP 500", 1),
        (Response(None, 307, {"location": "/elsewhere"}), "skill_failed", "not followed", 1),
        (Response(None, 429), "unreachable", "HTTP 429", 6),
        (Response(None, 503, {"retry-after": "3600"}), "unreachable", "HTTP 503", 1),
        (Response("<html>"), "invalid_output", "not JSON", 1),
        (Response("[" * 65 + "]" * 65), "too_large", "nested", 1),
        (StreamingResponse(endless()), "too_large", "524,288 bytes", 1),
        (packed, "invalid_output", "compressed", 1),
    ]:
        service.answers, service.requests = [answer], []
        error = (await moot.run("pricer.anything")).error
        assert (error.code, len(service.requests)) == (code, requests), error
        assert words in error.message
        assert error.data == ({"back": "May"} if code == "sold_out" else None)

    for answer, output in [(Response(status_code=204), None), (Response("\ufeff[1]"), [1])]:
        service.answers = [answer]
        task = await moot.run("pricer.anything")
        assert (task.state, task.output) == ("done", output)


async def test_a_cancel_closes_the_request(moot, service):
    begun, closed = asyncio.Event(), asyncio.Event()

    async def hang(request):
        begun.set()
        assert (await request.receive())["type"] == "http.disconnect"
        closed.set()
        return Response()

    service.answers = [hang]
    task = await moot.submit("anything")
    await begun.wait()
    await moot.cancel(task.id)
    await closed.wait()

    assert (await moot.wait(task.id)).state == "cancelled"


async def test_a_service_that_is_down_is_named(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text(CONFIG)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        async with Sandbox(tmp_path, env={"SERVICE": url}) as moot:
            error = (await moot.run("anything")).error

    assert error.code == "unreachable"
    assert f"{url}/api could not be reached" in error.message


async def test_a_service_revises_only_if_it_is_sent_the_brief(moot, service):
    service.answers = [JSONResponse("draft")]
    error = (await moot.run("reviewed", "a")).error
    assert (error.code, len(service.requests)) == ("invalid_input", 2)
    assert "not the critique or previous notes" in error.message

    service.answers = [JSONResponse(each) for each in ("draft", "Too short.", "revision")]
    assert (await moot.run("briefed", "a")).output == "revision"
    first, critic, revision = (request.state.body for request in service.requests[2:])
    assert first == {"input": "a", "brief": {"duty": "", "notes": [], "sample": [], "form": None}}
    assert critic == "draft"
    assert revision["brief"]["duty"] == "revise"
    assert revision["brief"]["notes"] == [
        {"kind": "previous", "value": "draft"},
        {"kind": "critique", "value": "Too short."},
    ]
