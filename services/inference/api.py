"""The OpenAI-compatible HTTP API over this process's models."""

import asyncio
import hmac
import time
from collections.abc import AsyncGenerator, Awaitable, Mapping
from typing import TypeVar

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from folkmoot.models.passes import Pass
from folkmoot.wire.content import Json

from .handles import Notary
from .model import Answer, Handing, LocalModel
from .replies import Extra, completion, events
from .request import ChatRequest, Refusal

T = TypeVar("T")

MAX_BODY_BYTES = 1 << 20


def build_app(models: Mapping[str, LocalModel], token: str, notary: Notary) -> FastAPI:
    """Serve each model under its key, to the bearers of `token`."""
    if not token:
        raise ValueError("An empty token would let anyone in")
    started = int(time.time())

    async def authenticate(request: Request) -> None:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(offered.encode(), token.encode()):
            raise Refusal("invalid_api_key", "The bearer token is missing or wrong.", status=401)

    app = FastAPI(openapi_url=None, dependencies=[Depends(authenticate)])
    for kind in (Refusal, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _error_response)

    @app.get("/v1/models")
    async def list_models() -> JSONResponse:
        card = {"object": "model", "created": started, "owned_by": "folkmoot"}
        return JSONResponse({"object": "list", "data": [{"id": name, **card} for name in models]})

    @app.post("/v1/chat/completions")
    async def complete_chat(request: Request) -> Response:
        chat = ChatRequest.read(await _read_body(request))
        if chat.model not in models:
            message = f"There is no model '{chat.model}' here, only: {', '.join(models)}."
            raise Refusal("model_not_found", message, param="model", status=404)
        writing, extra = _begin(chat, models[chat.model], notary)
        if not chat.stream:
            return JSONResponse(await _while_connected(completion(chat, writing, extra), request))
        # A refusal comes before any text, while the status can still say so.
        first = await _while_connected(anext(writing), request)
        return StreamingResponse(
            events(chat, first, writing, extra), media_type="text/event-stream"
        )

    @app.post("/v1/forget", status_code=204)
    async def forget(request: Request) -> None:
        try:
            notary.forget(Pass.model_validate_json(await _read_body(request)))
        except ValidationError:
            raise Refusal("invalid_request", "The body is no pass.") from None
        # Blocks are shared between tasks, and name none. Those that are still wanted are rebuilt.
        await asyncio.gather(*(model.forget() for model in models.values()))

    return app


def _begin(
    chat: ChatRequest, model: LocalModel, notary: Notary
) -> tuple[AsyncGenerator[str | Answer], Extra]:
    if (handoff := chat.handoff) is None:
        return model.write(chat), lambda _: {}
    if model.obstacle:
        message = f"The model {chat.model} cannot hand over a cache: {model.obstacle}."
        raise Refusal("no_handoff", message, param="handoff")
    order = notary.order(handoff.pass_)
    after = notary.open(handoff.after, order, model.weights) if handoff.after else None
    reads = [notary.open(handle, order, model.weights) for handle in handoff.reads]

    def hand_over(answer: Answer) -> Json:
        assert answer.recipe
        handle = notary.give(answer.recipe, order, model.weights, handoff.to)
        return {"handoff": {"handle": handle, "summary": answer.summary, "latent": handoff.latent}}

    return model.write(chat, Handing(after, reads, handoff.latent)), hand_over


async def _read_body(request: Request) -> bytes:
    # Count what arrives, since a chunked body declares no length.
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            message = f"The request is larger than {MAX_BODY_BYTES} bytes."
            raise Refusal("request_too_large", message, status=413)
    return bytes(body)


async def _while_connected(work: Awaitable[T], request: Request) -> T:
    working = asyncio.ensure_future(work)
    # Once the body has been read, the only event left to receive is the disconnection.
    gone = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, gone), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


async def _error_response(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Refusal():
            refusal = error
        case HTTPException():
            message = f"{error.detail}: {request.method} {request.url.path}"
            refusal = Refusal("unknown_url", message, status=error.status_code)
        case ClientDisconnect():
            refusal = Refusal("client_gone", "The client closed the connection.", status=499)
        case _:
            message = f"The model failed with {type(error).__name__}; the service's log has more."
            refusal = Refusal("internal_error", message, status=500)
    body = {
        "message": str(refusal),
        "type": "server_error" if refusal.status >= 500 else "invalid_request_error",
        "param": refusal.param or None,
        "code": refusal.code,
    }
    return JSONResponse({"error": body}, refusal.status)
