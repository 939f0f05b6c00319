"""The page's files, with the headers that keep a browser strict."""

import asyncio
import gzip
from functools import lru_cache
from hashlib import sha256
from pathlib import Path, PurePosixPath

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from cardhall_web import PAGE_FOLDER

_PAGES = {"/": "index.html", "/memory": "memory.html", "/desk": "desk.html"}
# Python's own table differs between versions, and a browser runs no module of the wrong type.
_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
    ".woff2": "font/woff2",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    # File names carry no version, so a browser keeps each file but asks by its ETag before use.
    "Cache-Control": "no-cache",
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def add_site(app: web.Application) -> None:
    for path, name in _PAGES.items():
        app.router.add_get(path, serving(PAGE_FOLDER / name))
    add_static_files(app)


def add_static_files(app: web.Application) -> None:
    for path in PAGE_FOLDER.rglob("*"):
        if path.suffix in _CONTENT_TYPES:
            app.router.add_get(f"/static/{path.relative_to(PAGE_FOLDER).as_posix()}", serving(path))
    app.on_response_prepare.append(_add_headers)


def serving(path: Path) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        if "gzip" not in request.headers.get(hdrs.ACCEPT_ENCODING, "").lower():
            return web.FileResponse(path)
        body, tag = await asyncio.to_thread(lambda: _compressed(path, path.stat().st_mtime_ns))
        if any(known.value == tag for known in request.if_none_match or ()):
            response = web.Response(status=web.HTTPNotModified.status_code)
        else:
            response = web.Response(body=body, headers={hdrs.CONTENT_ENCODING: "gzip"})
        response.etag = tag
        return response

    return handle


@lru_cache(maxsize=512)
def _compressed(path: Path, modified_ns: int) -> tuple[bytes, str]:
    """Once for each version of a file: anyone may ask for it, as often as they like."""
    body = gzip.compress(path.read_bytes(), mtime=0)
    return body, sha256(body).hexdigest()[:32]


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.popall(hdrs.SERVER, None)
    if isinstance(response, web.WebSocketResponse):
        return
    response.headers.update(_HEADERS)
    suffix = PurePosixPath(_PAGES.get(request.path, request.path)).suffix
    if response.status == web.HTTPOk.status_code and suffix in _CONTENT_TYPES:
        response.headers[hdrs.CONTENT_TYPE] = _CONTENT_TYPES[suffix]
