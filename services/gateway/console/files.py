"""The page's files. They hold nothing of a project's, so they need no token."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{what} 'none'" for what in ("base-uri", "form-action", "frame-ancestors")),
    # With no policy to make trusted types, the browser refuses every way from text to markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def page_routes() -> APIRouter:
    router = APIRouter()

    @router.get("/console")
    async def folder() -> Response:
        return RedirectResponse("console/")

    @router.get("/console/{name:path}")
    async def file(name: str) -> Response:
        if (found := _files().get(name or "index.html")) is None:
            raise HTTPException(404)
        return Response(found[0], headers=HEADERS, media_type=found[1])

    return router


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    paths = (path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _TYPES)
    return {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in paths}
