"""Every HTTP error is a problem document (RFC 9457), with one of our codes."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.routing import Match

from folkmoot.telemetry import metrics
from folkmoot.wire.errors import Code, FolkmootError

MEDIA_TYPE = "application/problem+json"
STATUS: dict[str, int] = {
    Code.MALFORMED: 400,
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.UNKNOWN_TASK: 404,
    Code.CONFLICT: 409,
    Code.TOO_LARGE: 413,
    Code.INVALID_INPUT: 422,
    Code.UNKNOWN_NAME: 404,
    Code.OVERLOADED: 429,
    Code.UNREACHABLE: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


def problem_for(error: FolkmootError) -> JSONResponse:
    if error.code not in STATUS:
        raise error
    status = STATUS[error.code]
    return problem(status, error.code, str(error), _HEADERS.get(status))


async def _refused(request: Request, error: FolkmootError) -> JSONResponse:
    return problem_for(error)


async def _bad_parameter(request: Request, error: RequestValidationError) -> JSONResponse:
    fault = error.errors()[0]
    return problem(400, Code.MALFORMED, f"{fault['loc'][-1]}: {fault['msg']}")


async def _no_route(request: Request, error: HTTPException) -> JSONResponse:
    if error.status_code == 400:  # FastAPI's word for a body that it cannot parse.
        return problem(400, Code.MALFORMED, "body: it cannot be read")
    detail = f"there is no {request.method} {request.scope['path']}"
    # Starlette names the methods of only the first route that has the path.
    routes = (each for each in request.app.routes if each.matches(request.scope)[0] != Match.NONE)
    allowed = sorted(method for each in routes for method in getattr(each, "methods", None) or ())
    headers = {"Allow": ", ".join(allowed)} if error.status_code == 405 else None
    return problem(error.status_code, Code.UNKNOWN_NAME, detail, headers)


async def _failed(request: Request, error: Exception) -> JSONResponse:
    """The server logs the error, which is not for outsiders to read."""
    return problem(500, Code.INTERNAL, "the gateway failed; its log says why")


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    metrics.problems.add(code)
    fields = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail, "code": code}
    return JSONResponse(fields, status, headers, media_type=MEDIA_TYPE)


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Any]] = {
    FolkmootError: _refused,
    RequestValidationError: _bad_parameter,
    HTTPException: _no_route,
    Exception: _failed,
}
