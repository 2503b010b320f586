"""Skills that a plain HTTP service does: `POST URL/SKILL`, with JSON in and JSON out."""

import codecs
import re
from functools import partial
from urllib.parse import quote

import httpx2

from folkmoot.flow.skills import SkillSpec
from folkmoot.protocols.brief import Brief
from folkmoot.sdk.context import Context
from folkmoot.wire.content import MAX_BYTES, Json, encode, unpack
from folkmoot.wire.envelope import error_as_json, error_from
from folkmoot.wire.errors import Code, FolkmootError

from .peer import Later, Peer, unreached, work_key

_PASSING = (408, 409, 429, 502, 503, 504)
_OWN_CODE = re.compile(r"[A-Za-z][\w.-]{0,63}", re.ASCII)
_REMEDIES = {
    401: "Check the agent's `token`.",
    403: "Check the agent's `token`.",
    404: "It must take a POST at its URL, a slash and the skill's name.",
}


class Service:
    def __init__(self, url: str, token: str) -> None:
        self.peer = Peer(url, token, MAX_BYTES)

    async def answer(
        self, skill: str, spec: SkillSpec, input: Json, brief: Brief | None, ctx: Context
    ) -> Json:
        calls = ctx._work.calls
        body = input if brief is None else {"input": input, "brief": _told(brief)}
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": work_key(calls, input),
            "Folkmoot-Task": quote(ctx.task, safe=":"),
            "traceparent": calls.traceparent,
        }

        async def call() -> Json:
            """A refusal is journaled as an answer is, so that neither is asked for again."""
            try:
                return {"output": await self.peer.insist(partial(self._post, skill, body, headers))}
            except FolkmootError as error:
                return {"error": error_as_json(error)}

        outcome = await ctx.step(f"POST /{skill}", call)
        if "error" in outcome:
            raise error_from(outcome["error"])
        return outcome["output"]

    async def _post(self, skill: str, body: Json, headers: dict[str, str]) -> Json:
        url = f"{self.peer.url}/{skill}"
        try:
            response = await self.peer.http.post(url, content=encode(body), headers=headers)
        except httpx2.RequestError as error:
            raise unreached(error) from None
        if not response.is_success:
            raise self._refusal(skill, response)
        try:
            return None if response.status_code == 204 else _json(response.content)
        except FolkmootError as error:
            code = Code.TOO_LARGE if error.code == Code.TOO_LARGE else Code.INVALID_OUTPUT
            raise self.peer.fault(code, f"answered {skill} badly: {error.message}") from None

    def _refusal(self, skill: str, response: httpx2.Response) -> Exception:
        status, text = response.status_code, self.peer.redact(response.text)
        try:
            said = _json(text.encode())
        except FolkmootError:
            said = None
        said = said if isinstance(said, dict) else {}
        message = " ".join(str(said.get("message") or said.get("detail") or text)[:300].split())
        if status == 422 and isinstance(code := said.get("code"), str):
            own = FolkmootError(code, message, data=said.get("data"))
            if own.is_answer and _OWN_CODE.fullmatch(code):
                return own
        what = f"answered {skill} with HTTP {status}: {message}".removesuffix(": ")
        if status in _PASSING:
            return Later(what, response.headers.get("retry-after", ""))
        code = Code.INVALID_INPUT if status in (400, 422) else Code.SKILL_FAILED
        return self.peer.fault(code, what, _REMEDIES.get(status, ""))


def _told(brief: Brief) -> Json:
    notes = [{"kind": note.kind, "value": note.value} for note in brief.notes]
    return {"duty": brief.duty, "notes": notes, "sample": brief.sample, "form": brief.form}


def _json(content: bytes) -> Json:
    return unpack(content.removeprefix(codecs.BOM_UTF8))
