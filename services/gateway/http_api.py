"""The HTTP API."""

from typing import Annotated

from fastapi import Depends, FastAPI, Header, Query, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from folkmoot.host.task import as_json
from folkmoot.wire.content import MAX_BYTES
from folkmoot.wire.errors import Code, FolkmootError

from . import events, problems
from .gateway import Gateway


def build_app(gateway: Gateway) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False, exception_handlers=problems.HANDLERS)

    async def bearer(authorization: Annotated[str, Header()] = "") -> str:
        return gateway.authenticate(authorization)

    @app.post("/v1/events")
    async def publish(
        request: Request,
        caller: Annotated[str, Depends(bearer)],
        traceparent: Annotated[str, Header()] = "",
    ) -> JSONResponse:
        event = events.from_http(request.headers, await _body(request))
        tasks = await gateway.publish(caller, event, traceparent)
        return JSONResponse({"tasks": [task.id for task in tasks]}, 202)

    @app.get("/v1/tasks/{task:path}")
    async def get(
        task: str,
        caller: Annotated[str, Depends(bearer)],
        wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
    ) -> JSONResponse:
        return JSONResponse(as_json(await gateway.get(caller, task, wait)))

    @app.get("/healthz")
    async def health() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    return app


async def _body(request: Request) -> bytes:
    """A declared length spares the reading, but a chunked body declares none."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise FolkmootError(Code.MALFORMED, "the body was cut short") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise FolkmootError(
            Code.TOO_LARGE,
            f"the body is over {MAX_BYTES:,} bytes",
            "Store the data elsewhere, and pass a reference.",
        )
