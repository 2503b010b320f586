"""Signed webhooks, as CloudEvents. An event's id is taken only from what the signature covers."""

import hmac
from collections.abc import Mapping, Sequence
from urllib.parse import unquote_to_bytes

from fastapi import FastAPI, Request, Response

from folkmoot.flow.edge import standard_key
from folkmoot.project.tokens import PUBLISH, Bearer
from folkmoot.wire import event
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError

from ..gateway import Gateway

Headers = Mapping[str, str]

_FORM = b"payload="


def add_hooks(app: FastAPI, gateway: Gateway) -> None:
    @app.post("/v1/hooks/{name}", include_in_schema=False)
    async def hook(request: Request, name: str) -> Response:
        source = gateway.project.config.sources.get(name)
        if source is None or source.hook is None:
            raise FolkmootError(Code.UNKNOWN_NAME, f"there is no hook {name[:64]!r}")
        headers, body = dict(request.headers.items()), await request.body()
        verify, read = _FORMS[source.hook]
        try:
            verify(source.secret, headers, body)
        except FolkmootError:
            gateway.limits.charge(f"whoever cannot sign as {name}")  # Not at the sender's cost.
            raise
        gateway.limits.charge(name)
        taken = event.from_json(
            {"specversion": "1.0", "source": f"/hooks/{name}"} | read(headers, body)
        )
        receipt = await gateway.publish(
            Bearer(name, (PUBLISH,)), taken, headers.get("traceparent", "")
        )
        return Response(encode(receipt), 202, media_type="application/json")


def _verify_standard(secrets: Sequence[str], headers: Headers, body: bytes) -> None:
    from standardwebhooks.webhooks import Webhook, WebhookVerificationError

    for secret in secrets:
        try:
            Webhook(standard_key(secret)).verify(body, dict(headers), json_parse=False)
        except WebhookVerificationError as error:
            why = str(error).lower()
        else:
            return
    remedy = "Send webhook-id, webhook-timestamp within five minutes, and webhook-signature."
    raise FolkmootError(Code.UNAUTHORIZED, f"the webhook is refused: {why}", remedy)


def _read_standard(headers: Headers, body: bytes) -> dict[str, Json]:
    said = event.read_json(body, "body")
    fields = said if isinstance(said, dict) else {}
    if "specversion" in fields:
        return fields
    type = fields.get("type")
    named = type if type and isinstance(type, str) else "webhook"
    return {"id": headers["webhook-id"], "type": named, "data": said}


def _verify_github(secrets: Sequence[str], headers: Headers, body: bytes) -> None:
    shown = headers.get("x-hub-signature-256", "").lower().encode()
    for secret in secrets:
        expected = hmac.digest(secret.encode(errors="surrogateescape"), body, "sha256").hex()
        if hmac.compare_digest(shown, f"sha256={expected}".encode()):
            return
    why = "does not match" if shown else "is missing"
    remedy = "Give the webhook and the source the same secret."
    raise FolkmootError(Code.UNAUTHORIZED, f"X-Hub-Signature-256 {why}", remedy)


def _read_github(headers: Headers, body: bytes) -> dict[str, Json]:
    """No header is signed, so a replay could carry a new delivery id. The payload is the id."""
    if not (kind := headers.get("x-github-event")):
        raise FolkmootError(Code.MALFORMED, "X-GitHub-Event is missing")
    if body.startswith(_FORM):
        body = unquote_to_bytes(body.removeprefix(_FORM).partition(b"&")[0].replace(b"+", b" "))
    said = event.read_json(body, "body")
    action = said.get("action") if isinstance(said, dict) else None
    type = f"com.github.{kind}.{action}" if isinstance(action, str) else f"com.github.{kind}"
    return {"id": digest(body).hex(), "type": type, "data": said}


_FORMS = {"standard": (_verify_standard, _read_standard), "github": (_verify_github, _read_github)}
